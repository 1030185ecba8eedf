package deployment

import (
	"context"
	"net/http"
	"net/url"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/mask"
)

// Capabilities are what a platform can do. The zero value, which is Lambda's,
// can do none of it. Code asks for the capability that it needs, and never for
// which platform it runs on.
type Capabilities struct {
	// HoldStreams is set where an idle open stream costs nothing.
	HoldStreams bool
	// TakeAnyTime is set where a request has no time limit of its own, so that
	// waiting for a person takes nothing from the upstream's time.
	TakeAnyTime bool
	// WorkInBackground is set where work goes on after its request has returned.
	WorkInBackground bool
	// UseStoreFreely is set where the store is in this process, so that a read
	// or a write costs neither money nor a round trip.
	UseStoreFreely bool
	// ReachPrivate lets the default tenant name private addresses.
	ReachPrivate bool
	// RunCommand, unless nil, returns the transport by which a grant reaches the
	// command server with this name, or nil if there is no such command.
	RunCommand func(server, grant string) http.RoundTripper
	// HeadersHelper, unless nil, returns what makes the headers of the server with this
	// name and URL, or nil if it has no such thing.
	HeadersHelper func(server string, at *url.URL) HeadersHelper
}

// HeadersHelper makes credentials that expire.
type HeadersHelper interface {
	// Headers returns the present ones. Its errors hold no secret.
	Headers(ctx context.Context) (*Headers, error)
	// Reject says that the server did not accept these.
	Reject(rejected *Headers)
}

// Headers are what a HeadersHelper made. They are shared, and must not be changed.
type Headers struct {
	Header  http.Header
	Secrets mask.Secrets
}

// LongLived returns the capabilities of a process that stays up and owns its
// store. RunCommand and HeadersHelper are left to the caller, who knows the commands.
func LongLived() Capabilities {
	return Capabilities{HoldStreams: true, TakeAnyTime: true, WorkInBackground: true, UseStoreFreely: true, ReachPrivate: true}
}
