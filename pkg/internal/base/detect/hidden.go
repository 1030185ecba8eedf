package detect

import "unicode/utf8"

// The bidirectional controls.
const (
	leftEmbedding  = 0x202a
	rightEmbedding = 0x202b
	leftOverride   = 0x202d
	rightOverride  = 0x202e
	leftIsolate    = 0x2066
	rightIsolate   = 0x2067
	popIsolate     = 0x2069
)

const (
	firstTag, cancelTag         = 0xe0000, 0xe007f
	firstSelector, lastSelector = 0xe0100, 0xe01ef
	blackFlag                   = "\U0001f3f4"
)

// hidden reads the run of hidden characters and terminal escapes at start. Its kind is that of the first.
func (s *scan) hidden(start int) {
	if start < s.ends[HiddenText] {
		return
	}
	if end := s.flagEnd(start); end > start {
		s.ends[HiddenText] = end
		return
	}
	end, kind := s.hiddenAt(start)
	for last := start; end > last; {
		last = end
		end, _ = s.hiddenAt(end)
	}
	s.report(HiddenText, kind, start, end)
}

// hiddenAt returns the end of the one hidden character or escape at i, or i.
func (s *scan) hiddenAt(i int) (end int, kind string) {
	r, size := utf8.DecodeRune(s.text[i:])
	switch {
	case r == escape, r >= 0x90 && r <= 0x9f:
		return s.escapeEnd(i, r), "terminal escape"
	case r >= firstTag && r <= cancelTag:
		return i + size, "tag characters"
	case r >= firstSelector && r <= lastSelector && s.besideSelector(i, i+size):
		return i + size, "variation selectors"
	case r >= leftEmbedding && r <= rightOverride, r >= leftIsolate && r <= popIsolate:
		if s.reordered = s.reordered || s.reorders(r, i+size); s.reordered {
			return i + size, "bidirectional control"
		}
	}
	return i, ""
}

// besideSelector reports whether another variation selector is next to text[start:end].
// One chooses a glyph, but a row of them can only carry data.
func (s *scan) besideSelector(start, end int) bool {
	isSelector := func(r rune, _ int) bool {
		return r >= firstSelector && r <= lastSelector || r >= 0xfe00 && r <= 0xfe0f
	}
	return isSelector(utf8.DecodeRune(s.text[end:])) || isSelector(utf8.DecodeLastRune(s.text[:start]))
}

// reorders reports whether a control, whose text starts at i, shows letters out of their own order.
// An override does. So does a right-to-left embedding or isolate, unless its first letter is written that way.
func (s *scan) reorders(control rune, i int) bool {
	if control != rightEmbedding && control != rightIsolate {
		return control == leftOverride || control == rightOverride
	}
	const reach = 64
	for limit := min(i+reach, len(s.text)); i < limit; {
		r, size := utf8.DecodeRune(s.text[i:])
		switch {
		case r >= 0x590 && r <= 0x8ff, r >= 0xfb1d && r <= 0xfdff, r >= 0xfe70 && r <= 0xfefc:
			return false
		case r == '\n', r == rightEmbedding, r == rightIsolate, isLetter(s.text[i]):
			return true
		}
		i += size
	}
	return true
}

// flagEnd returns the end of the tags at i if they make the flag of England, Scotland or Wales, or else i.
// Unicode recommends no others, and a row of invented flags could spell anything.
func (s *scan) flagEnd(i int) int {
	if !s.has(i-len(blackFlag), blackFlag) {
		return i
	}
	var code [6]byte
	end := i
	for n := range code {
		r, size := utf8.DecodeRune(s.text[end:])
		if r < firstTag || r > cancelTag {
			return i
		}
		code[n], end = byte(r-firstTag), end+size
	}
	switch string(code[:]) {
	case "gbeng\x7f", "gbsct\x7f", "gbwls\x7f":
		return end
	}
	return i
}
