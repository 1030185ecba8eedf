package rules

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// site is a host in normal form. In a policy's list, an empty port is any port.
type site struct {
	host, port string
	subdomains bool
}

func (s site) covers(other site) bool {
	if s.port != "" && s.port != other.port {
		return false
	}
	if s.subdomains {
		before, ok := strings.CutSuffix(other.host, s.host)
		return ok && strings.HasSuffix(before, ".")
	}
	return s.host == other.host
}

func (r *reader) hosts(c *Condition) test {
	var sites []site
	for _, item := range r.strings(c.Value, "a host") {
		text, subdomains := strings.CutPrefix(item.Text, "*.")
		if address, err := netip.ParseAddr(text); err == nil && address.Is6() {
			text = "[" + text + "]"
		}
		s, want := parseSite("http://" + text)
		if want != "" || strings.ContainsAny(text, "/?#") {
			r.Errorf(item.Pos, "%s is not a host; write example.com, *.example.com or example.com:8443, in ASCII and with no scheme or path", tree.Quote(item.Text))
		}
		s.subdomains = subdomains
		sites = append(sites, s)
	}
	return onText(func(a *Args, text string) outcome {
		if !a.Spend(1, priceMessage+priceURL*len(text)) {
			return outcome{}
		}
		s, want := parseSite(text)
		if want != "" {
			return unclear(want)
		}
		if strings.EqualFold(text[:len("https")], "https") {
			s.port = cmp.Or(s.port, "443")
		}
		s.port = cmp.Or(s.port, "80")
		return truthOf(a.Spend(len(sites), priceCompare+(len(s.host)+len(s.port))/8) && slices.ContainsFunc(sites, func(listed site) bool { return listed.covers(s) }))
	})
}

// parseSite accepts only the URLs whose host every parser agrees on.
func parseSite(text string) (s site, want string) {
	if strings.ContainsFunc(text, func(r rune) bool { return r == '\\' || invisible(r) || unicode.IsControl(r) }) {
		return s, "it must be a URL with no backslashes, spaces or control characters"
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return s, "it must be a whole http or https URL"
	}
	if u.User != nil {
		return s, "it must be a URL with no user name or password"
	}
	s.port = u.Port()
	if strings.HasPrefix(s.port, "0") {
		return s, "its port must not start with 0"
	}
	if address, err := netip.ParseAddr(u.Hostname()); err == nil && address.Zone() == "" && address.Is6() == (u.Host[0] == '[') {
		s.host = address.Unmap().String()
		return s, ""
	}
	s.host = strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	if !isASCII(u.Host) || !plainHost(s.host) {
		return s, "its host must be an ASCII name, or an IP address in its usual form"
	}
	return s, ""
}

// plainHost is false for 2130706433 and 0x7f.1, which resolvers read as addresses.
func plainHost(host string) bool {
	labels := strings.Split(host, ".")
	last := labels[len(labels)-1]
	return !slices.Contains(labels, "") &&
		strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == "" &&
		strings.Trim(last, "0123456789") != "" && !strings.HasPrefix(last, "0x")
}
