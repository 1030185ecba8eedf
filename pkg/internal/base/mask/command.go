package mask

import (
	"net/url"
	"os"
	"regexp"
	"strings"
)

var (
	flagName    = regexp.MustCompile(`^--?[\w-]+$`)
	headerLine  = regexp.MustCompile(`^([\w-]+): *([^/].*)$`)
	bearerToken = regexp.MustCompile(`\b(?i:bearer) +([\w.~+/=-]+)`)
	assignment  = regexp.MustCompile(`([\w-]+)=([^\s&;]+)`)
	userInURL   = regexp.MustCompile(`://([^/:@\s]*):([^/@\s]+)@`)
)

// InCommand returns the secrets of a server that is started with these arguments
// and variables. A folder or a host is not among them: an agent needs the errors
// that name one.
func InCommand(args []string, env map[string]string) Secrets {
	var s Secrets
	for name, value := range env {
		s.addSetting(name, value)
		s.addEmbedded(value)
	}
	flag := ""
	for _, arg := range args {
		if !strings.HasPrefix(arg, "--") {
			s.addSetting(flag, arg)
		}
		s.addEmbedded(arg)
		flag = flagName.FindString(arg)
	}
	return s.finished()
}

// addSetting leaves in results the name of a file, such as that of a key, and a
// password such as "postgres", which tools and tables are named after.
func (s *Secrets) addSetting(name, value string) {
	if !isSecret(name, value) {
		return
	}
	s.possible(minCommand, value)
	if _, err := os.Stat(value); err != nil && !lowerWord.MatchString(value) {
		s.certain(minCommand, value)
	}
}

// addEmbedded adds the secrets inside a value: a connection string, a header or
// an address that the command will call.
func (s *Secrets) addEmbedded(value string) {
	for _, match := range bearerToken.FindAllStringSubmatch(value, -1) {
		s.addSetting("token", match[1])
	}
	for _, match := range assignment.FindAllStringSubmatch(value, -1) {
		s.addSetting(match[1], match[2])
	}
	for _, match := range userInURL.FindAllStringSubmatch(value, -1) {
		s.addPassword(match[1], match[2])
	}
	var address Secrets
	for _, match := range append(jsonMember.FindAllStringSubmatch(value, -1), headerLine.FindAllStringSubmatch(value, 1)...) {
		address.addHeader(match[1], match[2])
	}
	if u, err := url.Parse(value); err == nil && u.Host != "" {
		address.addURL(u)
	}
	for _, secret := range address.Everywhere {
		s.addSetting("secret", secret)
	}
}

// addPassword leaves in results a password that is the user's name, as in
// app_user:app_user, since results name their user.
func (s *Secrets) addPassword(user, password string) {
	decoded, _ := url.PathUnescape(password) // It is empty if the password is not escaped properly.
	s.possible(minCommand, password, decoded)
	if password != user {
		s.addSetting("password", password)
		s.addSetting("password", decoded)
	}
}
