package client

import (
	"context"
	"iter"
	"net/url"
	"time"
)

// Limit is the state of one counter that a grant's calls are charged to.
// Amounts are decimal numbers, as text so that they stay exact.
type Limit struct {
	Server  string `json:"server,omitempty" doc:"For a bundle's grant: the server whose policy has the limit, or the bundle"`
	Counter string `json:"counter"`
	Scope   string `json:"scope" enum:"session,grant,person,policy,server,global"`
	Window  string `json:"window"`
	Sliding bool   `json:"sliding,omitempty" doc:"The count is of the last stretch of the window's length"`
	Rule    string `json:"rule"`
	Max     string `json:"max"`
	// Split marks a limit that has a count for each session or argument value.
	// Used and Left are then empty.
	Split  bool      `json:"split,omitempty" doc:"There is a count for each session or argument value, so no single one is shown"`
	Used   string    `json:"used,omitempty"`
	Left   string    `json:"left,omitempty"`
	Resets time.Time `json:"resets,omitzero" doc:"When the window ends or, for a sliding limit, when its count next falls. Absent for a total, and for a sliding limit that shows no count above 0"`
}

// GrantLimits lists the counters of a grant's policy or, for a bundle's grant, of the
// bundle's policy and then of each server's. For a limit with per,
// the values in per, one for each of its paths, choose the count to show.
func (c *Client) GrantLimits(ctx context.Context, id string, per ...string) iter.Seq2[Limit, error] {
	return list[Limit](ctx, c, path("grants", id, "limits"), url.Values{"per": per})
}
