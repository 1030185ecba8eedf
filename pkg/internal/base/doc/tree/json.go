package tree

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// ParseJSON reads one strict JSON value, such as a stored policy. Its nodes have no
// positions. What people write is read by package jsonc, which the gateway does not link.
func ParseJSON(data []byte) (*Node, error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(data))
	n, err := decode(dec)
	if err != nil {
		return nil, err
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("text follows the JSON value")
	}
	return n, nil
}

func decode(dec *jsontext.Decoder) (*Node, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		return decodeObject(dec)
	case '[':
		return decodeArray(dec)
	case '"':
		return &Node{Kind: String, Text: token.String()}, nil
	case '0':
		return &Node{Kind: Number, Text: token.String()}, nil
	case 't', 'f':
		return &Node{Kind: Bool, Text: token.String()}, nil
	default:
		return &Node{}, nil
	}
}

func decodeObject(dec *jsontext.Decoder) (*Node, error) {
	n := &Node{Kind: Object}
	for dec.PeekKind() != '}' {
		key, err := decode(dec)
		if err != nil {
			return nil, err
		}
		value, err := decode(dec)
		if err != nil {
			return nil, err
		}
		n.Add(key.Text, value)
	}
	_, err := dec.ReadToken()
	return n, err
}

func decodeArray(dec *jsontext.Decoder) (*Node, error) {
	n := &Node{Kind: Array}
	for dec.PeekKind() != ']' {
		item, err := decode(dec)
		if err != nil {
			return nil, err
		}
		n.Items = append(n.Items, item)
	}
	_, err := dec.ReadToken()
	return n, err
}

// JSON returns the value without white space, its members in their present order.
func (n *Node) JSON() []byte { return n.appendJSON(nil) }

func (n *Node) appendJSON(b []byte) []byte {
	switch n.Kind {
	case Null:
		return append(b, "null"...)
	case String:
		return AppendString(b, n.Text)
	case Array:
		b = append(b, '[')
		for _, item := range n.Items {
			b = item.appendJSON(Comma(b))
		}
		return append(b, ']')
	case Object:
		b = append(b, '{')
		for _, m := range n.Members {
			b = m.Value.appendJSON(append(AppendString(Comma(b), m.Key), ':'))
		}
		return append(b, '}')
	default:
		return append(b, n.Text...)
	}
}

// Comma readies unfinished JSON for the next element or member.
func Comma(b []byte) []byte {
	if last := b[len(b)-1]; last == '[' || last == '{' {
		return b
	}
	return append(b, ',')
}

// AppendString appends s as a JSON string. Invalid UTF-8 becomes U+FFFD.
func AppendString(b []byte, s string) []byte {
	b, _ = jsontext.AppendQuote(b, s)
	return b
}
