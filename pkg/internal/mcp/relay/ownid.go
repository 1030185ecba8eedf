package relay

import (
	"context"
	"net/http"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// cancelTime is how long a server has to take a cancellation.
const cancelTime = 2 * time.Second

func (x *Exchange) hasOwnID() bool {
	return x.call.OwnID && x.call.Session.ID != "" && x.call.Message.IsRequest()
}

// cancelOwnID cancels a request whose client has left. The client's own cancellation names an id
// that the server does not know.
func (x *Exchange) cancelOwnID() {
	if !x.hasOwnID() || !x.outcome.Left || x.outcome.Class != Cancelled {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(x.ctx), cancelTime)
	defer cancel()
	body := mcp.With([]byte(`{"jsonrpc":"2.0","method":"`+mcp.MethodCancelled+`"}`), x.id, "params", "requestId")
	response, _ := x.call.Upstream.Send(ctx, http.MethodPost, x.sessionHeader(), body) // A server may ignore it anyway.
	response.Close()
}
