package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"time"
)

// Bundle is many servers behind one key. It shares one set of names with servers, and the
// methods for policies and grants take its name where they take a server's.
type Bundle struct {
	ID       string          `json:"id"`
	Name     string          `json:"name"`
	Created  time.Time       `json:"created"`
	Endpoint string          `json:"endpoint" doc:"The gateway's URL for all its servers as one"`
	Disabled bool            `json:"disabled"`
	Servers  []BundledServer `json:"servers" nullable:"false" doc:"By alias"`
	Policy   string          `json:"policy,omitempty" doc:"Its own policy, which every call has to pass beside that of its server"`
	Policies []string        `json:"policies" nullable:"false" doc:"All that it has, of which only policy is in force"`
	// PolicyRemoved is set if the policy in force was removed by force.
	PolicyRemoved bool `json:"policyRemoved,omitempty" doc:"Its policy was removed, so every call is refused until it is given another or none"`

	Warnings []string `json:"warnings,omitempty" doc:"Only in a reply about one bundle: what is unlikely to be meant, such as a rule that names no alias"`
}

// BundleEntry puts a server into a bundle.
type BundleEntry struct {
	Server string `json:"server"`
	Alias  string `json:"alias,omitempty" doc:"Starts the names of its tools and prompts; by default the server's name, with - for _"`
	Policy string `json:"policy,omitempty" doc:"One of the server's policies. In a reply it is absent if it has none, as after a removal by force, and the server's calls are then refused"`
}

// BundledServer is a server as a bundle has it.
type BundledServer struct {
	BundleEntry
	Endpoint  string   `json:"endpoint" doc:"The gateway's URL for this server alone, under its own names"`
	Status    string   `json:"status" enum:"active,disabled,needs_authorization,tools_changed"`
	LeftOut   *LeftOut `json:"leftOut,omitempty"`
	LongNames []string `json:"longNames,omitempty" doc:"Only in a reply about one bundle: the first 20 merged names of tools, by the server's latest scan, that the policies list and that are longer than the 64 characters that clients take"`
}

// LeftOut says that a bundle had to do without a server, which has not answered since.
type LeftOut struct {
	At     time.Time `json:"at"`
	Method string    `json:"method" doc:"The request that failed, such as tools/list"`
	Why    string    `json:"why" doc:"Completes the sentence 'The server …'"`
}

// NewBundle asks for a bundle.
type NewBundle struct {
	Name    string        `json:"name"`
	Servers []BundleEntry `json:"servers" doc:"From 1 to 32"`
	Profile string        `json:"profile,omitempty" doc:"Scans each server that names no policy, and gives it this profile's, such as read-only. No policy is overwritten: if the profile's name is taken by other rules, it gets a number"`
}

// BundleChange changes what it names and leaves the rest, all at once or not at all.
type BundleChange struct {
	Add      []BundleEntry `json:"add,omitempty" doc:"Servers to add. For one that the bundle has, changes the alias or policy that is given"`
	Remove   []string      `json:"remove,omitempty" doc:"The names of servers to take out"`
	Profile  string        `json:"profile,omitempty" doc:"As in making a bundle, for the servers in add"`
	Policy   *string       `json:"policy,omitempty" doc:"Which of the bundle's own policies is in force; empty for none"`
	Disabled *bool         `json:"disabled,omitempty" doc:"Refuses every request to the bundle"`
	DryRun   bool          `json:"dryRun,omitempty" doc:"Only reports what would change, and scans nothing"`
}

// ChangedBundle is a bundle after a change.
type ChangedBundle struct {
	Bundle
	Changed []string `json:"changed" nullable:"false" doc:"What changed, in words; empty if nothing did"`
	Notes   []string `json:"notes,omitempty" doc:"In sentences, the grants that a newly chosen policy does not judge yet, since they have an exception"`
}

// CreateBundle makes a bundle.
func (c *Client) CreateBundle(ctx context.Context, bundle NewBundle) (Bundle, error) {
	return send[Bundle](ctx, c, http.MethodPost, path("bundles"), bundle)
}

// Bundles lists the tenant's bundles by name.
func (c *Client) Bundles(ctx context.Context) iter.Seq2[Bundle, error] {
	return list[Bundle](ctx, c, path("bundles"), nil)
}

// Bundle returns one bundle.
func (c *Client) Bundle(ctx context.Context, name string) (Bundle, error) {
	return call[Bundle](ctx, c, http.MethodGet, path("bundles", name))
}

// UpdateBundle changes a bundle from the next request on.
func (c *Client) UpdateBundle(ctx context.Context, name string, change BundleChange) (ChangedBundle, error) {
	return send[ChangedBundle](ctx, c, http.MethodPatch, path("bundles", name), change)
}

// RemoveBundle deletes a bundle with its own policies and its grants, and leaves its servers.
// Without force, one that has grants not yet revoked is refused.
func (c *Client) RemoveBundle(ctx context.Context, name string, force bool) error {
	return remove(ctx, c, withQuery(path("bundles", name), url.Values{"force": flag(force)}))
}
