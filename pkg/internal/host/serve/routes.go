package serve

import (
	"net/http"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/web"
	"github.com/tollgate-mcp/tollgate/pkg/internal/gateway"
)

func (s *Server) handler(g *gateway.Gateway) http.Handler {
	calls := g.Handler()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A mux would redirect some paths, and MCP clients do not follow.
		switch {
		case isCall(r):
			calls.ServeHTTP(w, r)
		case r.URL.Path == "/metrics":
			s.serveMetrics(w, r)
		default:
			s.admin.ServeHTTP(w, r)
		}
	})
}

func isCall(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, gateway.Prefix) }

// serveMetrics reads no store, so it answers when that has failed.
func (s *Server) serveMetrics(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	switch {
	case !secret.Matches(web.Bearer(r), secret.Hash(s.Token)):
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, `The metrics need the operator's token, as "Authorization: Bearer TOKEN".`, http.StatusUnauthorized)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "The metrics answer GET only.", http.StatusMethodNotAllowed)
	default:
		s.metrics.ServeHTTP(w, r)
	}
}
