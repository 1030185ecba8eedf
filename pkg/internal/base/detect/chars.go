package detect

const (
	digits    = "0123456789"
	uppercase = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	lowercase = "abcdefghijklmnopqrstuvwxyz"
	letters   = uppercase + lowercase
	alnum     = letters + digits

	hexAlphabet    = digits + "abcdefABCDEF"
	base64Alphabet = alnum + "+/"
	urlAlphabet    = alnum + "-_"

	escape = 0x1b
	// unbounded is a limit that no text reaches.
	unbounded = 1<<31 - 1
)

// byteSet says which bytes belong to an alphabet.
type byteSet [256]bool

func setOf(alphabet string) *byteSet {
	var set byteSet
	for i := range len(alphabet) {
		set[alphabet[i]] = true
	}
	return &set
}

func isDigit(b byte) bool  { return b-'0' < 10 }
func isUpper(b byte) bool  { return b-'A' < 26 }
func isLower(b byte) bool  { return b-'a' < 26 }
func isLetter(b byte) bool { return isLower(b | 0x20) }
func isAlnum(b byte) bool  { return isLetter(b) || isDigit(b) }
func isWord(b byte) bool   { return isAlnum(b) || b == '_' }
func isHex(b byte) bool    { return isDigit(b) || (b|0x20)-'a' < 6 }

// lower returns a letter in lower case, and any other byte as it is.
func lower(b byte) byte {
	if isUpper(b) {
		return b | 0x20
	}
	return b
}

// appendLower appends as much of text, in lower case, as to has room for.
func appendLower(to, text []byte) []byte {
	for _, b := range text[:min(len(text), cap(to)-len(to))] {
		to = append(to, lower(b))
	}
	return to
}

// mix says which sorts of character a text has.
type mix struct{ upper, lower, digit, other bool }

func mixOf(text []byte) mix {
	var m mix
	for _, b := range text {
		m.upper = m.upper || isUpper(b)
		m.lower = m.lower || isLower(b)
		m.digit = m.digit || isDigit(b)
		m.other = m.other || !isAlnum(b)
	}
	return m
}
