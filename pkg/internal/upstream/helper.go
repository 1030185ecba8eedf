package upstream

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/mask"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// addHelpersHeaders adds the headers that a command on this machine prints for the
// server, if it has such a command.
func addHelpersHeaders(ctx context.Context, d *deployment.Deployment, t Target, up relay.Upstream) (relay.Upstream, error) {
	if d.Can.HeadersHelper == nil || t.Tenant.Name != account.DefaultTenant {
		return up, nil
	}
	helper := d.Can.HeadersHelper(t.Server.Name, up.URL)
	if helper == nil {
		return up, nil
	}
	headers, err := helper.Headers(ctx)
	if err != nil {
		return relay.Upstream{}, problem.Upstream.Errorf("the headersHelper of server %q gave no credentials: %v", t.Server.Name, err)
	}
	written := up.Header
	up.Header, up.Secrets = written.Clone(), up.Secrets.With(headers.Secrets)
	maps.Copy(up.Header, headers.Header)
	// With OAuth, a 401 is about its token.
	if t.Server.OAuth == nil {
		up.Transport = &renewing{next: up.Transport, helper: helper, written: written, sent: headers}
	}
	return up, nil
}

// renewing gets new headers when the server rejects a helper's. It repeats the request
// only after a 401, which says that nothing was done; a 403 may come from a tool that ran.
type renewing struct {
	next   http.RoundTripper
	helper deployment.HeadersHelper
	// written are the server's own headers, over which sent were set.
	written http.Header
	sent    *deployment.Headers
}

func (t *renewing) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := takeBody(r)
	if err != nil {
		return nil, err
	}
	res, err := t.next.RoundTrip(withBody(r, body))
	if err != nil || res.StatusCode != http.StatusUnauthorized && res.StatusCode != http.StatusForbidden {
		return res, err
	}
	t.helper.Reject(t.sent)
	if res.StatusCode == http.StatusForbidden {
		return res, nil
	}
	fresh, err := t.helper.Headers(r.Context())
	if err != nil || maps.EqualFunc(fresh.Header, t.sent.Header, slices.Equal) {
		return res, nil // The 401 is the answer, and the helper has logged its failure.
	}
	_ = res.Body.Close() // Nothing in it is wanted.
	return t.repeat(withBody(r, body), fresh)
}

// repeat hides the fresh secrets in the answer, since whoever masks it knows only the old.
func (t *renewing) repeat(r *http.Request, fresh *deployment.Headers) (*http.Response, error) {
	for name := range t.sent.Header {
		r.Header[name] = t.written[name]
	}
	maps.Copy(r.Header, fresh.Header)
	r.Header.Set("Accept-Encoding", "identity")
	res, err := t.next.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	if encoding := res.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return nil, errors.Join(errors.New("the server answered in an encoding that was not offered"), res.Body.Close())
	}
	unknown := slices.DeleteFunc(slices.Clone(fresh.Secrets.InErrors), func(secret string) bool {
		return slices.Contains(t.sent.Secrets.InErrors, secret)
	})
	res.Header.Del("Content-Length")
	res.Body, res.ContentLength = mask.NewReader(res.Body, unknown), -1
	return res, nil
}

func takeBody(r *http.Request) ([]byte, error) {
	if r.Body == nil {
		return nil, nil
	}
	defer r.Body.Close()
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	_, err := body.ReadFrom(r.Body)
	return body.Bytes(), err
}

func withBody(r *http.Request, body []byte) *http.Request {
	r = r.Clone(r.Context())
	if body != nil {
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	return r
}
