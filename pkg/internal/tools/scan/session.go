package scan

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/risk"
)

const (
	maxRedirects = 3
	closeTimeout = 2 * time.Second
)

// session is one conversation with a server, in either era.
type session struct {
	target Target
	url    *url.URL
	client *http.Client

	version, id string
	requests    int
	// budget is the number of bytes that the server may still send.
	budget   int64
	verified risk.Verified
}

func newSession(target Target) (*session, error) {
	u, err := url.Parse(cmp.Or(target.URL, "http://command.invalid/"))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, problem.Field("url", "the server's URL must start with https:// or http:// and name a host")
	}
	client := &http.Client{Transport: target.Transport, CheckRedirect: sameOrigin}
	return &session{target: target, url: u, client: client, budget: MaxBytes}, nil
}

// sameOrigin follows what the gateway would follow, so that credentials stay
// with the host that they were given for.
func sameOrigin(next *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > maxRedirects || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

type request struct {
	JSONRPC string `json:"jsonrpc"`
	ID      int    `json:"id,omitzero"`
	Method  string `json:"method"`
	Params  params `json:"params"`
}

// call sends a request and decodes its result.
func call[T greeting | page](ctx context.Context, s *session, method string, p params) (T, error) {
	var result T
	s.requests++
	response, err := s.post(ctx, request{ID: s.requests, Method: method, Params: p})
	if err != nil {
		return result, err
	}
	defer func() { _ = response.Body.Close() }()
	if method == mcp.MethodInitialize {
		s.id = response.Header.Get(mcp.HeaderSession)
	}
	raw, err := s.result(response)
	if err != nil {
		return result, err
	}
	if err := decode(raw, &result); err != nil {
		return result, problem.Upstream.Errorf("the server's answer to %s is malformed: %s", method, s.quote(err.Error()))
	}
	return result, nil
}

// notify ignores the status: if the server minded, the next request will say so.
func (s *session) notify(ctx context.Context, method string) error {
	response, err := s.post(ctx, request{Method: method})
	if err == nil {
		_ = response.Body.Close()
	}
	return err
}

func (s *session) post(ctx context.Context, message request) (*http.Response, error) {
	message.JSONRPC = "2.0"
	if s.version == modernVersion {
		message.Params.Meta = &modernMeta{Version: modernVersion, Client: self()}
	}
	body, err := json.Marshal(message)
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", message.Method, err)
	}
	r, err := s.request(ctx, http.MethodPost, body)
	if err != nil {
		return nil, err
	}
	if s.version == modernVersion {
		r.Header.Set(mcp.HeaderMethod, message.Method)
	}
	response, err := s.client.Do(r)
	if err == nil && s.target.URL != "" {
		s.verified = verify(s.url, response.TLS)
	}
	return response, err
}

func (s *session) request(ctx context.Context, method string, body []byte) (*http.Request, error) {
	r, err := http.NewRequestWithContext(ctx, method, s.url.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	for name, values := range s.target.Header {
		r.Header[http.CanonicalHeaderKey(name)] = values
	}
	r.Header.Set("Content-Type", mcp.TypeJSON)
	r.Header.Set("Accept", mcp.TypeJSON+", "+mcp.TypeSSE)
	for name, value := range map[string]string{mcp.HeaderVersion: s.version, mcp.HeaderSession: s.id} {
		if value != "" {
			r.Header.Set(name, value)
		}
	}
	return r, nil
}

// close ends a legacy session, so that hourly scans leave none behind.
func (s *session) close(ctx context.Context) {
	if s.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	if r, err := s.request(ctx, http.MethodDelete, nil); err == nil {
		if response, err := s.client.Do(r); err == nil {
			_ = response.Body.Close()
		}
	}
}
