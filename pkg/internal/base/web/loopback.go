package web

import (
	"net/netip"
	"net/url"
	"strings"
)

// IsLoopback reports whether u names this machine, where plain HTTP is private.
func IsLoopback(u *url.URL) bool {
	host := strings.ToLower(u.Hostname())
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsLoopback() || host == "localhost" || strings.HasSuffix(host, ".localhost")
}
