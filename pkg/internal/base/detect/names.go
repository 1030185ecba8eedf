package detect

import "bytes"

// nameLength is how many letters of a name are kept, from its end.
const nameLength = 24

// name is the end of the words before a value: their letters alone, in lower case.
type name struct {
	letters [nameLength]byte
	// starts has a bit for each of the letters that starts a word.
	starts uint32
	first  int
}

// nameBefore returns what names the value at i: the words just before it on its line, or the label
// if there are none and the value opens the text.
func (s *scan) nameBefore(i int) name {
	const longestGap = 24
	end := i
	for end > 0 && !isLetter(s.text[end-1]) {
		if b := s.text[end-1]; i-end == longestGap || b == '\n' || b == ',' || b == ';' || isDigit(b) {
			return name{first: nameLength}
		}
		end--
	}
	if end == 0 {
		return nameEnding(s.label)
	}
	return nameEnding(s.text[:end])
}

func nameEnding(text []byte) name {
	n := name{first: nameLength}
	for i := len(text) - 1; i >= max(0, len(text)-2*nameLength) && n.first > 0; i-- {
		b := text[i]
		if !isLetter(b) {
			continue
		}
		n.first--
		n.letters[n.first] = lower(b)
		if i == 0 || !isLetter(text[i-1]) || isUpper(b) && isLower(text[i-1]) {
			n.starts |= 1 << n.first
		}
	}
	return n
}

func (n *name) endsWith(ending string) bool {
	at := nameLength - len(ending)
	return at >= n.first && string(n.letters[at:]) == ending
}

// endsWithWord is endsWith for any of some words, each of which must start where a word does.
func (n *name) endsWithWord(words ...string) bool {
	for _, word := range words {
		if n.endsWith(word) && n.starts&(1<<(nameLength-len(word))) != 0 {
			return true
		}
	}
	return false
}

// trim drops the last word if it is one of these.
func (n *name) trim(words ...string) {
	for _, word := range words {
		if n.endsWith(word) {
			copy(n.letters[len(word):], n.letters[:])
			n.first, n.starts = n.first+len(word), n.starts<<len(word)
			return
		}
	}
}

// trimNumber makes "card number is" and "card_no" into "card".
func (n *name) trimNumber() {
	n.trim("is")
	n.trim("numbers", "number", "num", "no", "nr")
}

func (n *name) contains(word string) bool { return bytes.Contains(n.letters[n.first:], []byte(word)) }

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

// namedSecret reads the run of base64 at i as the value of the name before it.
func (s *scan) namedSecret(i int) {
	const shortest = 32
	if i < s.ends[Secret] || s.run(i, s.base64, shortest) < i+shortest {
		return
	}
	n := s.nameBefore(i)
	n.trim("value", "is") // As in a list of names and values, or in a sentence.
	for k := range s.named {
		shape := &s.named[k]
		for _, ending := range shape.names {
			if !n.endsWith(ending) {
				continue
			}
			if end, ok := s.matchForward(shape.parts, i); ok {
				s.report(Secret, shape.kind, i, end)
				return
			}
		}
	}
}
