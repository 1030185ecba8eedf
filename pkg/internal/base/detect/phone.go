package detect

import "bytes"

// longestPhone is E.164's limit on the digits of a number.
const longestPhone = 15

// phone reads the number whose + is at i.
func (s *scan) phone(i int) {
	if !s.startsPhone(i) {
		return
	}
	end, ok := s.phoneEnd(i + 1)
	if !ok || s.isDate(i+1) || s.marksAddedLine(i) {
		return
	}
	if s.looksLikeAmount(i, end) && !s.isBehind(i, namesPhone) {
		return
	}
	if s.at(i-1) == '(' && bytes.Count(s.text[i:end], []byte(")")) > bytes.Count(s.text[i:end], []byte("(")) {
		i-- // As in (+44) 20….
	}
	s.report(Phone, "", i, end)
}

func namesPhone(n name) bool { return n.contains("phone", "fax") || n.endsWithWord("tel", "mobile") }

// startsPhone is false for a plus that follows an operand, a version or a time.
func (s *scan) startsPhone(i int) bool {
	switch s.at(i - 1) {
	case ')', ']':
		return false
	case '_':
		return !s.joinsWord(i-1, -1)
	case '+':
		return i == 1 || s.at(i-2) == '\n' // The first is a diff's mark.
	}
	return s.startsWord(i)
}

// phoneEnd returns the end of the most groups of digits at i that make a number of some country.
func (s *scan) phoneEnd(i int) (end int, ok bool) {
	var room [longestPhone]byte
	number := room[:0]
	for singles := 0; singles < 4; {
		next := s.digits(i, longestPhone+1)
		if next == i || len(number)+next-i > longestPhone {
			break
		}
		if next == i+1 {
			singles++
		}
		number = append(number, s.text[i:next]...)
		if s.endsPhone(next) && s.national.fits(number) {
			end, ok = next, true
		}
		i = s.phoneGap(next)
	}
	return end, ok
}

// phoneGap returns the end of what may stand at i between two groups.
func (s *scan) phoneGap(i int) int {
	if s.at(i) == ')' {
		i++
	}
	switch {
	case s.has(i, " - "), s.has(i, " / "), s.has(i, "\u2011"), s.has(i, "\u2013"):
		i += 3
	case s.at(i) == '.', s.at(i) == '/':
		i++
	default:
		i += s.separator(i)
	}
	if s.has(i, "(0)") { // The prefix for calls within the country.
		return i + 3 + s.space(i+3)
	}
	if s.at(i) == '(' {
		i++
	}
	return i
}

func (s *scan) endsPhone(i int) bool {
	switch s.at(i) {
	case '.', '-', ':', '*', '+':
		return !isDigit(s.at(i + 1))
	case 'x': // An extension.
		return isDigit(s.at(i + 1))
	default:
		return !s.joinsWord(i, 1)
	}
}

// isDate reports whether the like of 2024-01-31 is at i.
func (s *scan) isDate(i int) bool {
	mark := s.at(i + 4)
	return s.digits(i, 5) == i+4 && s.digits(i+5, 3) == i+7 && s.at(i+7) == mark && s.digits(i+8, 3) == i+10 && mark != ' '
}

// looksLikeAmount reports whether a number is a decimal, or is bare digits in a sum.
func (s *scan) looksLikeAmount(start, end int) bool {
	number := s.text[start+1 : end]
	if points := bytes.Count(number, []byte(".")); points > 0 {
		return points == 1 || bytes.Count(number, []byte(" ")) > 1
	}
	if s.digits(start+1, longestPhone) < end {
		return false
	}
	return s.isFactor(start, end) || s.at(start-1) == '/' && s.at(end) == '/' || s.has(end, " * ") || s.has(end, " + ")
}

// marksAddedLine reports whether the plus at i starts a line of a diff: one after a hunk's heading or a removed number.
func (s *scan) marksAddedLine(i int) bool {
	if s.at(i-1) != '\n' {
		return false
	}
	if !s.inDiff {
		unread := s.text[s.hunkSought:i]
		s.inDiff = bytes.Contains(unread, []byte("@@ -")) || bytes.Contains(unread, []byte("\n+++ "))
		s.hunkSought = i
	}
	const longestLine = 80
	before := s.text[max(0, i-longestLine) : i-1]
	line := i - 1 - len(before) + bytes.LastIndexByte(before, '\n') + 1
	return s.inDiff || s.at(line) == '-' && isDigit(s.at(line+1))
}
