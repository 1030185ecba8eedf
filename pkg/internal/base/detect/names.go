package detect

import (
	"bytes"
	"unicode/utf8"
)

// Reach is how many bytes before a value, or before its list, are read for its name.
const Reach = 128

// nameLength is how many letters of a name are kept, from its end.
const nameLength = 32

// name is the end of the words before a value: their letters alone, in lower case.
type name struct {
	letters [nameLength]byte
	// starts has a bit for each of the letters that starts a word.
	starts uint32
	first  int
	// apart is set if a comma, a number or a line's end stands between the words and the value.
	// Such words may be something else's name, so they can make a find but never excuse one.
	apart bool
}

// isBehind reports whether the words before the value at i fit, or those before the list that it is in.
func (s *scan) isBehind(i int, fits func(name) bool) bool {
	if fits(s.nameBefore(i)) {
		return true
	}
	list, _, ok := s.listOf(i)
	return ok && fits(s.nameBefore(list))
}

// ownName returns the name that is surely that of the number at i, which may be empty.
func (s *scan) ownName(i int) name {
	if list, previous, ok := s.listOf(i); ok && isDigit(previous) {
		i = list
	}
	if n := s.nameBefore(i); !n.apart {
		return n
	}
	return name{first: nameLength}
}

// before returns the Reach bytes before i. The label stands before the text, at the places below 0.
func (s *scan) before(i int, room *[Reach]byte) []byte {
	switch {
	case i <= 0:
		return last(s.label[:len(s.label)+i], Reach)
	case i >= Reach || len(s.label) == 0:
		return last(s.text[:i], Reach)
	}
	return append(append(room[:0], last(s.label, Reach-i)...), s.text[:i]...)
}

func last(text []byte, n int) []byte { return text[max(0, len(text)-n):] }

// listOf returns the place of the bracket that opens a list, if the value at i is a later element of one,
// and the last byte of the element before. No byte of the text is searched twice.
func (s *scan) listOf(i int) (list int, previous byte, ok bool) {
	var room [Reach]byte
	before, ok := bytes.CutSuffix(trimQuotes(s.before(i, &room)), []byte(","))
	if before = trimQuotes(before); !ok || len(before) == 0 {
		return 0, 0, false
	}
	for j := i - 1; j >= s.bracketSought-len(s.label); j-- {
		b := s.at(j)
		if j < 0 {
			b = s.label[len(s.label)+j]
		}
		if b == '[' && s.at(j-1) != escape || b == ']' || b == '{' || b == '}' {
			s.list, s.inList = j, b == '['
			break
		}
	}
	s.bracketSought = len(s.label) + i
	return s.list, before[len(before)-1], s.inList
}

// trimQuotes drops the quotes, escaped or not, and the white space that end a text.
func trimQuotes(text []byte) []byte {
	for ; len(text) > 0; text = text[:len(text)-1] {
		if b := text[len(text)-1]; b > ' ' && b != '"' && b != '\'' && b != '\\' {
			break
		}
	}
	return text
}

// nameBefore returns the nearest words before i, as far back as a comma, a number or a line's end.
// It reads on past words that name nothing, such as "value", and past a terminal's colours.
func (s *scan) nameBefore(i int) name {
	const mostDigits = 4
	var room [Reach]byte
	before, n, digits := scan{text: s.before(i, &room)}, name{first: nameLength}, 0
	for j := len(before.text) - 1; j >= 0 && n.first > 0 && digits <= mostDigits; j-- {
		switch b := before.text[j]; {
		case (b == 'm' || b == 'K') && before.endsColour(j+1):
			j = bytes.LastIndexByte(before.text[:j], escape)
		case isLetter(b):
			n.prepend(&before, j)
		case endsName(b):
			if n.trimFillers(); n.first < nameLength {
				return n
			}
			if isDigit(b) {
				digits++
			}
			opens := b == '\n' && before.opensBlock(j)
			flush := j+1 == len(before.text) || isDigit(before.text[j+1])
			if b == '\n' && flush && !opens { // The line above may be a table's headings.
				return n
			}
			n.apart = n.apart || !opens || flush || isLetter(before.text[j+1])
		}
	}
	n.trimFillers()
	return n
}

// endsName is true of what parts one name from another, and of other scripts, whose words may be a nearer name.
func endsName(b byte) bool {
	return b == ',' || b == ';' || b == '\n' || isDigit(b) || b >= utf8.RuneSelf
}

// opensBlock reports whether the line that ends at i leaves its value to the next.
func (s *scan) opensBlock(i int) bool {
	if s.at(i-1) == '\r' {
		i--
	}
	return s.at(i-1) == ':' || s.at(i-1) == '[' || s.at(i-1) == '{'
}

// prepend puts the letter at i before the others.
func (n *name) prepend(s *scan, i int) {
	b, previous := s.text[i], s.at(i-1)
	n.first--
	n.letters[n.first] = lower(b)
	if !isLetter(previous) || isUpper(b) && (isLower(previous) || isLower(s.at(i+1))) || s.endsEscape(i) {
		n.starts |= 1 << n.first
	}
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

// trimFillers makes "card number is", "card_no" and "card": {"value" into "card".
func (n *name) trimFillers() {
	if n.first < nameLength {
		n.trim("is", "values", "value", "string", "str")
		n.trim("numbers", "number", "num", "no", "nr")
	}
}

func (n *name) contains(words ...string) bool { return containsAny(n.letters[n.first:], words) }

func containsAny(text []byte, words []string) bool {
	for _, word := range words {
		if bytes.Contains(text, []byte(word)) {
			return true
		}
	}
	return false
}
