package mcp

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

// readEvents returns the data of each whole event that has any.
func readEvents(r io.Reader, limit int) (data []string, e *EventReader, err error) {
	for e = NewEventReader(r, limit); ; {
		event, err := e.Next()
		if err != nil {
			return data, e, err
		}
		if len(event.Data) > 0 && !event.Cut {
			data = append(data, string(event.Data))
		}
	}
}

func eventCases() map[string][]string {
	return map[string][]string{
		"data: a\n\ndata:b\n\n":                           {"a", "b"},
		"data: a\r\n\r\ndata: b\r\rdata: c\n\r\n":         {"a", "b", "c"},
		"\uFEFFdata: a\n\n\uFEFFdata: b\n\n":              {"a"},
		"data: a\ndata\ndata:  b\n\n":                     {"a\n\n b"},
		": hi\ndata: a\n: mid\ndata: b:c\n\n":             {"a\nb:c"},
		"id: 1\ndata:\n\nevent: message\ndata: a\n\n":     {"a"},
		"event: ping\n: c\ndata: a\n\ndata: b\n\n":        {"b"},
		"Data: a\nother: b\n\n\n\ndata: c\nretry: x\n\n":  {"c"},
		"data: a\n\ndata: unfinished\n":                   {"a"},
		"data: \u2028\u0085\nevent: x\nevent:\nid: 9\n\n": {"\u2028\u0085"},
	}
}

func TestEventReader(t *testing.T) {
	cases := eventCases()
	long := strings.Repeat("x", 3<<20)
	cases["data: "+long+"\r\n\r\ndata: next\n\n"] = []string{long, "next"}
	for stream, want := range cases {
		got, _, err := readEvents(strings.NewReader(stream), MaxReplyBytes)
		if !errors.Is(err, io.EOF) || !slices.Equal(got, want) {
			t.Errorf("%.60q: got %.60q, %v", stream, got, err)
		}
	}
}

func TestEventIsDeliveredWithoutWaitingForMore(t *testing.T) {
	for _, stream := range []string{"data: a\n\n", "data: a\r\r", ": keep-alive\n"} {
		r := io.MultiReader(strings.NewReader(stream), iotest.ErrReader(errors.New("read too far")))
		if _, err := NewEventReader(r, 100).Next(); err != nil {
			t.Errorf("%q: %v", stream, err)
		}
	}
}

func TestResumptionPointIsTheLastWholeEvent(t *testing.T) {
	_, e, _ := readEvents(strings.NewReader("id: 1\nretry: 250\n\nid: a\x00b\ndata: x\n\nid: 2\ndata: cut"), 100)
	if e.LastID != "1" || e.Retry != 250*time.Millisecond {
		t.Errorf("got id %q, retry %s", e.LastID, e.Retry)
	}
	e.Resume(strings.NewReader("\uFEFFdata: y\n\n"))
	if event, err := e.Next(); err != nil || string(event.Data) != "y" || e.LastID != "1" {
		t.Errorf("after resuming: %q, %v, id %q", event.Data, err, e.LastID)
	}
}

func TestEventLimit(t *testing.T) {
	const limit = 1000
	if got, _, _ := readEvents(strings.NewReader("data: "+strings.Repeat("x", limit)+"\n\n"), limit); len(got) != 1 {
		t.Error("an event of exactly the limit was refused")
	}
	for name, r := range map[string]io.Reader{
		"one byte over": strings.NewReader("data: " + strings.Repeat("x", limit+1) + "\n\n"),
		"endless line":  new(endless),
		"many lines":    strings.NewReader(strings.Repeat("data\n", 2*limit)),
	} {
		if _, _, err := readEvents(r, limit); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestWriteEventUsesOneLine(t *testing.T) {
	var out bytes.Buffer
	if err := WriteEvent(&out, []byte("{\r\n \"a\":\r1\n}\n")); err != nil || out.String() != "event: message\ndata: { \"a\":1}\n\n" {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

// wholeStream is the standard's algorithm over a stream held in memory.
func wholeStream(stream string, lineBreak *regexp.Regexp) (events []string) {
	lines := lineBreak.Split(strings.TrimPrefix(stream, "\uFEFF"), -1)
	var data []string
	var kind string
	for _, line := range lines[:len(lines)-1] {
		name, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		switch {
		case line == "":
			if joined := strings.Join(data, "\n"); joined != "" && (kind == "" || kind == "message") {
				events = append(events, joined)
			}
			data, kind = nil, ""
		case name == "data":
			data = append(data, value)
		case name == "event":
			kind = value
		}
	}
	return events
}

func FuzzEventReader(f *testing.F) {
	for stream := range eventCases() {
		f.Add(stream)
	}
	lineBreak := regexp.MustCompile("\r\n|\r|\n")
	f.Fuzz(func(t *testing.T, stream string) {
		want := wholeStream(stream, lineBreak)
		for _, r := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
			if got, _, err := readEvents(r, len(stream)); !errors.Is(err, io.EOF) || !slices.Equal(got, want) {
				t.Fatalf("got %q, %v; want %q", got, err, want)
			}
		}
	})
}
