package web

import (
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Guard keeps other sites' pages away from next. It answers 403 to an Origin
// that is neither the gateway's own nor listed and, on loopback, to a Host that
// is not this machine. Listed origins get CORS, and their preflights end here.
func (s Site) Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origins := r.Header["Origin"]
		switch {
		case !s.KnownHost(r):
			forbid(w, "The Host header does not name this gateway. Behind a proxy, set TOLLGATE_PUBLIC_URL to the address that clients use.")
		case len(origins) == 0:
			next.ServeHTTP(w, r)
		case len(origins) == 1 && slices.Contains(s.Origins, listable(origins[0])):
			shareWith(origins[0], w, r, next)
		case len(origins) == 1 && s.isOwn(origins[0], r):
			next.ServeHTTP(w, r)
		default:
			forbid(w, "Pages of this origin may not call the gateway. The operator can list the origin in TOLLGATE_ORIGINS.")
		}
	})
}

// KnownHost reports false when a gateway bound to loopback is asked for another
// host, as it is by a page that has rebound its DNS name. Under TLS the browser
// has already held that name to the certificate.
func (s Site) KnownHost(r *http.Request) bool {
	if !s.Loopback || r.TLS != nil {
		return true
	}
	host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	if host == "localhost" || strings.HasSuffix(host, ".localhost") {
		return true
	}
	if addr, err := netip.ParseAddr(host); err == nil && addr.IsLoopback() {
		return true
	}
	public, err := url.Parse(s.PublicURL)
	return err == nil && host != "" && strings.EqualFold(public.Hostname(), host)
}

func (s Site) isOwn(origin string, r *http.Request) bool {
	origin = originOf(origin)
	return origin != "" && (origin == originOf(s.PublicURL) || origin == originOf(Received(r)))
}

// originOf returns "" for what is no web address, such as the origin "null".
func originOf(address string) string {
	u, err := url.Parse(address)
	if err != nil || !isWebAddress(u) {
		return ""
	}
	return Origin(u)
}

func shareWith(origin string, w http.ResponseWriter, r *http.Request, next http.Handler) {
	h := w.Header()
	h.Set("Access-Control-Allow-Origin", origin)
	h.Add("Vary", "Origin")
	if r.Method != http.MethodOptions || r.Header.Get("Access-Control-Request-Method") == "" {
		h.Set("Access-Control-Expose-Headers", "Mcp-Session-Id, Retry-After, WWW-Authenticate, X-Request-Id")
		next.ServeHTTP(w, r)
		return
	}
	// GET is granted even where it opens no stream, so that a page can read its 405.
	// The headers are echoed because each tool has Mcp-Param names of its own.
	h.Set("Access-Control-Allow-Methods", "POST, DELETE, GET")
	h.Set("Access-Control-Allow-Headers", strings.Join(r.Header.Values("Access-Control-Request-Headers"), ", "))
	h.Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
}

// forbid answers in JSON-RPC. The text must need no escaping.
func forbid(w http.ResponseWriter, text string) {
	h := w.Header()
	h.Set("Content-Type", "application/json")
	h.Set("Cache-Control", "no-store")
	h.Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(http.StatusForbidden)
	_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"`+text+`"}}`)
}
