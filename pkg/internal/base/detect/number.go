package detect

// number reads the digits at i, which are at least four, as a card or a social security number.
func (s *scan) number(i int) {
	end := s.digits(i, longestCard+1)
	switch n := end - i; {
	case n == 4 && s.set.Has(Card):
		s.groupedCard(i)
	case n == 9 && s.set.Has(USSSN):
		s.bareSSN(i)
	case n >= shortestCard && n <= longestCard && s.set.Has(Card):
		s.bareCard(i, end)
	}
}

// standsAlone reports whether text[start:end] is a whole number, and not a piece of a word,
// a decimal, a version or an id with dashes.
func (s *scan) standsAlone(start, end int) bool {
	switch before := s.at(start - 1); {
	case before == '_' && s.joinsWord(start-1, -1), !s.startsWord(start):
		return false
	case (before == '.' || before == '-') && isDigit(s.at(start-2)), before == '-' && isHex(s.at(start-2)) && isHex(s.at(start-3)):
		return false
	}
	after := s.at(end)
	if after == '.' && isDigit(s.at(end+1)) || after == '-' && isAlnum(s.at(end+1)) {
		return s.digits(end+1, 3) == end+3 && s.at(end+3) == '/' && isDigit(s.at(end+4)) // An expiry.
	}
	return !s.joinsWord(end, 1)
}

// space returns the length of the space at i, which may be a no-break or a thin one, or 0.
func (s *scan) space(i int) int {
	switch b := s.at(i); {
	case b == ' ':
		return 1
	case b == 0xc2 && s.at(i+1) == 0xa0:
		return 2
	case b == 0xe2 && (s.has(i, "\u202f") || s.has(i, "\u2009")):
		return 3
	}
	return 0
}

// separator returns the length of the space or dash at i, or 0.
func (s *scan) separator(i int) int {
	if s.at(i) == '-' {
		return 1
	}
	return s.space(i)
}

// decimal returns the value of some digits.
func decimal(digits []byte) int {
	n := 0
	for _, d := range digits {
		n = n*10 + int(d-'0')
	}
	return n
}
