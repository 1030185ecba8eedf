package oauth

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"testing"
)

// issuer is a token endpoint. Unless it is given another answer, its nth
// request gets access-n and refresh-n, good for an hour.
type issuer struct {
	*httptest.Server

	mu       sync.Mutex
	answer   http.HandlerFunc
	before   func()
	requests []tokenRequest
}

type tokenRequest struct {
	form url.Values
	// basic is "id:secret" from the Authorization header, or empty.
	basic string
}

func newIssuer(t *testing.T) *issuer {
	i := &issuer{}
	i.Server = httptest.NewServer(i)
	t.Cleanup(i.Close)
	return i
}

func (i *issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_ = r.ParseForm()
	request := tokenRequest{form: r.PostForm}
	if id, secret, ok := r.BasicAuth(); ok {
		request.basic = id + ":" + secret
	}
	i.mu.Lock()
	i.requests = append(i.requests, request)
	n, answer, before := len(i.requests), i.answer, i.before
	i.before = nil
	i.mu.Unlock()
	if before != nil {
		before()
	}
	if answer == nil {
		answer = reply(http.StatusOK, fmt.Sprintf(`{"token_type":"bearer","access_token":"access-%d","refresh_token":"refresh-%[1]d","expires_in":3600}`, n))
	}
	answer(w, r)
}

// answers sets the answer from here on. Nil restores the usual one.
func (i *issuer) answers(answer http.HandlerFunc) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.answer = answer
}

// beforeNextAnswer runs work while the next request waits for its answer.
func (i *issuer) beforeNextAnswer(work func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.before = work
}

func (i *issuer) received() []tokenRequest {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.requests)
}

func (i *issuer) registered() Client {
	return Client{
		TokenURL: i.URL + "/token", Resource: "https://notes.example/mcp", Scopes: []string{"read", "write"},
		ID: "gateway", Secret: "SENTINEL", AuthMethod: AuthBasic,
	}
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		w.Write([]byte(body))
	}
}
