// Package relay carries one admitted message to an upstream server and its
// answer back.
//
// It has two halves. An [Exchange] talks to the upstream and yields its messages,
// and a [Delivery] writes to the agent. [Forward] joins them through a [Chain],
// which every one of those messages passes.
//
// The message is sent at most once, as the very bytes that were judged. A request
// always ends in a response with its id: the upstream's, or an error that names
// the server and says whether the call may have run. No error, whether for the
// agent or the log, holds the upstream's URL or credentials.
package relay

import "github.com/tollgate-mcp/tollgate/pkg/internal/mcp"

// Forward runs an exchange, and delivers all that comes before the answer. It
// returns the answer unwritten, so that the caller can first store what the
// agent's next call must find.
func Forward(x *Exchange, chain Chain, to *Delivery) (mcp.Answer, Outcome) {
	to.endBy(x.call.Deadline)
	answer, err := forward(x, chain, to)
	if err != nil {
		answer = x.Fail(err)
	}
	return answer, x.Outcome()
}

func forward(x *Exchange, chain Chain, to *Delivery) (mcp.Answer, error) {
	head, err := x.Send()
	if err != nil {
		return mcp.Answer{}, err
	}
	if head, err = chain.passHead(head); err != nil {
		return mcp.Answer{}, err
	}
	if err := to.begin(head); err != nil {
		return mcp.Answer{}, gone(err)
	}
	for {
		m, err := x.Next()
		if err != nil {
			return mcp.Answer{}, err
		}
		data, err := x.pass(chain, m.Reply)
		if err != nil {
			return mcp.Answer{}, err
		}
		m.Reply = mcp.Reply{} // What the chain replaced has no room any more.
		to.announceRetry(m.Retry)
		if m.Last() {
			return x.call.Message.Answer(m.Status, data), nil
		}
		if err := to.send(data); err != nil {
			return mcp.Answer{}, gone(err)
		}
	}
}
