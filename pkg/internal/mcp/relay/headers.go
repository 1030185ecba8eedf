package relay

import (
	"net/http"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// sessionHeader returns what every request of this exchange carries upstream.
func (x *Exchange) sessionHeader() http.Header {
	h := x.call.Upstream.NewHeader(x.call.Session.upstream())
	x.copyFromClient(h, mcp.HeaderVersion, "Traceparent", "Tracestate")
	return h
}

// callHeader adds the headers that mirror the client's message.
func (x *Exchange) callHeader() http.Header {
	h := x.sessionHeader()
	if x.call.Message == nil {
		return h
	}
	x.copyFromClient(h, mcp.HeaderMethod, mcp.HeaderName)
	if x.call.Message.MirrorsParams() && h[mcp.HeaderVersion] != nil {
		for name := range x.call.Header {
			if strings.HasPrefix(name, mcp.HeaderParamPrefix) {
				x.copyFromClient(h, name)
			}
		}
	}
	return h
}

// copyFromClient never replaces a header of the server's settings.
func (x *Exchange) copyFromClient(h http.Header, names ...string) {
	for _, name := range names {
		if values := x.call.Header[name]; values != nil && h[name] == nil {
			h[name] = values
		}
	}
}
