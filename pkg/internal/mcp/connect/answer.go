package connect

import (
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/client"
)

// responseIn returns the response to m, or nil if m is no request. An error that
// names no request, such as that for a bad key, gets m's id: the client would
// wait for ever otherwise.
func responseIn(answer client.Answer, m *mcp.Message) ([]byte, error) {
	if m.Kind != mcp.Request && answer.OK() {
		return nil, nil
	}
	reply, err := mcp.ParseReply(answer.Data)
	if err == nil && m.Kind == mcp.Request && reply.Kind == mcp.Response && reply.Answers(m.ID) != mcp.NoMatch {
		return reply.WithID(m.ID), nil
	}
	var refusal struct {
		Error client.RPCError `json:"error"`
	}
	if err == nil && m.Kind != mcp.Request && reply.Failed && client.Decode(reply.Data, &refusal) == nil {
		return nil, fmt.Errorf("the gateway answered HTTP %d: %s", answer.Status, plain.Cut(refusal.Error.Message, 400))
	}
	return nil, fmt.Errorf("the gateway's address answered HTTP %d, %q; it should end in /mcp/SERVER, as `tollgate grant create` printed it",
		answer.Status, plain.Cut(strings.TrimSpace(string(answer.Data)), 200))
}

// explain says whether a request that failed may have run.
func explain(err error) error {
	if _, unanswered := errors.AsType[*client.SendError](err); !unanswered {
		return fmt.Errorf("the gateway's answer was cut short, and the request may have run: %w", err)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return fmt.Errorf("the gateway cannot be reached, so nothing ran; check that it is running: %w", err)
	}
	return fmt.Errorf("the connection to the gateway failed, and the request may have run: %w", err)
}
