package mask

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

var jsonMember = regexp.MustCompile(`"([\w-]+)"\s*:\s*"([^"]+)"`)

// InAddress returns the secrets of a server that is reached at a URL with these headers.
func InAddress(u *url.URL, header http.Header) Secrets {
	var s Secrets
	for name, values := range header {
		for _, value := range values {
			s.addHeader(name, value)
		}
	}
	s.addURL(u)
	return s.finished()
}

// InCookies returns the secrets in the cookies that a server has set, given as a Cookie
// header. A short one names a backend or a language, and hiding it would garble results.
func InCookies(header string) Secrets {
	var s Secrets
	for cookie := range strings.SplitSeq(header, ";") {
		_, value, _ := strings.Cut(cookie, "=")
		s.certain(minCookie, strings.Trim(value, `"`))
	}
	return s.finished()
}

func (s *Secrets) addURL(u *url.URL) {
	s.possible(minPath, u.String())
	for segment := range strings.SplitSeq(u.Path+"/"+u.EscapedPath(), "/") {
		s.named(minPath, "", segment)
	}
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		name, value, isNamed := strings.Cut(pair, "=")
		if !isNamed {
			name, value = "", pair
		}
		decoded, _ := url.QueryUnescape(value) // It is empty if the value is not escaped properly.
		s.possible(minQuery, value, decoded)
		if isSecret(name, decoded) {
			s.certain(minQuery, value, decoded)
		}
	}
}

// addHeader adds a header's value and what a server reads out of it: the token
// after a scheme, Basic's user and password, each cookie, parameter or member.
func (s *Secrets) addHeader(name, value string) {
	scheme, token, hasScheme := strings.Cut(value, " ")
	token = strings.TrimSpace(token)
	s.possible(minHeader, value, token, url.QueryEscape(token), url.QueryEscape(value))
	if user, password, ok := basic(scheme, token); ok {
		s.addBasic(token, user, password)
		return
	}
	switch {
	case strings.EqualFold(scheme, "Bearer"), hasScheme && strings.HasSuffix(strings.ToLower(name), "authorization"):
		s.addCredential(token)
	case isSecret(name, value):
		s.addCredential(value)
	case hasScheme:
		s.named(minHeader, name, token)
	}
	s.addFields(name, value)
}

// addCredential also adds the end of "Token abc123" or of "user:abc123", which a
// server may repeat alone.
func (s *Secrets) addCredential(text string) {
	s.certain(minHeader, text)
	if start := strings.LastIndexAny(text, " :"); start >= 0 && !phrase.MatchString(text[start+1:]) {
		s.certain(minHeader, text[start+1:])
		s.named(minHeader, "", text[:start])
	}
}

func (s *Secrets) addFields(header, value string) {
	for field := range strings.SplitSeq(value, ";") {
		name, inner, _ := strings.Cut(field, "=")
		inner = strings.Trim(inner, `" `)
		s.named(minHeader, strings.TrimSpace(name), inner)
		if strings.EqualFold(header, "Cookie") && !phrase.MatchString(inner) {
			s.certain(minHeader, inner)
		}
	}
	for _, member := range jsonMember.FindAllStringSubmatch(value, -1) {
		s.addHeader(member[1], member[2])
	}
}

func basic(scheme, token string) (user, password string, ok bool) {
	pair, err := base64.StdEncoding.DecodeString(token)
	user, password, _ = strings.Cut(string(pair), ":")
	return user, password, err == nil && strings.EqualFold(scheme, "Basic")
}

// addBasic takes the user for a name, unless it stands alone or looks like a token.
func (s *Secrets) addBasic(token, user, password string) {
	s.named(minHeader, "", user)
	s.certain(minHeader, token, password)
	if password == "" {
		s.certain(minHeader, user)
	}
}
