package relay

import (
	"context"
	"fmt"
	"io"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/budget"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/egress"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

const (
	// smallPass is the size up to which a message passes the chain without a turn.
	smallPass = 64 << 10
	// passCopies is how many copies of a message the chain can hold at once. Inspecting it takes
	// more, for its texts with their escapes undone.
	passCopies, inspectCopies = 3, 3
	// mediumRead is how much of a message of unknown size is read in the room of a
	// medium one. Its buffer grows by doubling.
	mediumRead = budget.MediumAnswer / 2
)

// room is the memory for the message that an exchange is reading. While there is
// none the exchange does not read on, and the rest stays with the upstream.
type room struct {
	ctx     context.Context //nolint:containedctx // It is the exchange's life.
	account *budget.Account
	// multiplexed is set for a response that the transport reads ahead of the exchange.
	multiplexed bool

	body io.Reader
	// read is how much of the present message has been read.
	read int64
}

// hold waits for room for a message of this size.
func (r *room) hold(size int64) error {
	if r.account.TryAnswer(size) {
		return nil
	}
	if r.multiplexed {
		giveBack, ok := r.account.Borrow(min(size, egress.ReadAhead))
		if !ok {
			return budget.ErrNoRoom
		}
		defer giveBack()
	}
	return r.account.HoldAnswer(r.ctx, size)
}

// meter returns body as a reader that takes room as a message turns out to need it.
func (r *room) meter(body io.Reader) io.Reader {
	if r.account == nil {
		return body
	}
	r.body = body
	return r
}

func (r *room) Read(p []byte) (int, error) {
	need, most := int64(mcp.MaxReplyBytes), int64(len(p))
	switch {
	case r.read < budget.SmallAnswer:
		need, most = 0, budget.SmallAnswer-r.read
	case r.read < mediumRead:
		need, most = budget.MediumAnswer, mediumRead-r.read
	}
	if err := r.hold(need); err != nil {
		return 0, err
	}
	n, err := r.body.Read(p[:min(int64(len(p)), most)])
	r.read += int64(n)
	return n, err
}

// clear gives back the room of a message that is done with.
func (r *room) clear() {
	r.read = 0
	r.account.KeepAnswer(0)
}

// counted puts the call's Count on a response's body.
func (x *Exchange) counted(body io.Reader, err error) (io.Reader, error) {
	if err != nil || x.call.Count == nil {
		return body, err
	}
	return io.TeeReader(body, counter(x.call.Count)), nil
}

type counter func(bytes int) error

func (c counter) Write(p []byte) (int, error) {
	if err := c(len(p)); err != nil {
		return 0, fmt.Errorf("%w: %w", mcp.ErrTooLarge, err)
	}
	return len(p), nil
}

// readReply reads the response's whole body as one message of at most limit bytes,
// whatever type it claims to be.
func (x *Exchange) readReply(limit int) (mcp.Reply, error) {
	body, err := x.counted(x.response.Body())
	if err != nil {
		return mcp.Reply{}, err
	}
	size := x.response.Size()
	if size < 0 {
		body = x.room.meter(body)
	} else if err := x.room.hold(min(size, int64(limit))); err != nil {
		return mcp.Reply{}, err
	}
	data, err := mcp.ReadAll(body, size, limit)
	if err != nil {
		return mcp.Reply{}, err
	}
	return mcp.ParseReply(data)
}

// pass takes a message through the chain, a large one in its turn.
func (r *room) pass(chain Chain, reply mcp.Reply) ([]byte, error) {
	defer r.account.EndWork() // A step may begin a turn too.
	if size := int64(len(reply.Data)); size > smallPass {
		memory := passCopies * size
		if chain.Inspect != nil {
			memory += inspectCopies * size
		}
		if err := r.account.BeginWork(r.ctx, memory); err != nil {
			return nil, err
		}
	}
	return chain.pass(reply, r.turn)
}

func (r *room) turn() bool { return r.account.BeginWork(r.ctx, 0) == nil }

// pass keeps only the room of what comes out of the chain, since the agent may be slow to read that.
func (x *Exchange) pass(reply mcp.Reply) ([]byte, error) {
	data, err := x.room.pass(x.chain, reply)
	if !x.stream.holdsNear() && x.call.Session.Stream != Whole {
		x.room.account.KeepAnswer(int64(cap(data)))
	}
	return data, err
}
