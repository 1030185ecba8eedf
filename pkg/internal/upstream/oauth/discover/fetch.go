package discover

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
)

const (
	maxDocument  = 256 << 10
	maxRedirects = 3
	fetchTime    = 8 * time.Second
)

// parse reads an address that a server gave, and refuses one that may not be
// reached.
func (p *Provider) parse(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.User != nil || (u.Scheme != "https" && u.Scheme != "http") {
		return nil, problem.Upstream.Errorf("the server's OAuth metadata holds an address that is not an http(s) URL")
	}
	if err := p.guard.CheckURL(u); err != nil {
		return nil, problem.Upstream.Errorf("the server's OAuth metadata points to %s: %s", u.Host, err)
	}
	return u, nil
}

type response struct {
	status int
	header http.Header
}

// do makes one request that carries no credentials.
func (p *Provider) do(ctx context.Context, method, address, body string) (response, []byte, error) {
	u, err := p.parse(address)
	if err != nil {
		return response{}, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTime)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return response{}, nil, unreachable(u, err)
	}
	req.Header.Set("Accept", "application/json, text/event-stream")
	if body != "" {
		req.Header.Set("Content-Type", "application/json")
	}
	res, err := p.guard.Client().Do(req)
	if err != nil {
		return response{}, nil, unreachable(u, err)
	}
	defer res.Body.Close()
	var content []byte
	if !strings.Contains(res.Header.Get("Content-Type"), "event-stream") {
		if content, err = io.ReadAll(io.LimitReader(res.Body, maxDocument)); err != nil {
			return response{}, nil, unreachable(u, err)
		}
	}
	return response{res.StatusCode, res.Header}, content, nil
}

func unreachable(u *url.URL, err error) error {
	if guarded, ok := errors.AsType[*problem.Error](err); ok {
		return guarded
	}
	return problem.Upstream.Errorf("%s could not be reached, or did not answer in time", u.Host)
}

// get reads a JSON document, and reports whether there is one at the address.
func get[T any](ctx context.Context, p *Provider, address string) (document T, found bool, err error) {
	for range maxRedirects + 1 {
		res, content, err := p.do(ctx, http.MethodGet, address, "")
		if err != nil {
			return document, false, err
		}
		from, _ := url.Parse(address) // do has parsed it.
		if res.status >= http.StatusInternalServerError || res.status == http.StatusTooManyRequests {
			return document, false, problem.Upstream.Errorf("%s answered HTTP %d when asked for its OAuth metadata; try again later", from.Host, res.status)
		}
		to, err := from.Parse(res.header.Get("Location"))
		if res.status/100 != 3 || err != nil {
			return document, res.status == http.StatusOK && json.Unmarshal(content, &document) == nil, nil //nolint:nilerr // A broken redirect is no document.
		}
		address = to.String()
	}
	return document, false, nil
}
