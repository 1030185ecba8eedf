package deployment

import (
	"net/http"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/logs"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

// Identify gives each request to next an id, in its answer and in the log. The
// gateway needs none of this: a call's id is that of its record.
func (d *Deployment) Identify(next http.Handler) http.Handler {
	ids := audit.NewIDs()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id := ids.New(d.Now())
		w.Header().Set(mcp.HeaderRequestID, id)
		next.ServeHTTP(w, r.WithContext(logs.WithRequest(r.Context(), id)))
	})
}
