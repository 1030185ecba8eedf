package account

import "time"

// MaxPolicies keeps a server within one document.
const MaxPolicies = 500

// Policy is one version of a named policy. A server holds the live one.
type Policy struct {
	// ID stays the same in all versions.
	ID      string `json:"id"`
	Name    string `json:"name"`
	Version int    `json:"version"`
	// Hash names the blob of canonical JSON, Source that of the author's text.
	Hash   string    `json:"hash"`
	Source string    `json:"source"`
	By     string    `json:"by"`
	At     time.Time `json:"at"`
}

// Policies are a server's live policies.
type Policies []Policy

// ByID returns a policy, or nil. A grant whose policy is gone thus has none.
func (ps Policies) ByID(id string) *Policy {
	for i := range ps {
		if ps[i].ID == id {
			return &ps[i]
		}
	}
	return nil
}

// ByName returns a policy, or nil.
func (ps Policies) ByName(name string) *Policy {
	for i := range ps {
		if ps[i].Name == name {
			return &ps[i]
		}
	}
	return nil
}
