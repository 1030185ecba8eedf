package detect

import (
	"bytes"
	"unicode/utf8"
)

// email reads the address whose @ is at i. Neither side is read past another @.
func (s *scan) email(i int) {
	if b := s.at(i + 1); !isAlnum(b) && b < utf8.RuneSelf {
		return
	}
	end, ok := s.domainEnd(i + 1)
	if !ok || s.isVersion(i+1) || s.at(end) == '(' {
		return
	}
	if start := s.localStart(i); start < i && !s.isLogin(start, i, end) && !s.isSSHName(start, i, end) {
		s.report(Email, "", start, end)
	}
}

// localStart returns the start of the name before the @ at i, or i.
func (s *scan) localStart(i int) int {
	const longestName = 64
	start := i
	for j := i; j > 0; {
		b := s.text[j-1]
		switch {
		case isWord(b):
			if s.endsLocalEscape(j) {
				return start
			}
			j--
			start = j
		case b == '.' && j < i && s.text[j] != '.', b == '+', b == '-', b == '%', b == '\'' && j < i:
			j-- // These are part of a name, but do not start one.
		case b >= utf8.RuneSelf && i-j < longestName:
			r, size := utf8.DecodeLastRune(s.text[:j])
			if !isWideLetter(r) {
				return start
			}
			j -= size
			start = j
		default:
			return start
		}
	}
	return start
}

// endsLocalEscape reports whether i is just after the like of \n, \u003c or a terminal's colour.
func (s *scan) endsLocalEscape(i int) bool {
	return s.at(i-6) == '\\' && s.at(i-5) == 'u' && isDigit(s.at(i-4)) || !isHex(s.at(i-1)) && s.endsEscape(i)
}

// isWideLetter is true beyond ASCII but for the blocks of punctuation, symbols and emoji.
// It is several times as fast as unicode.IsLetter, and takes in the marks that letters need.
func isWideLetter(r rune) bool {
	return r >= 0xc0 && r < 0x2000 && r != '×' && r != '،' && r != '।' ||
		r >= 0x3040 && r < 0xd800 || r == '々' || r >= 0x20000 && r < 0x40000
}

// domainEnd returns the end of the domain at i: two labels or more, of which the last can be a top-level one.
func (s *scan) domainEnd(i int) (end int, ok bool) {
	var top []byte
	for labels := 1; ; labels++ {
		next, letters := s.labelEnd(i)
		if next == i {
			break
		}
		if labels > 1 && letters-i >= 2 && !s.joinsWord(letters, 1) {
			top, end = s.text[i:letters], letters
		}
		if labels > 1 && s.has(i, "xn--") {
			top, end = s.text[i:next], next
		}
		if i = next + 1; s.at(next) != '.' {
			break
		}
	}
	return end, top != nil && !isFileEnding(top)
}

// labelEnd returns the end of the label at i, and that of the letters with which it begins. Those end too
// where ASCII gives way to a script without spaces, since a sentence may go on there.
func (s *scan) labelEnd(i int) (end, letters int) {
	end = i
	for isLetter(s.at(end)) {
		end++
	}
	for letters = -1; end < len(s.text); {
		b, size := s.text[end], 1
		stillLetters := isLetter(b)
		if b >= utf8.RuneSelf {
			var r rune
			if r, size = utf8.DecodeRune(s.text[end:]); !isWideLetter(r) {
				break
			}
			stillLetters = r < 0xe00 || !isLetter(s.text[end-1])
		} else if !isAlnum(b) && b != '-' {
			break
		}
		if !stillLetters && letters < 0 {
			letters = end
		}
		end += size
	}
	if letters < 0 {
		return end, end
	}
	return end, letters
}

// isFileEnding knows the endings of files and systemd units that follow an @ and are no top-level domains.
func isFileEnding(label []byte) bool {
	var room [12]byte
	switch string(appendLower(room[:0], label)) {
	case "png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "ico", "pdf", "js", "mjs", "cjs", "jsx", "ts", "tsx", "css", "scss",
		"html", "json", "yaml", "yml", "toml", "xml", "txt", "log", "go", "rb", "tgz", "gz", "tar", "patch", "lock", "conf", "exe", "dll",
		"service", "socket", "timer", "slice", "mount", "scope":
		return true
	}
	return false
}

// isVersion reports whether the like of 1.2 or v1.2 is at i.
func (s *scan) isVersion(i int) bool {
	if s.at(i) == 'v' {
		i++
	}
	end := s.digits(i, 8)
	return end > i && s.at(end) == '.' && (isDigit(s.at(end+1)) || s.has(end, ".x."))
}

// isLogin reports whether an address is a user at a host, in a URL or a remote of git or scp.
func (s *scan) isLogin(start, at, end int) bool {
	if string(s.text[start:at]) == "git" || s.has(end, ":/") || s.has(end, ":~") {
		return true
	}
	if s.at(end) == ':' && isWord(s.at(end+1)) && s.isPath(end+1) {
		return true
	}
	const longestUserinfo = 256
	for i := start - 1; i > max(start-longestUserinfo, 1); i-- {
		switch b := s.text[i]; b {
		case '/':
			return s.has(i-2, "://") && !bytes.ContainsRune(s.text[i:start], '=')
		case '@', '"', '<', ',', '|', '\\', ' ', '\t', '\n', '(':
			return false
		}
	}
	return false
}

// isSSHName knows the names of SSH's algorithms and extensions, such as aes256-gcm@openssh.com.
func (s *scan) isSSHName(start, at, end int) bool {
	domain := s.text[at+1 : end]
	return (string(domain) == "openssh.com" || string(domain) == "libssh.org") && bytes.IndexByte(s.text[start:at], '-') >= 0
}

// isPath reports whether the word at i goes on with a slash or .git.
func (s *scan) isPath(i int) bool {
	end := s.run(i, s.url, 64)
	return s.at(end) == '/' || s.has(end, ".git")
}
