package scan

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/risk"
)

const (
	maxQuote = 300
	// minSecret is the length from which part of an address may be a secret.
	minSecret = 6
)

// refusal is an answer that is not a result.
type refusal struct {
	status int
	header http.Header
	// rpc is nil if the answer was not JSON-RPC.
	rpc *rpcError
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (r *refusal) Error() string { return fmt.Sprintf("HTTP %d", r.status) }

func (r *refusal) wantsCredentials() bool {
	return r.status == http.StatusUnauthorized || r.status == http.StatusForbidden
}

func isUnknownMethod(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.rpc != nil && r.rpc.Code == mcp.CodeMethodNotFound
}

// explain turns a failure into words for the user.
func (s *session) explain(ctx context.Context, err error) error {
	u, inTransport := errors.AsType[*url.Error](err)
	// The problems of a command's transport ("its process ended") need a subject.
	if p, ok := errors.AsType[*problem.Error](err); ok && (!inTransport || s.target.URL != "") {
		return p
	}
	if r, ok := errors.AsType[*refusal](err); ok {
		return problem.Upstream.Errorf("%s", s.explainRefusal(ctx, r))
	}
	if inTransport {
		err = u.Err // Its own text holds the URL.
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, context.DeadlineExceeded):
		return problem.Upstream.Errorf("the server did not list its tools in time")
	case untrusted:
		return problem.Upstream.Errorf("the server's TLS certificate cannot be trusted: %s", s.quote(err.Error()))
	case s.target.URL == "":
		return problem.Upstream.Errorf("the command did not answer as an MCP server: %s", s.quote(err.Error()))
	}
	return problem.Upstream.Errorf("the server is unreachable: %s", s.quote(err.Error()))
}

func (s *session) explainRefusal(ctx context.Context, r *refusal) string {
	switch {
	case r.wantsCredentials() && len(s.target.Header) > 0:
		return fmt.Sprintf("the server refused the credentials (HTTP %d); check that they are right and have not expired", r.status)
	case r.wantsCredentials() && s.scheme(ctx, r) == risk.AuthOAuth:
		return fmt.Sprintf("the server needs credentials, by OAuth (HTTP %d); register and authorize it, then scan it with --server", r.status)
	case r.wantsCredentials():
		return fmt.Sprintf("the server needs credentials (HTTP %d); give them with --header 'Authorization: Bearer KEY'", r.status)
	case r.rpc != nil:
		return fmt.Sprintf("the server answered with error %d: %s", r.rpc.Code, s.quote(r.rpc.Message))
	case r.status/100 == 3:
		return fmt.Sprintf("the server redirects elsewhere (HTTP %d); give its final URL", r.status)
	case r.status == http.StatusTooManyRequests || r.status >= http.StatusInternalServerError:
		return fmt.Sprintf("the server is not available (HTTP %d); try again later", r.status)
	}
	return fmt.Sprintf("this address does not speak MCP over Streamable HTTP (HTTP %d); check its path, which often ends in /mcp", r.status)
}

// quote makes a server's text fit to show. Servers repeat what they were sent.
func (s *session) quote(text string) string {
	secrets := strings.FieldsFunc(s.url.Path, func(r rune) bool { return r == '/' })
	if password, ok := s.url.User.Password(); ok {
		secrets = append(secrets, password)
	}
	for _, group := range []map[string][]string{s.target.Header, s.url.Query()} {
		for _, values := range group {
			secrets = append(secrets, strings.Fields(strings.Join(values, " "))...)
		}
	}
	for _, secret := range secrets {
		if len(secret) >= minSecret {
			text = strings.NewReplacer(secret, "[hidden]", url.QueryEscape(secret), "[hidden]").Replace(text)
		}
	}
	return risk.Printable(text, maxQuote)
}
