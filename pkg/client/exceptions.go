package client

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"
)

// Exception puts a grant's calls to one server under another of that server's policies,
// until it ends by itself.
type Exception struct {
	Server string    `json:"server" doc:"The server whose calls it judges"`
	Alias  string    `json:"alias,omitempty" doc:"For a bundle's grant: the server's alias. Absent while the server is not in the bundle"`
	Policy string    `json:"policy,omitempty" doc:"Absent if the policy was removed, which refuses those calls until the end"`
	Until  time.Time `json:"until"`
	By     string    `json:"by" doc:"The member who made it"`
}

// NewException asks for an exception.
type NewException struct {
	Alias  string `json:"alias,omitempty" doc:"For a bundle's grant: the alias of one of its servers"`
	Policy string `json:"policy" doc:"One of that server's"`
	ForMs  int64  `json:"forMs" doc:"How long it lasts, by the deployment's clock: from a second to 30 days"`
}

// Running returns the grant's exceptions.
func (g Grant) Running() []Exception {
	if g.Exceptions == nil {
		return nil
	}
	return *g.Exceptions
}

// ExceptionFor returns the exception for the server with this name, or nil.
func (g Grant) ExceptionFor(server string) *Exception {
	for _, e := range g.Running() {
		if e.Server == server {
			return &e
		}
	}
	return nil
}

// MakeException puts a grant's calls to one server under another policy for a time, in the
// place of any exception that it has for that server. A deployment from before exceptions
// answers 404, and changes nothing.
func (c *Client) MakeException(ctx context.Context, id string, exception NewException) (Grant, error) {
	return send[Grant](ctx, c, http.MethodPost, path("grants", id, "exceptions"), exception)
}

// EndExceptions ends a grant's exception for the server with this alias or, with no alias, all
// that it has. It is refused if there is none.
func (c *Client) EndExceptions(ctx context.Context, id, alias string) (Grant, error) {
	return call[Grant](ctx, c, http.MethodDelete, withQuery(path("grants", id, "exceptions"), url.Values{"alias": {alias}}))
}

// SetStandingPolicy is AttachPolicy that lets a running exception go on.
func (c *Client) SetStandingPolicy(ctx context.Context, id, policy string) (Grant, error) {
	grant, err := send[Grant](ctx, c, http.MethodPut, path("grants", id, "policy"), Attachment{Policy: policy, KeepException: true})
	if p, refused := errors.AsType[*Problem](err); refused && len(p.Errors) == 1 && p.Errors[0].Field == "keepException" {
		return c.AttachPolicy(ctx, id, policy) // The deployment is from before exceptions.
	}
	return grant, err
}
