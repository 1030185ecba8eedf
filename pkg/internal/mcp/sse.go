package mcp

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"time"
)

const (
	// lineSlack is room for a field's name beside a message of the full size.
	lineSlack = 64
	// maxEventID bounds what goes back upstream in a header, or as an address.
	maxEventID = 4 << 10
	// keptBuffer is the most that a reader keeps from one event to the next.
	keptBuffer = 16 << 10
)

// Event is one server-sent event.
type Event struct {
	// Data is valid until the next read. It is empty for all that carries no
	// message: comments, priming events and events of other types.
	Data []byte
	// Endpoint is the data of an endpoint event, with which a server of the HTTP+SSE
	// transport says where messages go.
	Endpoint string
	// Cut is set when the stream ended before the blank line that ends an event.
	// The standard discards such an event, but some servers end that way and some
	// clients bear with them.
	Cut bool
}

// EventReader parses a stream of server-sent events.
type EventReader struct {
	// LastID is the id of the last whole event, from which the stream can be resumed.
	LastID string
	// Retry is the pause that the server asked for before resuming, or zero.
	Retry time.Duration

	in    *bufio.Reader
	limit int
	// buf holds the event's data so far, and then the line being read.
	buf      []byte
	id       string
	foreign  bool // the event's type is not "message"
	endpoint bool // it is "endpoint"
	begun    bool // the first line, with its byte-order mark, is past
	afterCR  bool
}

// NewEventReader reads events of at most limit bytes from r.
func NewEventReader(r io.Reader, limit int) *EventReader {
	return &EventReader{in: bufio.NewReaderSize(r, 2<<10), limit: limit}
}

// Resume continues with the stream r, keeping LastID and Retry.
func (e *EventReader) Resume(r io.Reader) {
	e.in.Reset(r)
	e.id, e.begun, e.afterCR = e.LastID, false, false
}

// Next returns the next event as soon as it is whole. It fails with io.EOF at
// the end of the stream and with [ErrTooLarge] over the limit.
func (e *EventReader) Next() (Event, error) {
	event, err := e.next()
	if cap(e.buf) > keptBuffer {
		e.buf = nil // a large event's memory goes when its reader is done with it
	}
	return event, err
}

func (e *EventReader) next() (Event, error) {
	e.buf, e.foreign, e.endpoint = e.buf[:0], false, false
	for fields := 0; ; fields++ {
		start := len(e.buf)
		err := e.readLine()
		line := e.buf[start:]
		if !e.begun {
			e.begun, line = true, bytes.TrimPrefix(line, []byte("\uFEFF"))
		}
		e.buf = e.buf[:start]
		if err != nil && !errors.Is(err, io.EOF) {
			return Event{}, err
		}
		if len(line) > 0 {
			e.field(line)
		}
		switch {
		case len(e.buf) > e.limit+1:
			return Event{}, ErrTooLarge
		case err != nil && len(e.data()) > 0:
			return Event{Data: e.data(), Cut: true}, nil
		case err != nil:
			return Event{}, err
		case len(line) == 0 && e.endpoint && len(e.buf) <= maxEventID:
			return Event{Endpoint: string(bytes.TrimSpace(e.buf))}, nil
		case len(line) == 0:
			e.LastID = e.id
			return Event{Data: e.data()}, nil
		case fields == 0 && len(e.buf) == 0 && line[0] == ':':
			return Event{}, nil // a keep-alive need not be followed by a blank line
		}
	}
}

func (e *EventReader) data() []byte {
	if e.foreign || len(e.buf) == 0 {
		return nil
	}
	return e.buf[:len(e.buf)-1]
}

// readLine appends a line, without its end, to buf. It never reads past a CR to
// look for an LF, which could hold an event back.
func (e *EventReader) readLine() error {
	for {
		if _, err := e.in.Peek(1); err != nil {
			return err
		}
		window, _ := e.in.Peek(e.in.Buffered())
		if e.afterCR {
			e.afterCR = false
			if window[0] == '\n' {
				_, _ = e.in.Discard(1)
				continue
			}
		}
		end := lineEnd(window)
		if len(e.buf)+end > e.limit+lineSlack {
			return ErrTooLarge
		}
		if need := len(e.buf) + end; need > cap(e.buf) {
			// append would grow by quarters, leaving five times the message as garbage.
			e.buf = append(make([]byte, 0, min(max(2*cap(e.buf), need+lineSlack), e.limit+lineSlack)), e.buf...)
		}
		e.buf = append(e.buf, window[:end]...)
		if end < len(window) {
			e.afterCR = window[end] == '\r'
			_, _ = e.in.Discard(end + 1)
			return nil
		}
		_, _ = e.in.Discard(end)
	}
}

// lineEnd returns the index of the first CR or LF, or len(b).
func lineEnd(b []byte) int {
	if i := bytes.IndexByte(b, '\n'); i >= 0 {
		b = b[:i]
	}
	if i := bytes.IndexByte(b, '\r'); i >= 0 {
		return i
	}
	return len(b)
}

// field takes in a line that lies just past the end of buf.
func (e *EventReader) field(line []byte) {
	name, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(name) {
	case "data":
		e.buf = append(append(e.buf, value...), '\n')
	case "event":
		e.foreign, e.endpoint = len(value) > 0 && string(value) != "message", string(value) == "endpoint"
	case "id":
		if len(value) <= maxEventID && bytes.IndexByte(value, 0) < 0 {
			e.id = string(value)
		}
	case "retry":
		if ms, err := strconv.ParseUint(string(value), 10, 32); err == nil {
			e.Retry = time.Duration(ms) * time.Millisecond
		}
	}
}

// WriteEvent writes a JSON message as one event with no id, or a keep-alive
// comment if the message is empty. The event has one data line, which is all
// that simple clients read: in JSON a line break is only ever white space.
func WriteEvent(w io.Writer, message []byte) error {
	if len(message) == 0 {
		_, err := io.WriteString(w, ": keep-alive\n\n")
		return err
	}
	if _, err := io.WriteString(w, "event: message\ndata: "); err != nil {
		return err
	}
	if err := writeAsOneLine(w, message); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n\n")
	return err
}

// writeAsOneLine makes no copy of the message, which a slow client would keep in memory.
func writeAsOneLine(w io.Writer, message []byte) error {
	if lineEnd(message) == len(message) {
		_, err := w.Write(message)
		return err
	}
	out := bufio.NewWriterSize(w, keptBuffer)
	for part := range bytes.FieldsFuncSeq(message, func(c rune) bool { return c == '\n' || c == '\r' }) {
		_, _ = out.Write(part) // Flush reports it.
	}
	return out.Flush()
}
