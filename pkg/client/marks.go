package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"time"
)

// Mark is the state of one mark that a grant's policies set or read.
type Mark struct {
	Name   string `json:"name"`
	Scope  string `json:"scope" enum:"session,grant,person,global" doc:"A grant with no person has its own marks in place of a person's"`
	Shadow bool   `json:"shadow,omitempty" doc:"It is one of shadow mode, which no enforced policy reads"`
	Values int    `json:"values,omitempty" doc:"How many paths its per has"`
	// Split marks one that is kept for each session or value. Until is then zero.
	Split         bool      `json:"split,omitempty" doc:"There is a mark for each session or value, so no single one is shown"`
	Until         time.Time `json:"until,omitzero" doc:"When it ends. Absent if it is not set"`
	OtherSpelling bool      `json:"otherSpelling,omitempty" doc:"It is set for these values in another letter case or number form, so a call with them cannot be judged"`
}

// MayBeSet reports whether the mark is set, or may be for some session or value.
func (m Mark) MayBeSet() bool { return m.Split || !m.Until.IsZero() }

// Shared reports whether other grants meet the same mark.
func (m Mark) Shared() bool { return m.Scope == "person" || m.Scope == "global" }

// Unmarking names a mark to clear.
type Unmarking struct {
	Name  string `json:"name"`
	Scope string `json:"scope,omitempty" enum:"grant,person,global" doc:"Needed if the grant's policies have that name in several scopes"`
}

// Unmarked is a mark that has been cleared, for all its values.
type Unmarked struct {
	Name    string `json:"name"`
	Scope   string `json:"scope" enum:"grant,person,global"`
	Affects string `json:"affects" doc:"In words, the grants for which it is cleared"`
	// WasClear is never set for a mark with per, whose values cannot be listed.
	WasClear bool `json:"wasClear,omitempty" doc:"It is known not to have been set"`
}

// GrantMarks lists the marks that a grant's policies set or read: its standing ones, a bundle's
// and those of its exceptions. For a mark with per, the values in per, one for each of its paths,
// choose the one to show.
func (c *Client) GrantMarks(ctx context.Context, id string, per ...string) iter.Seq2[Mark, error] {
	return list[Mark](ctx, c, path("grants", id, "marks"), url.Values{"per": per})
}

// Unmark clears one of a grant's marks. One of the scope person or global is cleared for other grants too.
func (c *Client) Unmark(ctx context.Context, id string, mark Unmarking) (Unmarked, error) {
	return send[Unmarked](ctx, c, http.MethodPost, path("grants", id, "unmark"), mark)
}
