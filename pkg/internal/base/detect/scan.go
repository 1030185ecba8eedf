package detect

import "sync"

// tables is all that is worked out once, at the first scan.
type tables struct {
	cues    cueTable
	anchors anchorTable
	// named are the formats that count only behind a name.
	named    []namedShape
	national nationalLengths
	ibans    ibanLayouts

	base64, url, hex *byteSet
}

var loadTables = sync.OnceValue(func() *tables {
	t, formats := new(tables), Formats()
	t.base64, t.url, t.hex = setOf(base64Alphabet), setOf(urlAlphabet), setOf(hexAlphabet)
	t.cues.fill()
	t.anchors.fill(formats)
	t.named = namedShapes(formats)
	t.national.fill()
	t.ibans.fill()
	return t
})

// scan is the state of one call of Scan. It stays on the stack, so its methods are
// called directly and never through function values.
type scan struct {
	*tables
	set         Set
	text, label []byte
	yield       func(Find) bool
	stopped     bool
	// ends has, for each detector, the end of its last find in this pass.
	ends [HiddenText + 1]int
	// placeholderEnd is the end of the last token that was only a placeholder.
	placeholderEnd int
	// jwtFrom is the end of the last run that was read as a JWT's header.
	jwtFrom int
	// groupEnd is the end of the last group of four digits, and groups how many came before it in its row.
	groupEnd, groups int
	// ibanRead is how far the last IBAN was read, and ibanTries how many were tried that start within one another.
	ibanRead, ibanTries int
	// hunkSought is how far the text was searched for a diff's hunk, and inDiff whether there was one.
	hunkSought int
	inDiff     bool
	// bracketSought is how much of the label and the text was searched for brackets. list is the place
	// of the last one, and inList whether it opens a list.
	bracketSought, list int
	inList              bool
	// reordered is set once a bidirectional control was a find.
	reordered bool
}

// report yields what no earlier find of this detector covers of text[start:end].
func (s *scan) report(d Detector, kind string, start, end int) {
	start = max(start, s.ends[d])
	if s.stopped || start >= end {
		return
	}
	s.ends[d] = end
	s.stopped = !s.yield(Find{Start: start, End: end, Detector: d, Kind: kind})
}

// at returns the byte at i, or 0 outside the text.
func (s *scan) at(i int) byte {
	if uint(i) < uint(len(s.text)) {
		return s.text[i]
	}
	return 0
}

// has reports whether literal stands at i.
func (s *scan) has(i int, literal string) bool {
	return i >= 0 && i+len(literal) <= len(s.text) && string(s.text[i:i+len(literal)]) == literal
}

// run returns the end of the bytes of set that start at i, reading at most limit of them.
func (s *scan) run(i int, set *byteSet, limit int) int {
	if i >= len(s.text) {
		return i
	}
	rest := s.text[i:]
	rest = rest[:min(limit, len(rest))]
	for n, b := range rest {
		if !set[b] {
			return i + n
		}
	}
	return i + len(rest)
}

// digits returns the end of the digits that start at i, reading at most limit of them.
func (s *scan) digits(i, limit int) int {
	for end := i + limit; i < end && isDigit(s.at(i)); {
		i++
	}
	return i
}

// startsWord reports whether no letter or digit stands before i, but for one that ends an escape.
func (s *scan) startsWord(i int) bool { return !isAlnum(s.at(i-1)) || s.endsEscape(i) }

// endsEscape reports whether i is just after the like of \n, %20 or a terminal's colour.
func (s *scan) endsEscape(i int) bool {
	switch last := s.at(i - 1); last {
	case 'n', 'r', 't':
		return s.at(i-2) == '\\'
	case 'm', 'K':
		return s.endsColour(i)
	default:
		return s.at(i-3) == '%' && isHex(s.at(i-2)) && isHex(last)
	}
}

// endsColour reports whether i is just after a terminal's colour, or its order to clear the line.
func (s *scan) endsColour(i int) bool {
	if s.at(i-1) != 'm' && s.at(i-1) != 'K' {
		return false
	}
	j := i - 2
	for j > i-16 && (isDigit(s.at(j)) || s.at(j) == ';') {
		j--
	}
	return s.at(j) == '[' && s.at(j-1) == escape
}

// joinsWord reports whether a letter or digit stands at i, or beyond the underscores there in the
// direction of step. Underscores that lead to none are Markdown's emphasis.
func (s *scan) joinsWord(i, step int) bool {
	for n := 0; n < 3 && s.at(i) == '_'; n++ {
		i += step
	}
	return isWord(s.at(i))
}

// isFactor reports whether a star before text[start:end] multiplies it, and is not Markdown's emphasis.
func (s *scan) isFactor(start, end int) bool {
	return s.at(start-1) == '*' && s.at(end) != '*' && (isAlnum(s.at(start-2)) || s.at(start-2) == ')')
}
