package stdio

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// message is a line, with the fields that say where it belongs. Judging it is
// the gateway's work, before and after this package.
type message struct {
	line []byte
	// room is what a large line holds of the Memory.
	room *hold

	JSONRPC string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Method  string         `json:"method"`
	Params  struct {
		ProgressToken jsontext.Value `json:"progressToken"`
		RequestID     jsontext.Value `json:"requestId"`
		Meta          struct {
			ProgressToken jsontext.Value `json:"progressToken"`
			Subscription  jsontext.Value `json:"io.modelcontextprotocol/subscriptionId"`
			Version       jsontext.Value `json:"io.modelcontextprotocol/protocolVersion"`
		} `json:"_meta"`
	} `json:"params"`
	Error *failure `json:"error"`
}

type failure struct {
	Code int `json:"code"`
}

// lenient lets a faulty answer find its request, which then fails at once
// instead of at its deadline.
func lenient() json.Options {
	return json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsonv1.ReportErrorsWithLegacySemantics(true))
}

// readMessage takes a line over, and says whether it is a JSON-RPC message. In JSON
// a raw carriage return can only be white space, and in an event it would end the line.
func readMessage(line []byte) (*message, bool) {
	m := &message{line: bytes.TrimRight(bytes.TrimPrefix(line, []byte("\ufeff")), "\r\n")}
	if bytes.IndexByte(m.line, '\r') >= 0 {
		m.line = slices.DeleteFunc(m.line, func(b byte) bool { return b == '\r' })
	}
	_ = json.Unmarshal(m.line, m, lenient()) // A field of another type is left empty.
	return m, m.ID != nil || m.Method != ""
}

// oneLine removes the white space between tokens, where a message nested on a
// line of its own would run unjudged. It also escapes the characters that some
// line readers take for a line's end. No value changes.
func oneLine(body []byte) ([]byte, error) {
	line := jsontext.Value(body)
	if err := line.Compact(jsontext.AllowDuplicateNames(false), jsontext.AllowInvalidUTF8(false)); err != nil {
		return nil, err
	}
	for _, r := range "\u0085\u2028\u2029" {
		if bytes.ContainsRune(line, r) {
			line = bytes.ReplaceAll(line, []byte(string(r)), fmt.Appendf(nil, `\u%04x`, r))
		}
	}
	return line, nil
}

// replace puts another value at path, if line has one there. Every other byte
// stays. Like append, it may change line.
func replace(line []byte, value jsontext.Value, path ...string) []byte {
	old, end := valueAt(line, path...)
	if old == nil {
		return line
	}
	return slices.Replace(line, end-len(old), end, value...)
}

// valueAt returns the value at path and where it ends, or nil. It reads no further.
func valueAt(line []byte, path ...string) (value jsontext.Value, end int) {
	d := jsontext.NewDecoder(bytes.NewBuffer(line), lenient())
	for _, name := range path {
		if !enter(d, name) {
			return nil, 0
		}
	}
	value, err := d.ReadValue()
	if err != nil {
		return nil, 0
	}
	return value, int(d.InputOffset())
}

// brokenAnswerID returns the id of a line that begins as an answer and then stops
// being JSON, or zero. Its request would otherwise wait until its deadline.
func brokenAnswerID(line []byte) int64 {
	has := func(name string) bool { return enter(jsontext.NewDecoder(bytes.NewBuffer(line), lenient()), name) }
	if !has("jsonrpc") || !has("result") && !has("error") {
		return 0
	}
	id, _ := valueAt(line, "id")
	return ownID(id)
}

// enter moves from before an object to before the value of one of its members.
func enter(d *jsontext.Decoder, name string) bool {
	if open, err := d.ReadToken(); err != nil || open.Kind() != '{' {
		return false
	}
	for d.PeekKind() == '"' {
		if key, err := d.ReadToken(); err != nil || key.String() == name {
			return err == nil
		}
		if d.SkipValue() != nil {
			return false
		}
	}
	return false
}

// ownID reads back an id that was made here, however it is now written. Zero,
// which is never made, stands for any other.
func ownID(token jsontext.Value) int64 {
	f, err := strconv.ParseFloat(string(bytes.Trim(token, `"`)), 64)
	if id := int64(f); err == nil && float64(id) == f {
		return id
	}
	return 0
}

func errorLine(id jsontext.Value, code int, text string) []byte {
	return mcp.ErrorMessage(id, code, text, mcp.Details{})
}
