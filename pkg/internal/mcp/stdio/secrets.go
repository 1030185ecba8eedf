package stdio

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
)

// Shorter values, such as "1" or "true", are no secrets, and hiding them would
// garble the text.
const shortestSecret = 8

// nameEnding ends the name of a variable or flag that holds a credential.
const nameEnding = `(?i:key|token|secret|pass|password|passwd|credentials?|auth|authorization|cookie|[_-]pat)`

var (
	secretInEnv   = regexp.MustCompile(nameEnding + `$`)
	secretFlag    = regexp.MustCompile(`^--?[\w-]*` + nameEnding + `$`)
	secretInValue = regexp.MustCompile(`://[^/:@\s]*:([^/@\s]+)@|\b(?i:bearer) +([\w.~+/=-]+)|` + nameEnding + `=([^\s&;]+)`)
)

// credentials returns, longest first, the parts of the command that are plainly
// secret. A folder or a host is not among them: an agent needs the errors that
// name one.
func (c Command) credentials() []string {
	var found []string
	for name, value := range c.Env {
		if secretInEnv.MatchString(name) {
			found = append(found, value)
		}
	}
	for i, arg := range c.Args {
		if i > 0 && secretFlag.MatchString(c.Args[i-1]) {
			found = append(found, arg)
		}
	}
	for _, value := range slices.AppendSeq(slices.Clone(c.Args), maps.Values(c.Env)) {
		for _, match := range secretInValue.FindAllStringSubmatch(value, -1) {
			found = append(found, match[1:]...)
		}
	}
	return longestFirst(found)
}

// longestFirst orders secrets so that hiding one leaves no part of another.
func longestFirst(secrets []string) []string {
	secrets = slices.DeleteFunc(secrets, func(s string) bool { return len(s) < shortestSecret })
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return secrets
}
