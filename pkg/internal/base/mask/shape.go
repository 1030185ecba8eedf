package mask

import (
	"regexp"
	"strings"
	"unicode"
)

// nameEnding ends the name of a header, parameter, variable or flag that holds a credential.
const nameEnding = `(?i:key|token|secret|pass|password|passwd|credentials?|auth|authorization|cookie|[_-]pat)`

const (
	// minToken is the length from which a value under any other name may be a token.
	minToken = 20
	// minMixed is the length from which an unbroken mix of letters and digits is no word.
	minMixed = 12
)

var (
	secretName = regexp.MustCompile(nameEnding + `$`)
	tokenText  = regexp.MustCompile(`^[A-Za-z0-9][\w.~+/=:|-]*$`)
	location   = regexp.MustCompile(`://|\.[a-z]{2,10}(:\d+)?(/|$)`)
	uuid       = regexp.MustCompile(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	camelCase  = regexp.MustCompile(`^[a-z]*([A-Z][a-z]{2,})+$`)
	unbroken   = regexp.MustCompile(`[A-Za-z0-9]+`)
)

// isToken tells a generated value from a name, a date, a path or an address.
func isToken(text string) bool {
	if len(text) < minToken || !tokenText.MatchString(text) || location.MatchString(text) {
		return false
	}
	for _, run := range unbroken.FindAllString(text, -1) {
		mixed := strings.ContainsFunc(run, unicode.IsDigit) && strings.ContainsFunc(run, unicode.IsLetter)
		if mixed && len(run) >= minMixed || len(run) >= minToken && !camelCase.MatchString(run) {
			return true
		}
	}
	return uuid.MatchString(text)
}
