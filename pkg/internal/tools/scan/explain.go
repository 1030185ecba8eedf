package scan

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/mask"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/risk"
)

const (
	maxQuote = 300
	// minSecret is the length from which part of an address may be a secret.
	minSecret = 6
)

var errStreamEnded = errors.New("the stream ended before the answer")

func isUnknownMethod(err error) bool {
	r, ok := errors.AsType[*client.ResponseError](err)
	return ok && r.RPC != nil && r.RPC.Code == mcp.CodeMethodNotFound
}

// explain turns a failure into words for the user.
func (s *session) explain(ctx context.Context, err error) error {
	_, inTransport := errors.AsType[*client.SendError](err)
	// The problems of a command's transport ("its process ended") need a subject.
	if p, ok := errors.AsType[*problem.Error](err); ok && (!inTransport || s.target.URL != "") {
		return p
	}
	if r, ok := errors.AsType[*client.ResponseError](err); ok {
		return problem.Upstream.Errorf("%s", s.explainRefusal(ctx, r))
	}
	if errors.Is(err, io.EOF) && !inTransport {
		err = errStreamEnded
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, context.DeadlineExceeded):
		return problem.Upstream.Errorf("the server did not list its tools in time")
	case errors.Is(err, client.ErrOverBudget):
		return problem.Upstream.Errorf("the server sent more than %d MiB, which is the limit", MaxBytes>>20)
	case untrusted:
		return problem.Upstream.Errorf("the server's TLS certificate cannot be trusted: %s", s.quote(err.Error()))
	case s.target.URL == "":
		return problem.Upstream.Errorf("the command did not answer as an MCP server: %s", s.quote(err.Error()))
	}
	return problem.Upstream.Errorf("the server is unreachable: %s", s.quote(err.Error()))
}

func (s *session) explainRefusal(ctx context.Context, r *client.ResponseError) string {
	switch {
	case r.WantsCredentials() && len(s.target.Header) > 0:
		return fmt.Sprintf("the server refused the credentials (HTTP %d); check that they are right and have not expired", r.Status)
	case r.WantsCredentials() && s.scheme(ctx, r) == risk.AuthOAuth:
		return fmt.Sprintf("the server needs credentials, by OAuth (HTTP %d); register and authorize it, then scan it with --server", r.Status)
	case r.WantsCredentials():
		return fmt.Sprintf("the server needs credentials (HTTP %d); give them with --header 'Authorization: Bearer KEY'", r.Status)
	case r.RPC != nil:
		return fmt.Sprintf("the server answered with error %d: %s", r.RPC.Code, s.quote(r.RPC.Message))
	case r.Status/100 == 3:
		return fmt.Sprintf("the server redirects elsewhere (HTTP %d); give its final URL", r.Status)
	case r.Status == http.StatusTooManyRequests || r.Status >= http.StatusInternalServerError:
		return fmt.Sprintf("the server is not available (HTTP %d); try again later", r.Status)
	}
	return fmt.Sprintf("this address does not speak MCP over Streamable HTTP or HTTP+SSE (HTTP %d); check its path, which often ends in /mcp", r.Status)
}

// quote makes a server's text fit to show. Servers repeat what they were sent.
func (s *session) quote(text string) string {
	secrets := strings.FieldsFunc(s.conn.URL.Path, func(r rune) bool { return r == '/' })
	if password, ok := s.conn.URL.User.Password(); ok {
		secrets = append(secrets, password)
	}
	for _, group := range []map[string][]string{s.target.Header, s.conn.URL.Query()} {
		for _, values := range group {
			secrets = append(secrets, strings.Fields(strings.Join(values, " "))...)
		}
	}
	for _, secret := range secrets {
		if len(secret) >= minSecret {
			text = strings.NewReplacer(secret, "[hidden]", url.QueryEscape(secret), "[hidden]").Replace(text)
		}
	}
	return risk.Printable(mask.Of(s.target.Transport).Scrub(text), maxQuote)
}
