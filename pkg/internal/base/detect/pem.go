package detect

import "bytes"

const (
	// headerRoom is how far a key's body may be from its BEGIN line, and lineRoom one line of it from the next.
	headerRoom = 512
	lineRoom   = 200
	// shortLine is the least that counts as a line of a key just after another. fullLine is the
	// least that does so after words, such as headers or the prefix that a log gives each line.
	shortLine = 20
	fullLine  = 56
)

// privateKey reads the PEM block whose BEGIN is at i.
func (s *scan) privateKey(d Detector, i int) {
	if i < s.ends[d] || !s.has(i, "BEGIN ") {
		return
	}
	start, ok := s.dashesBefore(i)
	if !ok {
		return
	}
	body, ok := s.keyLabel(i + len("BEGIN "))
	if !ok {
		return
	}
	end, ok := s.keyBody(body)
	switch {
	case ok && d == Secret:
		s.report(d, "private key", start, end)
	case ok:
		s.report(d, "", start, end)
	}
}

// dashesBefore returns the start of the dashes before BEGIN or END: five, or SSH2's four and a space.
func (s *scan) dashesBefore(i int) (start int, ok bool) {
	return i - 5, s.has(i-5, "-----") || s.has(i-5, "---- ")
}

// keyLabel returns the end of the label at i and its dashes, if it names a private key.
func (s *scan) keyLabel(i int) (end int, ok bool) {
	const longest = 40
	for end = i; end < i+longest && (isUpper(s.at(end)) || isDigit(s.at(end)) || s.at(end) == ' '); {
		end++
	}
	if !s.has(end, "----") || !bytes.Contains(s.text[i:end], []byte("PRIVATE KEY")) {
		return 0, false
	}
	if end += 4; s.at(end) == '-' {
		end++
	}
	return end, true
}

// keyBody returns the end of the key whose body starts at i: that of its END line, or else of its
// last line of base64. It reads runs of base64 and passes over what is between them, so it
// does not matter how the lines are ended, quoted or prefixed. It stops at the next BEGIN.
func (s *scan) keyBody(i int) (end int, ok bool) {
	limit, afterWords := i+headerRoom, false
	for i < min(limit, len(s.text)) {
		if s.text[i] == '\\' && isLetter(s.at(i+1)) {
			i += 2
			continue
		}
		if !s.base64[s.text[i]] {
			i++
			continue
		}
		next := s.skipPadding(s.run(i, s.base64, unbounded))
		run := s.text[i:next]
		if string(run) == "BEGIN" || string(run) == "END" {
			if _, dashed := s.dashesBefore(i); dashed {
				return s.keyEnd(i, end), ok
			}
		}
		switch {
		case isKeyLine(run, afterWords):
			end, ok, limit, afterWords = next, true, next+lineRoom, false
		case hasLetter(run):
			if ok && !afterWords && s.at(end-1) != '=' && s.endsKeyLine(next) {
				end = next
			}
			afterWords = true
		}
		i = next
	}
	return end, ok
}

// keyEnd returns the end of the line at i if that is a private key's END, and otherwise bodyEnd.
func (s *scan) keyEnd(i, bodyEnd int) int {
	if s.has(i, "END ") {
		if end, ok := s.keyLabel(i + len("END ")); ok {
			return end
		}
	}
	return bodyEnd
}

// endsKeyLine reports whether a short run that ends at i can be the last of a key that was cut off.
func (s *scan) endsKeyLine(i int) bool {
	switch s.at(i) {
	case 0, '\n', '\r', '\\', '"', '\'', '`':
		return true
	}
	return s.at(i-1) == '=' && !isAlnum(s.at(i)) || s.has(i, "...") || s.has(i, "…")
}

func isKeyLine(run []byte, afterWords bool) bool {
	if !afterWords {
		return len(run) >= shortLine && hasLetter(run) && !isPlaceholder(run)
	}
	if len(run) < fullLine {
		return false
	}
	m := mixOf(run[:fullLine])
	return m.upper && m.lower && (m.digit || m.other)
}

func hasLetter(text []byte) bool {
	for _, b := range text {
		if isLetter(b) {
			return true
		}
	}
	return false
}
