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

// Inspector returns what the agent may see of a message. It may drop any but a response, by returning
// nil, and withholds that with the error of [Block].
type Inspector func(Passing) ([]byte, error)

// Passing is a message on its way through a chain.
type Passing struct {
	Reply *mcp.Reply
	// Data is what has become of the reply's.
	Data []byte
	// FromFeed is set if it came on the session's own stream, and so may belong to another request.
	FromFeed bool
	// Turn waits for a turn at costly work, and reports whether it got one.
	Turn func() bool
}

// Chain is all that is done to what an upstream sends.
type Chain struct {
	// Session turns a session into the agent's id of it. If it is nil, that is the upstream's.
	Session func(Session) (string, error)
	// Steps see each request, notification and response, in order.
	Steps []Step
	// Secrets are masked in what the last step returns.
	Secrets mask.Secrets
	// Inspect, unless nil, comes after that.
	Inspect Inspector
	// Rename, unless nil, comes last, and is given what has become of the reply's data.
	// It may drop any message but a response, by returning nil.
	Rename func(reply *mcp.Reply, data []byte) ([]byte, error)

	// ofFeed is set in the copy that a feed's message passes.
	ofFeed bool
}

// pass returns a message as the agent may see it, or nil if it is dropped.
func (c Chain) pass(reply mcp.Reply, turn func() bool) ([]byte, error) {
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
	if err == nil && c.Inspect != nil {
		data, err = c.Inspect(Passing{Reply: &reply, Data: data, FromFeed: c.ofFeed, Turn: turn})
	}
	if err != nil || data == nil || c.Rename == nil {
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
