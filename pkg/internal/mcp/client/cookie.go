package client

import (
	"net/http"
	"slices"
	"strings"
)

// maxCookies bounds the cookies of a session, which travel inside its sealed id.
const maxCookies = 2 << 10

// Cookie returns the cookies that the response sets, as the value of a Cookie header. A load
// balancer sets one to bring the rest of a session to the instance that has it. Those that do
// not fit are left out.
func (h Head) Cookie() string {
	var pairs []string
	size := 0
	for _, c := range (&http.Response{Header: h.Header}).Cookies() {
		pairs = slices.DeleteFunc(pairs, func(pair string) bool { return strings.HasPrefix(pair, c.Name+"=") })
		pair := (&http.Cookie{Name: c.Name, Value: c.Value, Quoted: c.Quoted}).String() //nolint:gosec // It is sent, not set.
		if c.MaxAge >= 0 && c.Value != "" && size+len(pair) <= maxCookies {
			pairs, size = append(pairs, pair), size+len(pair)+len("; ")
		}
	}
	return strings.Join(pairs, "; ")
}

// addCookies never replaces a cookie of the server's settings.
func addCookies(h http.Header, cookies string) {
	r := &http.Request{Header: h}
	given, _ := http.ParseCookie(cookies) // Head.Cookie has written them.
	for _, c := range given {
		if _, err := r.Cookie(c.Name); err != nil {
			r.AddCookie(c)
		}
	}
}
