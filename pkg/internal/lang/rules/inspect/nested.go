package inspect

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json/jsontext"
)

const space = " \t\r\n"

func isBlank(text []byte) bool { return len(bytes.TrimLeft(text, space)) == 0 }

// nextJSON returns the first JSON in a text, from a place on, that one of the covered finds lies in or
// runs into. What only looks like JSON inside a longer find, such as a password, is none. If there is
// none, both results are the text's end.
func (s *Search) nextJSON(text []byte, from int, finds []find) (start, end int) {
	for end = from; len(finds) > 0; {
		if start, end = s.nextValue(text, end, finds[len(finds)-1].end); start == end {
			break
		}
		for len(finds) > 0 && finds[0].end <= start {
			finds = finds[1:]
		}
		if len(finds) == 0 || finds[0].start >= end {
			continue
		}
		if f := finds[0]; f.start > start || f.end < end || isBlank(text[f.start:start]) && isBlank(text[end:f.end]) {
			return start, end
		}
	}
	return len(text), len(text)
}

// nextValue returns the first object or list that starts between from and limit, or a string that
// starts the text. It is empty if there is none.
func (s *Search) nextValue(text []byte, from, limit int) (start, end int) {
	for start = from; start < limit && s.Meter.Spend(1, priceBracket); {
		if start > 0 || text[0] != '"' {
			i := bytes.IndexAny(text[start:limit], "{[")
			if i < 0 {
				break
			}
			if start += i; !mayHoldTokens(text[start:]) {
				start++
				continue
			}
		}
		reset(&s.decoder, text[start:])
		value, err := s.decoder.ReadValue()
		if s.Meter.Spend(2, priceToken); err == nil {
			return start, start + len(value)
		}
		// Going on from the fault keeps the work linear.
		fault, located := errors.AsType[*jsontext.SyntacticError](err)
		if !located || !s.Meter.Spend(1, priceFind) {
			break
		}
		start += max(int(fault.ByteOffset), 1)
	}
	return limit, limit
}

// mayHoldTokens spares the decoder most brackets of prose and code.
func mayHoldTokens(text []byte) bool {
	rest := bytes.TrimLeft(text[1:], space)
	if len(rest) == 0 || text[0] == '{' {
		return len(rest) > 0 && rest[0] == '"'
	}
	word := rest[:min(len(rest), len("true"))]
	return bytes.ContainsAny(rest[:1], `"{[-0123456789`) || string(word) == "true" || string(word) == "fals" || string(word) == "null"
}
