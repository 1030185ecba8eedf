package oauth

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// challengePart matches a scheme, or a parameter with its quoted or bare value.
var challengePart = regexp.MustCompile(`([\w-]+)(\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?`)

var quotedPair = regexp.MustCompile(`\\(.)`)

// Challenge returns the parameters of a response's Bearer challenge, under
// lower-case names. It also reads the header as Amazon API Gateway renames it.
func Challenge(h http.Header) map[string]string {
	params := map[string]string{}
	for _, value := range slices.Concat(h.Values("WWW-Authenticate"), h.Values("X-Amzn-Remapped-WWW-Authenticate")) {
		scheme := ""
		for _, part := range challengePart.FindAllStringSubmatch(value, maxChallengeParts) {
			name := strings.ToLower(part[1])
			if part[2] == "" {
				scheme = name
			} else if scheme == "bearer" && params[name] == "" {
				params[name] = quotedPair.ReplaceAllString(part[3], "$1") + part[4]
			}
		}
	}
	return params
}

const maxChallengeParts = 64
