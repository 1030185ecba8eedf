package relay

import (
	"encoding/base64"
	"errors"
	"net/url"
	"slices"
	"strings"
)

// Shorter values are taken for settings ("true", "v2", "mcp"), whose removal
// would garble errors and protect nothing.
const (
	minHeaderSecret = 6
	minQuerySecret  = 8
	minPathSecret   = 12
)

// secrets returns, longest first, the texts in which the upstream could echo its
// credentials or its URL.
func (u Upstream) secrets() []string {
	var found []string
	add := func(shortest int, texts ...string) {
		for _, text := range texts {
			if len(text) >= shortest {
				found = append(found, text)
			}
		}
	}
	for _, values := range u.Header {
		for _, value := range values {
			add(minHeaderSecret, credentialParts(value)...)
		}
	}
	add(minPathSecret, u.URL.String())
	add(minPathSecret, strings.Split(u.URL.Path+"/"+u.URL.EscapedPath(), "/")...)
	for pair := range strings.SplitSeq(u.URL.RawQuery, "&") {
		value := pair[strings.IndexByte(pair, '=')+1:]
		decoded, _ := url.QueryUnescape(value) // "" if it is not escaped properly
		add(minQuerySecret, value, decoded)
	}
	slices.SortFunc(found, func(a, b string) int { return len(b) - len(a) })
	return found
}

// credentialParts returns a header's value and what a server reads out of it: the
// token after a scheme, Basic's user and password, each cookie.
func credentialParts(value string) []string {
	parts := []string{value}
	scheme, token, _ := strings.Cut(value, " ")
	token = strings.TrimSpace(token)
	parts = append(parts, token, url.QueryEscape(token), url.QueryEscape(value))
	if pair, err := base64.StdEncoding.DecodeString(token); err == nil && strings.EqualFold(scheme, "Basic") {
		user, password, _ := strings.Cut(string(pair), ":")
		return append(parts, user, password)
	}
	for field := range strings.SplitSeq(value, ";") {
		_, inner, _ := strings.Cut(field, "=")
		parts = append(parts, strings.Trim(inner, `" `))
	}
	return parts
}

// scrub returns an error's text without the secrets, and without the host, which
// some services make the secret.
func (u Upstream) scrub(err error) string {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	text := err.Error()
	for _, secret := range u.secrets() {
		text = strings.ReplaceAll(text, secret, "[redacted]")
	}
	if host := u.URL.Hostname(); strings.Contains(host, ".") {
		text = strings.ReplaceAll(text, host, "[host]")
	}
	return text
}
