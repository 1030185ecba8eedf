package relay

import (
	"bytes"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/mask"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// Step returns an upstream's message as the agent may see it, which is often
// reply.Data itself. It must not change those bytes. An error ends the exchange,
// and the agent gets that in place of the message.
type Step func(reply *mcp.Reply) ([]byte, error)

// Chain is all that is done to what an upstream sends.
type Chain struct {
	// Session turns a session into the agent's id of it. If it is nil, that is the upstream's.
	Session func(Session) (string, error)
	// Steps see each request, notification and response, in order.
	Steps []Step
	// Secrets are masked in what the last step returns.
	Secrets mask.Secrets
	// Rename, unless nil, comes last, and is given the reply's masked data. It may drop
	// any message but a response, by returning nil.
	Rename func(reply *mcp.Reply, data []byte) ([]byte, error)
}

// Pass returns a message as the agent may see it.
func (c Chain) Pass(reply mcp.Reply) ([]byte, error) {
	data := reply.Data
	if reply.Kind == 0 {
		return data, nil // It is a keep-alive, or the gateway's own.
	}
	for _, step := range c.Steps {
		var err error
		if !bytes.Equal(data, reply.Data) {
			if reply, err = mcp.ParseReply(data); err != nil {
				return nil, err
			}
		}
		if data, err = step(&reply); err != nil {
			return nil, err
		}
	}
	secrets := c.Secrets.Everywhere
	if reply.Failed || reply.ToolFailed {
		secrets = c.Secrets.InErrors
	}
	data, err := mcp.Redact(data, secrets)
	if err != nil || c.Rename == nil {
		return data, err
	}
	return c.Rename(&reply, data)
}

func (c Chain) passHead(head Head, session Session) (Head, error) {
	if head.Session == "" || c.Session == nil {
		return head, nil
	}
	sealed, err := c.Session(session)
	if err != nil {
		return Head{}, Withhold("seal the session", err)
	}
	head.Session = sealed
	return head, nil
}
