package scan

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/web"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/risk"
)

const (
	probeTimeout = 5 * time.Second
	maxMetadata  = 64 << 10
	maxNames     = 10
	maxRedirects = 3
)

// verify returns what a connection proved. A certificate counts only if the
// transport checked its chain.
func verify(u *url.URL, state *tls.ConnectionState) risk.Verified {
	address, _ := netip.ParseAddr(u.Hostname())
	v := risk.Verified{Host: u.Host, Loopback: address.IsLoopback() || u.Hostname() == "localhost"}
	if state != nil && len(state.VerifiedChains) > 0 {
		leaf := state.VerifiedChains[0][0]
		sum := sha256.Sum256(leaf.Raw)
		v.Certificate = &risk.Certificate{
			Subject: risk.Printable(leaf.Subject.String(), maxQuote), Issuer: risk.Printable(leaf.Issuer.String(), maxQuote),
			Names: append([]string{}, leaf.DNSNames[:min(len(leaf.DNSNames), maxNames)]...), Expires: leaf.NotAfter, SHA256: hex.EncodeToString(sum[:]),
		}
	}
	return v
}

// posture lists the tools again with no headers, query or user information.
// The caller has just listed them with the target as it is.
func posture(ctx context.Context, target Target) string {
	if target.URL == "" {
		return risk.AuthLocal
	}
	s, err := newSession(Target{URL: target.URL, Transport: target.Transport, SSEFirst: target.SSEFirst})
	if err != nil {
		return risk.AuthUnknown
	}
	if len(target.Header) == 0 && s.conn.URL.User == nil && s.conn.URL.RawQuery == "" {
		return risk.AuthOpen
	}
	s.conn.URL.User, s.conn.URL.RawQuery, s.conn.Header = nil, "", nil
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	defer s.conn.Close(ctx)
	_, _, err = s.open(ctx)
	if err == nil {
		_, err = s.page(ctx, "")
	}
	if r, ok := errors.AsType[*client.ResponseError](err); ok && r.WantsCredentials() {
		return s.scheme(ctx, r)
	}
	if err != nil {
		return risk.AuthUnknown
	}
	return risk.AuthOpen
}

// scheme tells OAuth from a key, by the challenge or else by the metadata that
// an OAuth server publishes. It asks only the server's own origin.
func (s *session) scheme(ctx context.Context, r *client.ResponseError) string {
	challenges := slices.Concat(r.Header.Values("Www-Authenticate"), r.Header.Values("X-Amzn-Remapped-Www-Authenticate"))
	if strings.Contains(strings.ToLower(strings.Join(challenges, " ")), "resource_metadata") {
		return risk.AuthOAuth
	}
	const resource = "/.well-known/oauth-protected-resource"
	for _, path := range []string{resource + strings.TrimSuffix(s.conn.URL.Path, "/"), resource, "/.well-known/oauth-authorization-server"} {
		if s.publishesOAuth(ctx, url.URL{Scheme: s.conn.URL.Scheme, Host: s.conn.URL.Host, Path: path}) {
			return risk.AuthOAuth
		}
	}
	return risk.AuthKey
}

func (s *session) publishesOAuth(ctx context.Context, u url.URL) bool {
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return false
	}
	response, err := (&http.Client{Transport: s.conn.Transport, CheckRedirect: sameOrigin}).Do(r)
	if err != nil {
		return false
	}
	defer func() { _ = response.Body.Close() }()
	var metadata struct {
		Servers  []string `json:"authorization_servers"`
		Endpoint string   `json:"token_endpoint"`
	}
	err = json.UnmarshalRead(io.LimitReader(response.Body, maxMetadata), &metadata)
	return err == nil && response.StatusCode == http.StatusOK && (len(metadata.Servers) > 0 || metadata.Endpoint != "")
}

func sameOrigin(next *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects || web.Origin(next.URL) != web.Origin(via[0].URL) {
		return http.ErrUseLastResponse
	}
	return nil
}
