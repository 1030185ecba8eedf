package account

import (
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// LongestException is how long an exception lasts at most.
const LongestException = 30 * 24 * time.Hour

// Exception puts a grant's calls to one server under another of that server's policies, until a
// time. Nothing has to end it: each request compares that time with its own.
type Exception struct {
	// Server and Policy are ids. If the policy is gone, the calls are refused until the end.
	Server string    `json:"server"`
	Policy string    `json:"policy"`
	Until  time.Time `json:"until"`
	// By names the member who made it.
	By string `json:"by"`
}

// Running returns the grant's exceptions that have not ended at a time. Revoking ends them all.
func (g *Grant) Running(now time.Time) (running []Exception) {
	for _, e := range g.Exceptions {
		if now.Before(e.Until) && g.Revoked.IsZero() {
			running = append(running, e)
		}
	}
	return running
}

// At returns the grant as it is judged at a time, with the exceptions that run then in force.
// It leaves g as it is, since requests share it.
func (g *Grant) At(now time.Time) *Grant {
	if len(g.Exceptions) == 0 {
		return g
	}
	judged := *g
	judged.InForce = g.Running(now)
	return &judged
}

// PolicyFor returns the id of the policy that judges the grant's calls to the server with this
// id: that of an exception in force, or else the standing one. g may be nil.
func (g *Grant) PolicyFor(server, standing string) string {
	if g != nil {
		for _, e := range g.InForce {
			if e.Server == server {
				return e.Policy
			}
		}
	}
	return standing
}

// grantFields is Grant without its methods.
type grantFields Grant

// storedGrant is stored as disabled while it holds an exception, for a version that does not know
// them. That one would judge its calls by the standing policy, which may allow more.
type storedGrant struct {
	grantFields
	ExceptedEnabled bool `json:"exceptedEnabled,omitzero"`
}

// MarshalJSONTo writes the grant as it is stored.
func (g Grant) MarshalJSONTo(out *jsontext.Encoder) error {
	stored := storedGrant{grantFields: grantFields(g)}
	if len(g.Exceptions) > 0 {
		stored.Disabled, stored.ExceptedEnabled = true, !g.Disabled
	}
	return json.MarshalEncode(out, &stored)
}

// UnmarshalJSONFrom reads what MarshalJSONTo wrote.
func (g *Grant) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	var stored storedGrant
	if err := json.UnmarshalDecode(in, &stored); err != nil {
		return err
	}
	*g = Grant(stored.grantFields)
	g.Disabled = g.Disabled && !stored.ExceptedEnabled
	return nil
}
