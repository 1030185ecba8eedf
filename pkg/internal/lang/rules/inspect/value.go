package inspect

// Find is one thing that was found in a JSON value.
type Find struct {
	// Name is its detector's or pattern's, and Kind says for a person which format it has, if there are several.
	Name, Kind string
	// Token is the offset in the value of its string, key or number, and Start its own offset in that text.
	Token, Start int
}

// Value passes yield each find in a JSON value, which stands under the key label.
func (s *Search) Value(data, label []byte, yield func(Find)) error {
	w := walker{Search: s, data: data}
	w.visit = func(t token, label []byte, _ *shape) {
		_, finds := s.inToken(t, label)
		for _, f := range finds {
			yield(Find{f.name, f.kind, t.offset, f.start})
		}
	}
	return w.walk(nil, label)
}

// Text returns a text with its finds redacted.
func (s *Search) Text(text string) string {
	finds := s.inText([]byte(text), nil)
	if len(finds) == 0 {
		return text
	}
	return string(edited([]byte(text), markers(nil, covered(finds))))
}
