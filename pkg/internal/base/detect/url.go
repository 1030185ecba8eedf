package detect

import (
	"bytes"
	"slices"
	"strings"
)

// urlPassword reads the URL whose :// is at i. It stops at a slash, so never reads past the next URL.
func (s *scan) urlPassword(i int) {
	if !isAlnum(s.at(i - 1)) {
		return
	}
	colon, at := s.userinfo(i + len("://"))
	if colon < 0 || at <= colon+1 || !s.startsHost(at+1) {
		return
	}
	if password := s.text[colon+1 : at]; !isPort(password) && !isPasswordPlaceholder(password) {
		s.report(Secret, "password in a URL", colon+1, at)
	}
}

// userinfo returns the first colon and the last @ of the authority at i, or -1.
// People leave all sorts of marks unescaped in passwords, so few end it, and most only after what looks like a host.
func (s *scan) userinfo(i int) (colon, at int) {
	colon, at = -1, -1
	for host := false; i < len(s.text); i++ {
		switch b := s.text[i]; b {
		case '/', '"', '`', '\\':
			return colon, at
		case '@':
			at, host = i, false
		case ':', '.':
			if host = colon >= 0 && at > colon; colon < 0 && b == ':' {
				colon = i
			}
		case '?', '#':
			if colon < 0 {
				return colon, at
			}
		case ',', ';', '\'', '[', '<', '>', '=':
			if host || colon < 0 && b != '=' {
				return colon, at
			}
		default:
			if b <= ' ' {
				return colon, at
			}
		}
	}
	return colon, at
}

// startsHost is false for the digest in docker://image:tag@sha256:….
func (s *scan) startsHost(i int) bool {
	b := s.at(i)
	return (isWord(b) || b >= 0x80 || strings.IndexByte("[/${%<(", b) >= 0) && !s.has(i, "sha256:")
}

// isPort reports whether what stands between a colon and an @ is a port and then other text, as in host:80?to=a@b.
func isPort(text []byte) bool {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	if n < 2 || n > 5 || n == len(text) {
		return false
	}
	return strings.IndexByte(",;|')<>", text[n]) >= 0 || (text[n] == '?' || text[n] == '#') && bytes.IndexByte(text, '=') >= 0
}

func isPasswordPlaceholder(password []byte) bool {
	return len(password) == 1 || isTemplate(password) || isMask(password) || isPasswordWord(password)
}

// isTemplate knows ${VAR}, $VAR, {{var}}, [var], %s, %VAR% and their like.
func isTemplate(p []byte) bool {
	first, last := p[0], p[len(p)-1]
	switch {
	case bytes.Contains(p, []byte("[redacted:")):
		return true
	case last == '}' || last == ']' || last == ')' || last == '>':
		return strings.IndexByte("$#%{[(<", first) >= 0
	case first == '$':
		m := mixOf(p[1:])
		return !bytes.ContainsAny(p[1:], "$!@#%^&*") && (!m.lower || !m.digit)
	case first == '%':
		return len(p) == 2 || last == '%' || last == 's' && bytes.ContainsAny(p, "[(")
	case first == '\'' || first == '&':
		return last == '\'' || last == ';' // '+password+' and &lt;password&gt;
	}
	return false
}

// isMask knows xxx, *** and dots.
func isMask(p []byte) bool { return len(bytes.Trim(p, "xX*.#-_•…")) == 0 }

// isPasswordWord knows the words that stand for a password, such as pass and myPassword, and
// the names of variables that hold one, such as SMTP_PASSWORD and deploy-token.
func isPasswordWord(p []byte) bool {
	if len(p) > 2*nameLength || slices.ContainsFunc(p, endsName) {
		return false
	}
	n := (&scan{text: p}).nameBefore(len(p))
	n.trim("here")
	isVariable := !mixOf(p).lower || bytes.ContainsAny(p, "_-")
	if isVariable && (n.endsWith("password") || n.endsWithWord("passwd", "pass", "pwd", "pw", "token", "key")) {
		return true
	}
	whole := n.first
	n.trim("password", "passwd", "pass", "pwd", "pw", "token", "key", "secret")
	switch string(n.letters[n.first:]) {
	case "", "my", "your", "the", "some", "user", "db", "client", "api", "access":
		return n.first > whole
	case "foo", "bar", "baz", "redacted", "masked", "hidden", "filtered", "xoauthbasic":
		return true
	}
	return false
}
