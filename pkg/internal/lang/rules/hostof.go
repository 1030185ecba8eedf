package rules

import "strings"

// HostOf returns the narrowest entry of host_in that a URL matches: its host, with its port
// if it names one. It reports false for a text that host_in cannot judge.
func HostOf(url string) (string, bool) {
	s, want := parseSite(url)
	if strings.Contains(s.host, ":") {
		s.host = "[" + s.host + "]"
	}
	return strings.TrimSuffix(s.host+":"+s.port, ":"), want == ""
}
