package detect

import (
	"bytes"
	"slices"
)

// namedShape is a credential that has a shape only behind its name.
type namedShape struct {
	kind  string
	names []string
	parts []part
}

func namedShapes(formats []Format) []namedShape {
	var named []namedShape
	sets := map[string]*byteSet{}
	for _, f := range formats {
		for _, shape := range f.Shapes {
			if len(f.Names) > 0 {
				named = append(named, namedShape{f.Kind, f.Names, compile(shape, sets)})
			}
		}
	}
	return named
}

// namedSecret reads the run of base64 at i as a credential that needs a name.
func (s *scan) namedSecret(i int) {
	const shortest, longestColour = 32, 4
	if (s.at(i-1) == '-' || s.at(i-1) == '_') && isAlnum(s.at(i-2)) { // As in sha512-….
		return
	}
	if end := s.digits(i, longestColour) + 1; s.endsColour(end) {
		i = end
	}
	if i < s.ends[Secret] || s.run(i, s.base64, shortest) < i+shortest {
		return
	}
	for k := range s.named {
		shape := &s.named[k]
		if end, ok := s.matchForward(shape.parts, i); ok && s.isNamed(shape, i) {
			s.report(Secret, shape.kind, i, end)
			return
		}
	}
}

// isNamed reports whether the value at i, which fits a shape, has one of the shape's names. The less
// else the value could be, the further off the name may stand.
func (s *scan) isNamed(shape *namedShape, i int) bool {
	p := &shape.parts[0]
	if p.Max == unbounded { // It could be an image.
		return s.isBehind(i, func(n name) bool { return n.contains(shape.names...) })
	}
	value := s.text[i : i+p.Min]
	if !bytes.ContainsAny(value, digits+"+") || !slices.ContainsFunc(value, isUpper) || !slices.ContainsFunc(value, isLower) {
		// It could be a path, an identifier or a hash.
		return s.isBehind(i, func(n name) bool { return n.endsWithWord(shape.names...) })
	}
	if s.isMentioned(shape, i) {
		return true
	}
	list, _, ok := s.listOf(i)
	return ok && s.isMentioned(shape, list)
}

// isMentioned reports whether one of a shape's names, or the id that goes with it, is anywhere within reach before i.
func (s *scan) isMentioned(shape *namedShape, i int) bool {
	var room, letters [Reach]byte
	before, n := s.before(i, &room), 0
	for _, b := range before {
		if letters[n] = b | 0x20; isLetter(b) {
			n++
		}
	}
	return containsAny(letters[:n], shape.names) || shape.kind == "AWS secret access key" && hasAWSKeyID(before)
}

func hasAWSKeyID(text []byte) bool {
	const length = 20
	for {
		i := bytes.Index(text, []byte("IA"))
		if i < 0 || i-2+length > len(text) {
			return false
		}
		if i >= 2 && text[i-2] == 'A' && (text[i-1] == 'K' || text[i-1] == 'S') {
			if m := mixOf(text[i-2:][:length]); !m.lower && !m.other {
				return true
			}
		}
		text = text[i+2:]
	}
}
