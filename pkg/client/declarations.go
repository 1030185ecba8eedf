package client

import (
	"context"
	"iter"
)

// Declaration names what `tollgate serve` keeps in step with its own flags or file.
type Declaration struct {
	Server string `json:"server"`
	Bundle bool   `json:"bundle,omitempty" doc:"Set when server names the bundle of serve --bundle, which has no policy file"`
	Grant  string `json:"grant" doc:"The label of the grant that serve makes for the server"`
	Policy string `json:"policy" doc:"The name under which serve pushes the server's policy file, if it has one"`
}

// Declarations lists the servers and bundles that `tollgate serve` was given, now or at an earlier start.
func (c *Client) Declarations(ctx context.Context) iter.Seq2[Declaration, error] {
	return list[Declaration](ctx, c, path("declarations"), nil)
}
