package serve

import (
	"math"
	"net/http"
	"runtime/debug"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/api"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/console"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/budget"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/web"
	"github.com/tollgate-mcp/tollgate/pkg/internal/gateway"
	"github.com/tollgate-mcp/tollgate/pkg/internal/host/serve/front"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// outsideHeapMB is what the collector does not count: the program's code, SQLite's
// pages, and what is allocated while a collection runs.
const outsideHeapMB = 100

// limitHeap has garbage collected before it takes the process past its budget, unless
// GOMEMLIMIT has set a limit.
func limitHeap(memoryMB int) (undo func()) {
	if debug.SetMemoryLimit(-1) != math.MaxInt64 {
		return func() {}
	}
	debug.SetMemoryLimit(int64(memoryMB-outsideHeapMB) * 1e6)
	return func() { debug.SetMemoryLimit(math.MaxInt64) }
}

func (s *Server) ration(server *http.Server, g *gateway.Gateway) {
	s.front.Ration(server, func(r *http.Request) front.Sender {
		if !isCall(r) {
			return s.administrator(r)
		}
		if owner, valid := g.OwnerOf(r); valid {
			return front.Sender{Role: front.Agent, Owner: owner}
		}
		return front.Sender{}
	}, refuseAsBusy)
}

// administrator gives a tenant's members a share apart from its agents', so that
// they can revoke the one that has taken those.
func (s *Server) administrator(r *http.Request) front.Sender {
	who, err := s.Control.Authenticate(r.Context(), control.Credentials{Token: web.Bearer(r)})
	if session := console.SessionOf(r); err != nil && session != "" {
		who, err = s.SignIn.Resume(r.Context(), session, "")
	}
	switch me := who.Identity(); {
	case err != nil:
		return front.Sender{}
	case me.Operator:
		return front.Sender{Role: front.Operator}
	default:
		return front.Sender{Role: front.Member, Owner: budget.Owner{Tenant: "members of " + me.Tenant, Caller: me.Name}}
	}
}

// refuseAsBusy answers 503 in the form that the path's clients read.
func refuseAsBusy(w http.ResponseWriter, r *http.Request, text string) {
	const status = http.StatusServiceUnavailable
	switch {
	case isCall(r):
		(&mcp.Refusal{Status: status, Code: mcp.CodeUnavailable, Message: text}).Write(w)
	case strings.HasPrefix(r.URL.Path, "/v1/"):
		api.Refuse(w, status, text)
	default:
		http.Error(w, text, status)
	}
}
