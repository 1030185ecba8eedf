package detect

// groupedSSN reads three digits at i, and two and four more after dashes or spaces.
func (s *scan) groupedSSN(i int) {
	end, mark := i+len("AAA-GG-SSSS"), s.text[i+3]
	if s.text[i+6] != mark || s.digits(i+7, 5) != end || !s.standsAlone(i, end) {
		return
	}
	if !isIssuable(s.text[i:i+3], s.text[i+4:i+6], s.text[i+7:end]) {
		return
	}
	inRow := s.at(i-1) == ' ' && (isDigit(s.at(i-2)) || s.at(i-2) == ' ') || s.at(end) == ' ' && isDigit(s.at(end+1))
	n := s.ownName(i)
	if (mark == '-' || !inRow) && !namesOrder(n) && !n.endsWithWord("part") || s.isBehind(i, namesSSN) {
		s.report(USSSN, "", i, end)
	}
}

// bareSSN reads nine digits at i, which count only behind a name.
func (s *scan) bareSSN(i int) {
	end := i + 9
	if !s.standsAlone(i, end) || !isIssuable(s.text[i:i+3], s.text[i+3:i+5], s.text[i+5:end]) {
		return
	}
	if s.isBehind(i, namesSSN) {
		s.report(USSSN, "", i, end)
	}
}

func namesSSN(n name) bool { return n.endsWithWord("ssn", "ssns") || n.endsWith("socialsecurity") }

// isIssuable is false for the numbers that are never assigned. There is no check digit.
func isIssuable(area, group, serial []byte) bool {
	a := decimal(area)
	return a != 0 && a != 666 && a < 900 && decimal(group) != 0 && decimal(serial) != 0
}
