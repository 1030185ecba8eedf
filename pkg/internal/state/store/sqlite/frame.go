package sqlite

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/internal/port"
)

type count struct{ used, expires int64 }

type counted struct {
	store.Counter
	count
}

// change is what one admission or settlement leaves behind: a record, unless
// its id is empty, and counts. The counts are sums, not differences.
type change struct {
	record store.Record
	counts []counted
}

// A frame is the length and the CRC-32 of its content, and that content.
// Numbers in it take eight bytes, and a text follows its length.
const (
	frameHeader = 8
	numberSize  = 8
)

func appendFrame(frame []byte, c change) []byte {
	start := len(frame)
	frame = appendNumber(frame, 0)
	frame = appendText(appendText(frame, c.record.Tenant), c.record.ID)
	frame = appendText(appendNumber(frame, port.Seconds(c.record.Expires)), c.record.Body)
	for _, n := range c.counts {
		frame = appendText(appendText(frame, n.Tenant), n.Name)
		frame = appendNumber(appendNumber(frame, n.used), n.expires)
	}
	content := frame[start+frameHeader:]
	binary.LittleEndian.PutUint32(frame[start:], uint32(len(content)))
	binary.LittleEndian.PutUint32(frame[start+4:], crc32.ChecksumIEEE(content))
	return frame
}

func appendNumber(frame []byte, n int64) []byte {
	return binary.LittleEndian.AppendUint64(frame, uint64(n))
}

func appendText[Text string | []byte](frame []byte, text Text) []byte {
	return append(appendNumber(frame, int64(len(text))), text...)
}

// readFrame returns the first change in frames, unless it is torn or damaged.
func readFrame(frames []byte) (c change, rest []byte, ok bool) {
	r := fields{rest: frames}
	header := r.take(frameHeader)
	if r.short {
		return change{}, nil, false
	}
	content := r.take(int64(binary.LittleEndian.Uint32(header)))
	if r.short || crc32.ChecksumIEEE(content) != binary.LittleEndian.Uint32(header[4:]) {
		return change{}, nil, false
	}
	rest, r = r.rest, fields{rest: content}
	c.record = store.Record{Tenant: string(r.text()), ID: string(r.text()), Expires: port.Time(r.number()), Body: r.text()}
	for len(r.rest) > 0 {
		c.counts = append(c.counts, counted{store.Counter{Tenant: string(r.text()), Name: string(r.text())}, count{r.number(), r.number()}})
	}
	return c, rest, !r.short
}

// fields reads a frame. Past its end it gives zeros and sets short.
type fields struct {
	rest  []byte
	short bool
}

func (r *fields) take(n int64) (taken []byte) {
	if n < 0 || n > int64(len(r.rest)) {
		r.rest, r.short = nil, true
		return nil
	}
	taken, r.rest = r.rest[:n:n], r.rest[n:]
	return taken
}

func (r *fields) number() int64 {
	b := r.take(numberSize)
	if !r.short {
		return int64(binary.LittleEndian.Uint64(b))
	}
	return 0
}

func (r *fields) text() []byte { return r.take(r.number()) }
