package stdio

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

var (
	errBroken  = problem.Upstream.Errorf("it answered with a line that is not valid JSON")
	errTooLong = problem.Upstream.Errorf("it wrote a message of more than 16 MiB, and was stopped")
	errStalled = problem.Upstream.Errorf("it left a large message unfinished, and was stopped")
)

// read passes on the process's lines until there are no more or ctx ends, and says why.
func (p *process) read(ctx context.Context) error {
	pipe := bufio.NewReaderSize(p.child.stdout, smallBytes)
	for {
		line, room, err := p.readLine(ctx, pipe)
		if len(line) > 0 {
			room = p.handle(line, room)
		}
		room.release()
		if err != nil {
			return err
		}
	}
}

// readLine returns a line of its own, and the room that it took. A last line
// that has no end comes with an error.
func (p *process) readLine(ctx context.Context, pipe *bufio.Reader) ([]byte, *hold, error) {
	part, err := pipe.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return bytes.Clone(part), nil, exitedIf(err)
	}
	room := p.memory.large.take(ctx, p.seat.caller, largestBytes)
	if room == nil {
		return nil, nil, errExited
	}
	defer time.AfterFunc(p.memory.patience, func() { p.stop(errStalled) }).Stop()
	line := extend(nil, part)
	for errors.Is(err, bufio.ErrBufferFull) {
		part, err = pipe.ReadSlice('\n')
		if len(line)+len(part) > mcp.MaxReplyBytes+len("\r\n") {
			return nil, room, errTooLong
		}
		line = extend(line, part)
	}
	room.keep(cap(line))
	return line, room, exitedIf(err)
}

// extend appends, in few steps that never pass largestBytes.
func extend(line, part []byte) []byte {
	if need := len(line) + len(part); need+spareBytes > cap(line) && cap(line) < largestBytes {
		line = append(make([]byte, 0, min(2*need, largestBytes)), line...)
	}
	return append(line, part...)
}

func exitedIf(err error) error {
	if err != nil {
		return errExited
	}
	return nil
}

// handle returns the line's room, unless that has gone on with it.
func (p *process) handle(line []byte, room *hold) *hold {
	m, ok := readMessage(line)
	m.room = room
	if ok && m.JSONRPC != "" {
		p.route(m)
		return m.room
	}
	// Servers print banners, stack traces and logs in JSON here too.
	_, _ = p.child.stderr.Write(m.line)
	_, _ = p.child.stderr.Write([]byte("\n"))
	if c := p.take(brokenAnswerID(m.line)); c != nil {
		c.fail(errBroken)
	}
	return room
}
