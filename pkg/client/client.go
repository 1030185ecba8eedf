// Package client is the Go client of Tollgate's admin API, and defines the
// API's JSON.
//
// A method that the deployment refuses returns a *Problem. Lists are iterators
// that fetch page after page and end at the first error. No request is repeated
// after a failure, and no redirect is followed, since either could do a change
// twice or carry the token elsewhere.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// TenantHeader names the tenant that the operator's token acts on.
const TenantHeader = "X-Tollgate-Tenant"

// Options are a Client's optional settings.
type Options struct {
	// Tenant is the tenant that the operator's token acts on; by default
	// "default". A member's token acts on the member's own.
	Tenant string
	// Transport defaults to http.DefaultTransport.
	Transport http.RoundTripper
}

// Client talks to one deployment. It is safe for concurrent use.
type Client struct {
	base, token, tenant string
	http                *http.Client
}

const (
	requestTimeout = 60 * time.Second
	maxReply       = 32 << 20
)

// New returns a client of the deployment at baseURL, stage included.
func New(baseURL, token string, opts Options) (*Client, error) {
	u, err := url.Parse(strings.TrimSpace(baseURL))
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("the deployment's URL must look like https://HOST/STAGE or http://127.0.0.1:8420")
	}
	return &Client{
		base:   strings.TrimRight(u.String(), "/"),
		token:  strings.TrimSpace(token),
		tenant: opts.Tenant,
		http: &http.Client{
			Transport:     opts.Transport,
			Timeout:       requestTimeout,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// URL returns the deployment's address, without a trailing slash.
func (c *Client) URL() string { return c.base }

// path returns the route under /v1 that is made of these segments.
func path(segments ...string) string {
	var b strings.Builder
	b.WriteString("/v1")
	for _, segment := range segments {
		b.WriteString("/" + url.PathEscape(segment))
	}
	return b.String()
}

// withQuery appends the values that are not empty.
func withQuery(route string, query url.Values) string {
	kept := url.Values{}
	for name, values := range query {
		if len(values) > 0 && values[0] != "" {
			kept[name] = values
		}
	}
	if len(kept) == 0 {
		return route
	}
	return route + "?" + kept.Encode()
}

// flag and instant write query values, empty for the zero value.
func flag(on bool) []string {
	if on {
		return []string{"true"}
	}
	return nil
}

func instant(t time.Time) []string {
	if t.IsZero() {
		return nil
	}
	return []string{t.UTC().Format(time.RFC3339Nano)}
}

// call makes a request without a body.
func call[Out any](ctx context.Context, c *Client, method, route string) (Out, error) {
	return exchange[Out](ctx, c, method, route, nil)
}

// send makes a request with in as its body.
func send[Out, In any](ctx context.Context, c *Client, method, route string, in In) (Out, error) {
	body, err := json.Marshal(in)
	if err != nil {
		var none Out
		return none, fmt.Errorf("encoding the request: %w", err)
	}
	return exchange[Out](ctx, c, method, route, body)
}

func exchange[Out any](ctx context.Context, c *Client, method, route string, body []byte) (Out, error) {
	var out Out
	reply, err := c.do(ctx, method, route, body)
	if err == nil && json.Unmarshal(reply, &out) != nil {
		err = fmt.Errorf("%s did not answer as Tollgate's admin API does; check the URL", c.base)
	}
	return out, err
}

func (c *Client) do(ctx context.Context, method, route string, body []byte) ([]byte, error) {
	// A proxy that cleans the path would aim the request at another object.
	segments, _, _ := strings.Cut(route[1:], "?")
	for name := range strings.SplitSeq(segments, "/") {
		if name == "" || name == "." || name == ".." {
			return nil, fmt.Errorf("%q cannot be a name or an id", name)
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, c.base+route, bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("making the request: %w", err)
	}
	req.Header.Set("Authorization", "Bearer "+c.token)
	req.Header.Set("Accept", "application/json")
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if c.tenant != "" {
		req.Header.Set(TenantHeader, c.tenant)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, fmt.Errorf("reaching %s: %w", c.base, errors.Unwrap(err))
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(resp.Body, maxReply))
	if err != nil {
		return nil, fmt.Errorf("reading the answer of %s: %w", c.base, err)
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		return nil, c.problem(resp.StatusCode, reply)
	}
	return reply, nil
}
