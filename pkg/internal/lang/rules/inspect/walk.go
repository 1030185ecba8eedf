package inspect

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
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

func (t token) isString() bool { return t.raw[0] == '"' }

// inside returns the token without its quotes, and the offset of that.
func (t token) inside() ([]byte, int) {
	if t.isString() {
		return t.raw[1 : len(t.raw)-1], t.offset + 1
	}
	return t.raw, t.offset
}

// text returns the token's text, in memory of its own if it has escapes.
func (t token) text() []byte {
	text, _ := t.inside()
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	return appendUnescaped(nil, text)
}

// walker passes visit each token of a JSON value that its shape does not exempt, with the key that it
// stands under. It bears with all that clients do, such as repeated keys.
type walker struct {
	*Search
	data    []byte
	decoder jsontext.Decoder
	visit   func(t token, label []byte, of *shape)
}

func reset(decoder *jsontext.Decoder, data []byte) {
	decoder.Reset(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// walk also ends without an error when the meter stops.
func (w *walker) walk(of *shape, label []byte) error {
	reset(&w.decoder, w.data)
	err := w.value(of, label)
	if errors.Is(err, errStopped) {
		return nil
	}
	if _, after := w.decoder.ReadToken(); err != nil || !errors.Is(after, io.EOF) {
		return ErrNotJSON
	}
	return nil
}

func (w *walker) value(of *shape, label []byte) error {
	switch kind := w.decoder.PeekKind(); {
	case !w.Meter.Spend(1, priceToken):
		return errStopped
	case kind == '{':
		return w.object(of)
	case kind == '[' && of.is(listed):
		_, err := w.decoder.ReadValue()
		return err
	case kind == '[':
		return w.array(of, label)
	default:
		t, err := w.token()
		if err == nil && (kind == '"' || kind == '0') && !of.exempts(t) {
			w.visit(t, label, of)
		}
		return err
	}
}

func (w *walker) token() (token, error) {
	raw, err := w.decoder.ReadValue()
	end := int(w.decoder.InputOffset())
	return token{raw: w.data[end-len(raw) : end], offset: end - len(raw)}, err
}

func (w *walker) object(of *shape) error {
	object := int(w.decoder.InputOffset()) + 1
	return w.sequence('}', func() error {
		key, err := w.token()
		if err != nil {
			return err
		}
		name := key.text()
		inner, known := of.member(name)
		if key.object = object; !known && w.Meter.Spend(1, priceToken) {
			w.visit(key, nil, nil)
		}
		return w.value(inner, name)
	})
}

// array gives its elements its own shape and label, since many members hold one thing or a list of them.
func (w *walker) array(of *shape, label []byte) error {
	return w.sequence(']', func() error { return w.value(of, label) })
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
