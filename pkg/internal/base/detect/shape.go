package detect

import "slices"

// part is a Part that is ready for matching. A literal has no set.
type part struct {
	Part
	set *byteSet
}

// compile shares sets, which it keeps by their alphabets, among shapes.
func compile(shape Shape, sets map[string]*byteSet) []part {
	parts := make([]part, len(shape))
	for i, p := range shape {
		if p.Alphabet != "" && sets[p.Alphabet] == nil {
			sets[p.Alphabet] = setOf(p.Alphabet)
		}
		parts[i] = part{p, sets[p.Alphabet]}
	}
	return parts
}

// matchForward returns the end of parts that start at i. It never backtracks. A token that runs on
// past a shape of fixed length is none, and so is one whose longest part is a placeholder.
func (s *scan) matchForward(parts []part, i int) (end int, ok bool) {
	var longest []byte
	for n := range parts {
		p := &parts[n]
		if p.set == nil {
			if !s.has(i, p.Literal) {
				return 0, false
			}
			i += len(p.Literal)
			continue
		}
		last := n == len(parts)-1
		// A look at the far end spares most near misses the reading.
		if !p.set[s.at(i+p.Min-1)] || last && p.Min == p.Max && s.runsOn(i+p.Max, p.set) {
			return 0, false
		}
		end := s.run(i, p.set, p.Max)
		if end-i < p.Min {
			return 0, false
		}
		if end-i >= len(longest) {
			longest = s.text[i:end]
		}
		if i = end; p.Alphabet == base64Alphabet {
			i = s.skipPadding(i)
		}
	}
	if last := &parts[len(parts)-1]; last.Max == unbounded {
		for isAlnum(s.at(i)) {
			i++
		}
	}
	if isPlaceholder(longest) {
		s.placeholderEnd = i
		return 0, false
	}
	return i, !isAlnum(s.at(i)) || s.at(i-1) == '='
}

// runsOn reports whether the byte at i is one of set, and does not just close Markdown's emphasis.
func (s *scan) runsOn(i int, set *byteSet) bool {
	return set[s.at(i)] && (s.at(i) != '_' || s.joinsWord(i, 1))
}

// matchBackward returns the start of parts that end at i.
func (s *scan) matchBackward(parts []part, i int) (start int, ok bool) {
	for n := range slices.Backward(parts) {
		p, end := &parts[n], i
		if p.set == nil {
			if i -= len(p.Literal); !s.has(i, p.Literal) {
				return 0, false
			}
			continue
		}
		for end-i < p.Max && p.set[s.at(i-1)] {
			i--
		}
		if end-i < p.Min {
			return 0, false
		}
	}
	return i, true
}

// isPlaceholder reports whether the part of a token that should be random is all x or 0, or is
// words such as your-token-here. A short part may be either by chance, and a long one is not words.
func isPlaceholder(random []byte) bool {
	const shortest, longestWords = 12, 100
	if len(random) < shortest {
		return false
	}
	filler := !slices.ContainsFunc(random, func(b byte) bool { return isAlnum(b) && lower(b) != 'x' && b != '0' })
	if filler || len(random) > longestWords {
		return filler
	}
	m := mixOf(random)
	return m.other && !m.digit && m.upper != m.lower
}
