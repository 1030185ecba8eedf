package relay

import (
	"maps"
	"net/http"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// sessionHeader returns what every request of this exchange carries upstream.
func (x *exchange) sessionHeader() http.Header {
	// The values are cut from one array to save allocations.
	values := []string{"tollgate", mcp.TypeJSON + ", " + mcp.TypeSSE, "gzip", mcp.TypeJSON, x.Session}
	h := make(http.Header, 8)
	h["User-Agent"] = values[0:1:1]
	maps.Copy(h, x.Upstream.Header)
	h["Accept"], h["Accept-Encoding"] = values[1:2:2], values[2:3:3]
	if x.Message != nil {
		h["Content-Type"] = values[3:4:4]
	}
	if x.Session != "" {
		h[mcp.HeaderSession] = values[4:5:5]
	}
	x.copyFromClient(h, mcp.HeaderVersion, "Traceparent", "Tracestate")
	return h
}

// callHeader adds the headers that mirror the client's message.
func (x *exchange) callHeader() http.Header {
	h := x.sessionHeader()
	if x.Message == nil {
		return h
	}
	x.copyFromClient(h, mcp.HeaderMethod, mcp.HeaderName)
	if x.Message.MirrorsParams() && h[mcp.HeaderVersion] != nil {
		for name := range x.in.Header {
			if strings.HasPrefix(name, mcp.HeaderParamPrefix) {
				x.copyFromClient(h, name)
			}
		}
	}
	return h
}

// copyFromClient never replaces a header of the server's settings.
func (x *exchange) copyFromClient(h http.Header, names ...string) {
	for _, name := range names {
		if values := x.in.Header[name]; values != nil && h[name] == nil {
			h[name] = values
		}
	}
}

// passHeaders gives the client the few headers of the upstream that it may see.
func (x *exchange) passHeaders(from http.Header) *failure {
	if wait := from.Get("Retry-After"); wait != "" {
		x.w.Header().Set("Retry-After", wait)
	}
	session := from.Get(mcp.HeaderSession)
	if session == "" {
		return nil
	}
	sealed := x.in.Header.Get(mcp.HeaderSession)
	// An unchanged session keeps its seal: the Go SDK fails on a second spelling.
	if session != x.Session || sealed == "" {
		if x.Session, sealed = session, session; x.SealSession != nil {
			sealed = x.SealSession(session)
		}
	}
	if sealed == "" {
		return withheld("seal the session", nil)
	}
	x.w.Header().Set(mcp.HeaderSession, sealed)
	return nil
}
