package mask

import (
	"regexp"
	"strings"
	"unicode"
)

const (
	// minToken is the length from which a value under any name may be a token.
	minToken = 20
	// minScrambled is how many characters that form no words make a token.
	minScrambled = 12
)

// What the name of a header, parameter, variable or flag says of its value.
var (
	credentialName = regexp.MustCompile(`(?i)(token|secret|password|passwd|credentials?|authorization|cookie|[_-]pat|[_-]pwd|(api|access|secret|private)[_-]?key)$`)
	// ambiguousName also ends the names of settings, such as PARTITION_KEY.
	ambiguousName = regexp.MustCompile(`(?i)(key|pass|auth)$`)
	idName        = regexp.MustCompile(`(^|[_-])(?i:id|ref)$|[a-z](Id|ID|Ref)$`)
	sessionName   = regexp.MustCompile(`(?i)sess`)
)

// What a value looks like.
var (
	// lowerWord is shorter than the generated passwords of 16 letters that mail services issue.
	lowerWord = regexp.MustCompile(`^[a-z]{1,15}$`)
	phrase    = regexp.MustCompile(`^([A-Z]+|[A-Z]?[a-z]+)([ _.,/-]([A-Z]+|[A-Z]?[a-z]+))*$`)
	// word may be in camel case, and may end in a number.
	word      = regexp.MustCompile(`^([A-Z]+|[A-Z]?[a-z]*([A-Z][a-z]{2,})*)\d*$`)
	camelCase = regexp.MustCompile(`^[a-z]*([A-Z][a-z]{2,})+$`)
	tokenText = regexp.MustCompile(`^[\w+-][\w.~+/=:|-]*$`)
	location  = regexp.MustCompile(`://|\.[a-z]{2,10}(:\d+)?(/|$)`)
	uuid      = regexp.MustCompile(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	unbroken  = regexp.MustCompile(`[A-Za-z0-9]+`)
)

// isSecret reports whether a value of this name, which may be empty, is plainly secret.
func isSecret(name, value string) bool {
	switch {
	case credentialName.MatchString(name), ambiguousName.MatchString(name) && !phrase.MatchString(value):
		return true
	case idName.MatchString(name) && !sessionName.MatchString(name):
		return false // Results name the project or the workspace, and an agent needs that.
	}
	return LooksGenerated(value)
}

// LooksGenerated tells a generated value from a name, a date, a path or an address.
func LooksGenerated(text string) bool {
	if len(text) < minToken || !tokenText.MatchString(text) || location.MatchString(text) {
		return false
	}
	scrambled := 0
	for _, run := range unbroken.FindAllString(text, -1) {
		mixed := strings.ContainsFunc(run, unicode.IsDigit) && strings.ContainsFunc(run, unicode.IsLetter)
		if mixed && len(run) >= minScrambled || len(run) >= minToken && !camelCase.MatchString(run) {
			return true
		}
		if !word.MatchString(run) {
			scrambled += len(run)
		}
	}
	return scrambled >= minScrambled || uuid.MatchString(text)
}
