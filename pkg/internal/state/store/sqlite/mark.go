package sqlite

import (
	"errors"
	"os"
	"sync"
)

func markPath(database string) string { return database + "-mark" }

// progress is how far a database has come.
type progress struct {
	// folded is the last segment that it holds.
	folded int64
	// documents counts its writes of documents.
	documents int64
}

// mark says how much has been written to the database and the journal. Neither
// can show by itself that its end is gone: SQLite drops the damaged part of its
// log without a word, and a journal that was cut looks like a shorter one.
// A mark is written after what it describes, so it may be behind, never ahead.
type mark struct {
	progress
	// sizes are those of the segments after folded, in order.
	sizes []int64
	// lastFrame is where the last frame of the last of them starts.
	lastFrame int64
}

// last returns the last segment that is known to have been written.
func (m mark) last() int64 { return m.folded + int64(len(m.sizes)) }

// size returns how long a segment is known to have been.
func (m mark) size(segment int64) int64 {
	if segment <= m.folded || segment > m.last() {
		return 0
	}
	return m.sizes[segment-m.folded-1]
}

func appendMark(frame []byte, m mark) []byte {
	start := len(frame)
	frame = appendNumber(frame, 0)
	frame = appendNumber(appendNumber(appendNumber(frame, m.folded), m.documents), m.lastFrame)
	for _, size := range m.sizes {
		frame = appendNumber(frame, size)
	}
	seal(frame[start:])
	return frame
}

func readMark(frame []byte) (m mark, ok bool) {
	content, _, ok := unseal(frame)
	r := fields{rest: content}
	m = mark{progress: progress{folded: r.number(), documents: r.number()}, lastFrame: r.number()}
	for len(r.rest) > 0 {
		m.sizes = append(m.sizes, r.number())
	}
	if !ok || r.short {
		return mark{}, false
	}
	return m, true
}

// marker keeps the mark in a file, from the opening of a database until it is
// closed cleanly. It overwrites that in place, which needs no room on the disk.
type marker struct {
	mu     sync.Mutex
	file   *os.File
	mark   mark
	buffer []byte
}

func openMarker(database string, m mark) (*marker, error) {
	file, err := os.OpenFile(markPath(database), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	k := &marker{file: file, mark: m}
	if err := k.write(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return k, nil
}

func (k *marker) write() error {
	k.buffer = appendMark(k.buffer[:0], k.mark)
	_, err := k.file.WriteAt(k.buffer, 0)
	return err
}

func (k *marker) change(do func(*mark)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	do(&k.mark)
	_ = k.write() // What it describes has happened, and the mark before is still true.
}

// appended notes a frame in the last segment, or in the one after it.
func (k *marker) appended(segment, start, end int64) {
	k.change(func(m *mark) {
		if segment > m.last() {
			m.sizes = append(m.sizes, 0)
		}
		m.sizes[len(m.sizes)-1], m.lastFrame = end, start
	})
}

func (k *marker) folded(segment int64) {
	k.change(func(m *mark) { m.sizes, m.folded = m.sizes[segment-m.folded:], segment })
}

func (k *marker) wroteDocument() { k.change(func(m *mark) { m.documents++ }) }
