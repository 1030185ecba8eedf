package mask

import (
	"net/url"
	"slices"
	"strings"
)

// InHeader returns the secrets in one header.
func InHeader(name, value string) Secrets {
	var s Secrets
	s.addHeader(name, value)
	return s.finished()
}

// IsKeyHeader reports whether a header plainly holds a credential, by its name or its value.
func IsKeyHeader(name, value string) bool {
	return credentialName.MatchString(name) || len(InHeader(name, value).Everywhere) > 0
}

// NamesKey reports whether a header's name is one under which servers take a key.
func NamesKey(name string) bool {
	return credentialName.MatchString(name) || ambiguousName.MatchString(name)
}

// HoldsKey reports whether a URL plainly holds a credential. A UUID in the path does not
// count, since it most often names a workspace.
func HoldsKey(u *url.URL) bool {
	var s Secrets
	s.addURL(&url.URL{Path: uuid.ReplaceAllString(u.Path, ""), RawQuery: u.RawQuery})
	return len(s.Everywhere) > 0
}

// PlainPath returns a URL's path up to the first segment that looks like a credential.
func PlainPath(u *url.URL) string {
	segments := strings.Split(u.EscapedPath(), "/")
	if i := slices.IndexFunc(segments, func(segment string) bool {
		var s Secrets
		decoded, _ := url.PathUnescape(segment) // EscapedPath is escaped properly.
		s.addURL(&url.URL{Path: decoded})
		return len(s.Everywhere) > 0
	}); i >= 0 {
		segments = segments[:i]
	}
	return strings.Join(segments, "/")
}
