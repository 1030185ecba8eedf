package scan

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"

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

	refusedCredentials = "the server refused the credentials" //nolint:gosec // It is a message.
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
		return s.explainRefusal(ctx, r)
	}
	if errors.Is(err, io.EOF) && !inTransport {
		err = errStreamEnded
	}
	certificate, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, context.DeadlineExceeded):
		return problem.Upstream.Errorf("the server did not list its tools in time")
	case errors.Is(err, client.ErrOverBudget) && s.target.Share != 0:
		return ErrOverShare
	case errors.Is(err, client.ErrOverBudget):
		return problem.Upstream.Errorf("the server sent more than %d MiB, which is the limit", MaxBytes>>20)
	case untrusted:
		return problem.Upstream.Errorf("the server's TLS certificate cannot be trusted: %s", s.quote(inPlainWords(certificate.Err)))
	case s.target.URL == "":
		return problem.Upstream.Errorf("the command did not answer as an MCP server: %s", s.quote(inPlainWords(err)))
	}
	return problem.Upstream.Errorf("the server is unreachable: %s", s.quote(inPlainWords(err)))
}

// packageNames start the errors of Go's libraries.
var packageNames = regexp.MustCompile(`\b(net/http|http2?|tls|x509|gzip|flate|json|jsontext): `)

// inPlainWords words the failure of a connection, or of reading JSON, without Go's names.
func inPlainWords(err error) string {
	if mismatch, ok := errors.AsType[*json.SemanticError](err); ok {
		return cmp.Or(strings.TrimPrefix(string(mismatch.JSONPointer), "/"), "the result") + " has the wrong type"
	}
	_, unresolved := errors.AsType[*net.DNSError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	failed, inSystem := errors.AsType[*os.SyscallError](err)
	switch {
	case unresolved:
		return "its host name does not resolve"
	case notTLS:
		return "it does not speak HTTPS at that port"
	case inSystem:
		return failed.Err.Error()
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "it ended the connection before its answer was whole"
	}
	return packageNames.ReplaceAllString(err.Error(), "")
}

// RefusedCredentials reports whether a scan failed because the server did not take its credentials.
func RefusedCredentials(err error) bool {
	p, ok := errors.AsType[*problem.Error](err)
	return ok && strings.Contains(p.Message, refusedCredentials)
}

func (s *session) explainRefusal(ctx context.Context, r *client.ResponseError) error {
	fail := problem.Upstream.Errorf
	switch {
	case r.WantsCredentials() && len(s.target.Header) > 0:
		return fail("%s (HTTP %d); check that they are right and have not expired", refusedCredentials, r.Status)
	case r.WantsCredentials() && s.scheme(ctx, r) == risk.AuthOAuth:
		return problem.Advise(fail("the server needs credentials, by OAuth (HTTP %d)", r.Status), "register and authorize it, then scan it with --server", "authorize it that way, or give it a key if it takes one")
	case r.WantsCredentials():
		return problem.Advise(fail("the server needs credentials (HTTP %d)", r.Status), "give them with --header 'Authorization: Bearer KEY'", "give it a key")
	case r.RPC != nil:
		return fail("the server answered with error %d: %s", r.RPC.Code, s.quote(r.RPC.Message))
	case r.Status/100 == 3:
		return fail("the server redirects elsewhere (HTTP %d); give its final URL", r.Status)
	case r.Status == http.StatusTooManyRequests || r.Status >= http.StatusInternalServerError:
		return fail("the server is not available (HTTP %d); try again later", r.Status)
	}
	return fail("this address does not speak MCP over Streamable HTTP or HTTP+SSE (HTTP %d); check its path, which often ends in /mcp", r.Status)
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
