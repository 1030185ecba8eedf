// Package admin is every route of a deployment but the gateway's: what the
// admin function serves on Lambda, and serve beside the gateway.
package admin

import (
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/api"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/console"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/build"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/web"
)

// Handler returns the routes over svc. Any other path is a plain 404.
func Handler(svc *control.Service, site web.Site) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", health)
	api.Mount(mux, svc, site)
	console.Mount(mux, svc, site)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if !site.KnownHost(r) {
			http.Error(w, "This gateway listens on loopback and was asked for another host. Behind a proxy, set TOLLGATE_PUBLIC_URL.", http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// health reads no store, so that strangers cannot run up its bill.
func health(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_ = json.MarshalWrite(w, struct { // The client has gone.
		Status  string `json:"status"`
		Version string `json:"version"`
	}{"ok", build.Version()})
}
