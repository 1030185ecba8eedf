package mask

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"unicode"
)

// InAddress returns the secrets of a server that is reached at a URL with these headers.
func InAddress(u *url.URL, header http.Header) Secrets {
	var s Secrets
	for name, values := range header {
		for _, value := range values {
			s.addHeader(name, value)
		}
	}
	segments := strings.Split(u.Path+"/"+u.EscapedPath(), "/")
	s.possible(minPath, u.String())
	s.possible(minPath, segments...)
	s.byShape(segments...)
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		name, _, _ := strings.Cut(pair, "=")
		value := pair[strings.IndexByte(pair, '=')+1:]
		decoded, _ := url.QueryUnescape(value) // It is empty if the value is not escaped properly.
		s.possible(minQuery, value, decoded)
		if secretName.MatchString(name) || isToken(decoded) {
			s.certain(minQuery, value, decoded)
		}
	}
	return s.finished()
}

// addHeader adds a header's value and what a server reads out of it: the token
// after a scheme, Basic's user and password, each cookie or parameter.
func (s *Secrets) addHeader(name, value string) {
	scheme, token, hasScheme := strings.Cut(value, " ")
	token = strings.TrimSpace(token)
	s.possible(minHeader, value, token, url.QueryEscape(token), url.QueryEscape(value))
	s.byShape(value, token)
	if user, password, ok := basic(scheme, token); ok {
		s.addBasic(token, user, password)
		return
	}
	name = strings.ToLower(name)
	switch {
	case strings.EqualFold(scheme, "Bearer"), hasScheme && strings.HasSuffix(name, "authorization"):
		s.certain(minHeader, token)
	case secretName.MatchString(name):
		s.certain(minHeader, value)
	}
	for field := range strings.SplitSeq(value, ";") {
		key, inner, _ := strings.Cut(field, "=")
		inner = strings.Trim(inner, `" `)
		s.possible(minHeader, inner)
		s.byShape(inner)
		if secretName.MatchString(key) || name == "cookie" && !isWord(inner) {
			s.certain(minHeader, inner)
		}
	}
}

func basic(scheme, token string) (user, password string, ok bool) {
	pair, err := base64.StdEncoding.DecodeString(token)
	user, password, _ = strings.Cut(string(pair), ":")
	return user, password, err == nil && strings.EqualFold(scheme, "Basic")
}

// addBasic takes the user for a name, unless it stands alone or looks like a token.
func (s *Secrets) addBasic(token, user, password string) {
	s.possible(minHeader, user)
	s.certain(minHeader, token, password)
	s.byShape(user)
	if password == "" {
		s.certain(minHeader, user)
	}
}

// isWord reports whether a cookie holds a setting, such as a language or a theme.
func isWord(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsLower(r) })
}
