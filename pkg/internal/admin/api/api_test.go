package api_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// sentinel stands for a secret that was sent where it does not belong.
const sentinel = "SENTINEL"

// site is the API of a deployment, as a host serves it.
type site struct {
	*admintest.Fixture
	t       *testing.T
	handler http.Handler
}

func newSite(t *testing.T, env map[string]string) site {
	t.Helper()
	t.Parallel()
	f := admintest.New(t, env)
	return site{f, t, f.Handler()}
}

// send makes a request such as "GET /v1/servers". Headers are names and values.
func (s site) send(token, request, body string, headers ...string) *httptest.ResponseRecorder {
	method, target, _ := strings.Cut(request, " ")
	r, w := httptest.NewRequestWithContext(s.t.Context(), method, admintest.Base+target, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer "+token)
	r.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	s.Advance(time.Millisecond)
	s.handler.ServeHTTP(w, r)
	return w
}

// expect checks an answer's status and a part of its body.
func (s site) expect(what string, w *httptest.ResponseRecorder, status int, text string) {
	s.t.Helper()
	if w.Code != status || !strings.Contains(w.Body.String(), text) {
		s.t.Errorf("%s: want %d with %s, got %d %s", what, status, text, w.Code, w.Body)
	}
}

func decode[T any](t *testing.T, w *httptest.ResponseRecorder) (value T) {
	t.Helper()
	admintest.OK(t, json.Unmarshal(w.Body.Bytes(), &value))
	return value
}

func TestNoOperationIsReachedWithoutAToken(t *testing.T) {
	s := newSite(t, nil)
	described := decode[struct {
		Paths map[string]map[string]struct{} `json:"paths"`
	}](t, s.send("", "GET /v1/openapi.json", ""))
	if len(described.Paths) == 0 {
		t.Fatal("the API describes no route")
	}
	delete(described.Paths, "/readyz") // It is for anyone.
	for path, methods := range described.Paths {
		for method := range methods {
			request := strings.ToUpper(method) + " " + regexp.MustCompile(`{\w+}`).ReplaceAllString(path, "x")
			w := s.send("wrong", request+"?unknown=1", "not JSON")
			s.expect(request, w, http.StatusUnauthorized, "the token is not valid")
			admintest.Equal(t, request+": the challenge", w.Header().Get("WWW-Authenticate"), "Bearer")
		}
	}
}

func TestProblemsBecomeStatusesAndRepeatNoValue(t *testing.T) {
	s := newSite(t, nil)
	operator, viewer := s.Token(), s.TokenFor(account.Viewer)
	broken := httptest.NewServer(http.NotFoundHandler())
	defer broken.Close()
	server := `{"name":"shop","url":"` + broken.URL + "/" + sentinel + `"}`
	s.expect("adding a server", s.send(operator, "POST /v1/servers", server), http.StatusCreated, "")
	for _, c := range []struct {
		token, request, body string
		status               int
		text                 string
	}{
		{"", "GET /v1/servers", "", http.StatusUnauthorized, "no token was sent"},
		{viewer, "POST /v1/servers", server, http.StatusForbidden, "needs the role admin"},
		{operator, "GET /v1/servers/absent", "", http.StatusNotFound, "there is no server"},
		{operator, "GET /v1/servers/" + viewer, "", http.StatusUnprocessableEntity, ""},
		{operator, "POST /v1/servers", server, http.StatusConflict, "exists already"},
		{operator, "POST /v1/servers/shop/scan", "", http.StatusFailedDependency, "404"},
		{operator, "PATCH /v1/servers/shop", `{"url":"` + sentinel + `"}`, http.StatusUnprocessableEntity, `"field":"url"`},
		{operator, "PATCH /v1/servers/shop", `{"timeoutMs":"` + sentinel + `"}`, http.StatusUnprocessableEntity, `"field":"timeoutMs"`},
		{operator, "PATCH /v1/servers/shop", `{"url":"` + sentinel, http.StatusBadRequest, ""},
		{operator, "PUT /v1/servers/shop/policies/main", `{"text":"version: 1\ndefault: perhaps"}`, http.StatusUnprocessableEntity, `"line":2`},
		{operator, "GET /v1/servers?limit=" + sentinel, "", http.StatusUnprocessableEntity, `"field":"limit"`},
		{operator, "GET /v1/servers?unknown=" + sentinel, "", http.StatusUnprocessableEntity, `"field":"unknown"`},
		{operator, "POST /v1/checkouts", `{"amount":1000000}`, http.StatusNotFound, "does not sell credit"},
		{operator, "GET /v1/" + sentinel, "", http.StatusNotFound, "no such route"},
		{operator, "PUT /v1/servers", "", http.StatusMethodNotAllowed, "takes GET or POST"},
	} {
		w := s.send(c.token, c.request, c.body)
		s.expect(c.request, w, c.status, c.text)
		admintest.Equal(t, c.request+": the type", w.Header().Get("Content-Type"), "application/problem+json")
		admintest.Equal(t, c.request+": the problem's status", decode[client.Problem](t, w).Status, c.status)
		if body := w.Body.String(); strings.Contains(body, sentinel) || strings.Contains(body, viewer) {
			t.Errorf("%s repeats a secret: %s", c.request, body)
		}
	}
}

type fullDocs struct{ store.Docs }

func (fullDocs) Put(context.Context, store.Doc) (store.Rev, error) {
	return store.Absent, errors.New(sentinel)
}

func TestAnInternalErrorIsLoggedUnderTheReferenceThatTheUserGets(t *testing.T) {
	s := newSite(t, nil)
	var logged bytes.Buffer
	s.Store.Docs, s.Log = fullDocs{s.Store.Docs}, slog.New(slog.NewTextHandler(&logged, nil))
	w := s.send(s.Token(), "POST /v1/tenants", `{"name":"acme"}`)
	s.expect("creating a tenant", w, http.StatusServiceUnavailable, "may or may not have been made")
	words := strings.Fields(decode[client.Problem](t, w).Detail)
	if reference := words[len(words)-1]; strings.Contains(w.Body.String(), sentinel) || !regexp.MustCompile(reference+".*"+sentinel).Match(logged.Bytes()) {
		t.Errorf("the answer is %s, and the process log %s", w.Body, &logged)
	}
}

func TestTheTenantHeaderIsTheOperatorsAlone(t *testing.T) {
	s := newSite(t, nil)
	admin := s.AddTenant("acme")
	s.expect("the operator", s.send(s.Token(), "GET /v1/identity", "", client.TenantHeader, "acme"), http.StatusOK, `"tenant":"acme"`)
	s.expect("a member", s.send(admin, "GET /v1/identity", "", client.TenantHeader, "default"), http.StatusForbidden, "no other")
}

func TestAConsentThatNobodyBeganEndsOnAPage(t *testing.T) {
	s := newSite(t, nil)
	s.expect("the callback", s.send("", "GET /oauth/callback?state=1&code=2", ""), http.StatusNotFound, "<h1>Not authorized</h1>")
}

func TestABodyOfVeryManyValuesIsNotDecoded(t *testing.T) {
	s := newSite(t, nil)
	many := `{"name":"a","url":"https://example.com","x":[` + strings.Repeat(`{"":0},`, 500_000) + `0]}`
	s.expect("many values", s.send(s.Token(), "POST /v1/servers", many), http.StatusBadRequest, "more than 20,000")
}
