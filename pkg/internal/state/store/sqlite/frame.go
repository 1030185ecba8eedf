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
	// These bound what is taken for a frame: its content, and a tenant, id or name in that.
	leastContent   = 4 * numberSize
	longestContent = 64 << 20
	longestName    = 512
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
	seal(frame[start:])
	return frame
}

// seal fills in the header of a frame.
func seal(frame []byte) {
	content := frame[frameHeader:]
	binary.LittleEndian.PutUint32(frame, uint32(len(content)))
	binary.LittleEndian.PutUint32(frame[4:], crc32.ChecksumIEEE(content))
}

func appendNumber(frame []byte, n int64) []byte {
	return binary.LittleEndian.AppendUint64(frame, uint64(n))
}

func appendText[Text string | []byte](frame []byte, text Text) []byte {
	return append(appendNumber(frame, int64(len(text))), text...)
}

func readHeader(frame []byte) (length int64, sum uint32) {
	return int64(binary.LittleEndian.Uint32(frame)), binary.LittleEndian.Uint32(frame[4:])
}

// unseal returns the content of the first frame, unless that is torn or damaged.
func unseal(frames []byte) (content, rest []byte, ok bool) {
	if len(frames) < frameHeader {
		return nil, nil, false
	}
	length, sum := readHeader(frames)
	r := fields{rest: frames[frameHeader:]}
	if content = r.take(length); r.short || crc32.ChecksumIEEE(content) != sum {
		return nil, nil, false
	}
	return content, r.rest, true
}

// readFrame returns the first change in frames, unless it is torn or damaged.
func readFrame(frames []byte) (c change, rest []byte, ok bool) {
	content, rest, _ := unseal(frames)
	c, ok = readChange(content)
	return c, rest, ok
}

func readChange(content []byte) (c change, ok bool) {
	r := fields{rest: content}
	c.record = r.record()
	for len(r.rest) > 0 {
		c.counts = append(c.counts, r.count())
	}
	return c, !r.short
}

// fields reads a frame. Past its end it gives zeros and sets short. After a field
// that no frame has, it sets wrong as well.
type fields struct {
	rest         []byte
	short, wrong bool
}

func (r *fields) record() store.Record {
	return store.Record{Tenant: r.name(0), ID: r.name(0), Expires: port.Time(r.number()), Body: r.text(0, store.MaxBody)}
}

func (r *fields) count() counted {
	return counted{store.Counter{Tenant: r.name(1), Name: r.name(1)}, count{r.number(), r.number()}}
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

func (r *fields) text(least, most int64) []byte {
	n := r.number()
	if !r.short && (n < least || n > most) {
		r.wrong, n = true, -1
	}
	return r.take(n)
}

func (r *fields) name(least int64) string { return string(r.text(least, longestName)) }
