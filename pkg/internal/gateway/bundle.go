package gateway

import (
	"errors"
	"net/http"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/merge"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// spanning answers a request that is for a bundle as a whole.
type spanning func(r *request, out *relay.Delivery) (mcp.Answer, refusal)

// aim finds out, at a bundle's own URL, which of its servers the request is for.
func (r *request) aim() refusal {
	if !r.merges {
		return nil
	}
	r.reach.Session = r.in.Header.Get(mcp.HeaderSession)
	var single bool
	if r.reach.Alias, single = merge.Route(r.message); !single {
		r.span, r.reach.All = r.spanning()
	}
	return nil
}

// spanning returns what answers the request, and whether that needs the bundle's servers.
func (r *request) spanning() (_ spanning, all bool) {
	m := r.message
	switch {
	case r.standalone():
		return (*request).followSession, true
	case m == nil:
		return (*request).endSession, true
	case m.Method == mcp.MethodDiscover:
		return (*request).discover, true
	case m.Method == mcp.MethodListen:
		return (*request).subscribe, true
	case merge.Lists(m):
		return (*request).list, true
	case m.Method == mcp.MethodCancelled, m.Method == mcp.MethodRootsChanged:
		return (*request).tell, true
	case !m.IsRequest():
		return always(accepted()), false
	case m.MirrorsParams():
	case m.IsHandshake():
		return (*request).initialize, true
	case m.Method == mcp.MethodSetLevel:
		return (*request).setLevel, true
	case m.Method == mcp.MethodPing:
		return always(m.Answer(http.StatusOK, mcp.Pong(m.ID))), false
	}
	return (*request).unknownMethod, false
}

func accepted() mcp.Answer { return mcp.Answer{Status: http.StatusAccepted} }

func always(answer mcp.Answer) spanning {
	return func(*request, *relay.Delivery) (mcp.Answer, refusal) { return answer, nil }
}

func (r *request) unknownMethod(*relay.Delivery) (mcp.Answer, refusal) {
	if unsupported := r.message.Unsupported(true); unsupported != nil {
		return unsupported.Answer(), nil
	}
	status := http.StatusOK
	if r.message.Modern {
		status = http.StatusNotFound
	}
	r.leg.noteRefusal(audit.Deny, audit.UnknownAlias, audit.Refused)
	text := "A bundle does not offer this method. For one of its servers' own, use /mcp/" + r.server + "/ALIAS."
	return r.message.Fail(status, mcp.CodeMethodNotFound, text, mcp.Details{}), nil
}

// routeInward leads the leg to the one server that the message names, under that server's
// own names. If it names none, the leg leads to the bundle, which refuses it.
func (r *request) routeInward() refusal {
	to := r.caller.At(r.reach.Alias)
	if to.Bundle == nil {
		return r.leg.leadTo(to)
	}
	k := r.newLink(to)
	names := k.names(r.message)
	if refused := r.turnFor(r.message.Body); refused != nil {
		return refused
	}
	own, err := names.Inward(r.message)
	r.endTurn()
	switch {
	case errors.Is(err, merge.ErrElsewhere):
		return r.leg.leadTo(r.caller.Access)
	case err != nil:
		return fault{"opening a task's id", err}
	}
	r.leg.noteTask()
	r.message, r.leg.link, r.leg.names = own, k, names
	return r.leg.leadTo(to)
}

// unknownAlias refuses what names no server of the bundle. A call gets what a hidden name gets.
func (l *leg) unknownAlias() refusal {
	if l.governed() {
		target := l.message.Targets[0]
		return deny(audit.UnknownAlias, policy.Hidden(kindOf(target.Kind), l.conceal(target.Name)[0]).Message)
	}
	if l.merges {
		return deny(audit.UnknownAlias, "This is no resource or task of this key's. Use one exactly as you were given it.")
	}
	return deny(audit.UnknownAlias, "The bundle "+l.server+" has no server with the alias "+l.reach.Alias+". Check the URL, or use /mcp/"+l.server+" for all of its servers.")
}
