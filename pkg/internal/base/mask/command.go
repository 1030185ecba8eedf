package mask

import (
	"maps"
	"os"
	"regexp"
	"slices"
)

var (
	secretFlag    = regexp.MustCompile(`^--?[\w-]*` + nameEnding + `$`)
	secretInValue = regexp.MustCompile(`\b(?i:bearer) +([\w.~+/=-]+)|` + nameEnding + `=([^\s&;]+)`)
	userInURL     = regexp.MustCompile(`://([^/:@\s]*):([^/@\s]+)@`)
)

// InCommand returns the secrets of a server that is started with these arguments
// and variables. A folder or a host is not among them: an agent needs the errors
// that name one.
func InCommand(args []string, env map[string]string) Secrets {
	var s Secrets
	for name, value := range env {
		if secretName.MatchString(name) || isToken(value) {
			s.addSetting(value)
		}
	}
	previous := ""
	for _, arg := range args {
		if secretFlag.MatchString(previous) {
			s.addSetting(arg)
		}
		previous = arg
	}
	for _, value := range slices.AppendSeq(slices.Clone(args), maps.Values(env)) {
		for _, match := range secretInValue.FindAllStringSubmatch(value, -1) {
			s.addSetting(match[1] + match[2]) // Only one of them has matched.
		}
		for _, match := range userInURL.FindAllStringSubmatch(value, -1) {
			s.addPassword(match[1], match[2])
		}
	}
	return s.finished()
}

// addSetting leaves the name of a file, such as that of a key, in results.
func (s *Secrets) addSetting(value string) {
	s.possible(minCommand, value)
	if _, err := os.Stat(value); err != nil {
		s.certain(minCommand, value)
	}
}

// addPassword leaves in results a password that is the user's name, as in
// postgres:postgres, since results name their user.
func (s *Secrets) addPassword(user, password string) {
	s.possible(minCommand, password)
	if password != user {
		s.certain(minCommand, password)
	}
}
