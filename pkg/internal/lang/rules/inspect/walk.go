package inspect

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
)

// ErrNotJSON reports data that is not one JSON value.
var ErrNotJSON = errors.New("it is not one JSON value")

var errStopped = errors.New("the meter has stopped")

// token is a string, a key or a number.
type token struct {
	// raw is the token as it is written, at offset in the JSON.
	raw    []byte
	offset int
	// object is the offset of a key's object, plus one. It is 0 for a value.
	object int
}

func (t *token) isString() bool { return t.raw[0] == '"' }

// inside returns the token without its quotes, and the offset of that.
func (t *token) inside() ([]byte, int) {
	if t.isString() {
		return t.raw[1 : len(t.raw)-1], t.offset + 1
	}
	return t.raw, t.offset
}

// text returns the token's text, in memory of its own if it has escapes.
func (t *token) text() []byte {
	text, _ := t.inside()
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	return appendUnescaped(nil, text)
}

// walker passes visit each token of a JSON value that its shape does not exempt, with a label: the JSON
// that leads up to it, which the detectors read as they would in a text. It bears with all that clients do, such as repeated keys.
type walker struct {
	*Search
	data    []byte
	decoder jsontext.Decoder
	visit   func(t token, label []byte, of *shape)
	// joined holds the last label that is not one stretch of data.
	joined []byte
}

// place has what a token's label needs besides the bytes just before it.
type place struct {
	// key, if it is not empty, stands for the data up to keyEnd. It is the outermost key, or one that had escapes.
	key    []byte
	keyEnd int
	// list is the offset of the inside of the token's list, or 0.
	list int
}

// label leaves out the middle of a long list, so that the list's key stays within the detectors' reach.
// It is valid until the next call.
func (w *walker) label(t *token, at *place) []byte {
	const near = detect.Reach / 2
	_, offset := t.inside()
	if at.list == 0 || offset-at.list <= near {
		return w.upTo(offset, at)
	}
	return w.join(w.upTo(at.list, at), w.data[offset-near:offset])
}

func (w *walker) upTo(offset int, at *place) []byte {
	if len(at.key) == 0 || offset-at.keyEnd > detect.Reach {
		return w.data[:offset]
	}
	return w.join(at.key, w.data[at.keyEnd:offset])
}

func (w *walker) join(head, tail []byte) []byte {
	w.joined = append(append(w.joined[:0], head[max(0, len(head)-detect.Reach):]...), tail...)
	return w.joined
}

func reset(decoder *jsontext.Decoder, data []byte) {
	decoder.Reset(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// walk takes the key that the data stands under, if any. It also ends without an error when the meter stops.
func (w *walker) walk(of *shape, key []byte) error {
	reset(&w.decoder, w.data)
	err := w.value(of, &place{key: key})
	if errors.Is(err, errStopped) {
		return nil
	}
	if _, after := w.decoder.ReadToken(); err != nil || !errors.Is(after, io.EOF) {
		return ErrNotJSON
	}
	return nil
}

func (w *walker) value(of *shape, at *place) error {
	switch kind := w.decoder.PeekKind(); {
	case !w.Meter.Spend(1, priceToken):
		return errStopped
	case kind == '{':
		return w.object(of, *at)
	case kind == '[' && of.is(listed):
		_, err := w.decoder.ReadValue()
		return err
	case kind == '[':
		return w.array(of, *at)
	default:
		t, err := w.token()
		if err == nil && (kind == '"' || kind == '0') && !of.exempts(t) {
			w.visit(t, w.label(&t, at), of)
		}
		return err
	}
}

func (w *walker) token() (token, error) {
	raw, err := w.decoder.ReadValue()
	end := int(w.decoder.InputOffset())
	return token{raw: w.data[end-len(raw) : end], offset: end - len(raw)}, err
}

func (w *walker) object(of *shape, at place) error {
	at.list = 0
	object := int(w.decoder.InputOffset()) + 1
	return w.sequence('}', func() error {
		key, err := w.token()
		if err != nil {
			return err
		}
		name := key.text()
		inner, known := of.member(name)
		if key.object = object; !known && w.Meter.Spend(1, priceToken) {
			w.visit(key, w.label(&key, &at), nil)
		}
		if written, offset := key.inside(); len(written) != len(name) {
			return w.value(inner, &place{key: name, keyEnd: offset + len(written)})
		}
		return w.value(inner, &at)
	})
}

// array gives its elements its own shape, since many members hold one thing or a list of them.
func (w *walker) array(of *shape, at place) error {
	start := int(w.decoder.InputOffset())
	at.list = start + bytes.IndexByte(w.data[start:], '[') + 1
	return w.sequence(']', func() error { return w.value(of, &at) })
}

func (w *walker) sequence(end jsontext.Kind, item func() error) error {
	_, err := w.decoder.ReadToken()
	for err == nil && w.decoder.PeekKind() != end {
		err = item()
	}
	if err == nil {
		_, err = w.decoder.ReadToken()
	}
	return err
}

// inToken returns a token's text and its finds, which are valid until the next search.
func (s *Search) inToken(t token, label []byte) (text []byte, finds []find) {
	text, _ = t.inside()
	text = s.unescaped(text, 0)
	return text, s.inText(text, label)
}
