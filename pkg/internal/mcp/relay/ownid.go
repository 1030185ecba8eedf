package relay

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// cancelTime is how long a server has to take a cancellation.
const cancelTime = 2 * time.Second

// OwnIDs holds the ids of the gateway's own under which an instance has requests in flight, so
// that an agent can cancel those by its ids. The zero value is ready to use.
type OwnIDs struct{ sent sync.Map }

// agentsID is a request as its agent knows it.
type agentsID struct{ owner, server, session, id string }

func (x *Exchange) agentsID(id []byte) agentsID {
	return agentsID{x.call.Feed.Owner, x.call.Feed.Server, x.call.Session.ID, mcp.TokenText(id)}
}

func (x *Exchange) hasOwnID() bool {
	return x.call.OwnID && x.call.Session.ID != "" && x.call.Message.IsRequest()
}

// body returns the message with the ids that the server is to know.
func (x *Exchange) body() []byte {
	m, ids := x.call.Message, x.call.OwnIDs
	if x.hasOwnID() {
		ids.sent.Store(x.agentsID(m.ID), string(x.id))
		return m.WithID(x.id)
	}
	if m.Method != mcp.MethodCancelled || ids == nil {
		return m.Body
	}
	sent, _ := ids.sent.Load(x.agentsID(mcp.Lookup(m.Body, "params", "requestId")))
	if own, ok := sent.(string); ok {
		return mcp.With(m.Body, []byte(own), "params", "requestId")
	}
	return m.Body
}

// endOwnID also cancels a request whose client has left, since the client's own cancellation
// may come too late, or to another instance.
func (x *Exchange) endOwnID() {
	if !x.hasOwnID() {
		return
	}
	x.call.OwnIDs.sent.CompareAndDelete(x.agentsID(x.call.Message.ID), string(x.id))
	if !x.outcome.Left || x.outcome.Class != Cancelled {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(x.ctx), cancelTime)
	defer cancel()
	body := mcp.With([]byte(`{"jsonrpc":"2.0","method":"`+mcp.MethodCancelled+`"}`), x.id, "params", "requestId")
	response, _ := x.call.Upstream.Send(ctx, http.MethodPost, x.sessionHeader(), body) // A server may ignore it anyway.
	response.Close()
}
