package client

import (
	"context"
	"iter"
	"net/http"
	"time"
)

// Person is someone who uses a tenant's servers. Those who administer it are members.
type Person struct {
	ID             string    `json:"id"`
	Email          string    `json:"email"`
	Status         string    `json:"status" enum:"active,disabled,removed" doc:"Someone who was removed is disabled, and has lost all their credentials"`
	Groups         []string  `json:"groups" nullable:"false" doc:"Those that an admin gave them"`
	ProviderGroups []string  `json:"providerGroups,omitempty" doc:"Those of their last sign-in, for as long as they count"`
	Issuer         string    `json:"issuer,omitempty" doc:"The identity provider that their first sign-in bound them to"`
	SignedIn       time.Time `json:"signedIn,omitzero" doc:"Their last sign-in"`
	Member         string    `json:"member,omitempty" doc:"The member with the same address, who administers whatever the person's status"`
}

// NewPerson asks for a person.
type NewPerson struct {
	Email  string   `json:"email"`
	Groups []string `json:"groups,omitempty"`
}

// PersonChange changes what it names and leaves the rest, all at once or not at all.
type PersonChange struct {
	Groups       *[]string `json:"groups,omitempty" doc:"Replaces the groups that an admin gave them"`
	AddGroups    []string  `json:"addGroups,omitempty"`
	RemoveGroups []string  `json:"removeGroups,omitempty"`
	Disabled     *bool     `json:"disabled,omitempty" doc:"Stops their tokens, their keys and their sign-in. An address that has no entry gets one"`
	Relink       bool      `json:"relink,omitempty" doc:"Lets their next sign-in bind another account at the provider, and ends all that they obtained with the present one"`
}

// ChangedPerson is a person after a change.
type ChangedPerson struct {
	Person
	Changed bool     `json:"changed" doc:"False if all was so already"`
	Notes   []string `json:"notes,omitempty" doc:"What the change does and does not do, in sentences"`
}

// PersonRemoval answers a request to remove a person.
type PersonRemoval struct {
	ChangedPerson
	Removal
}

// PersonDetail is a person with all that they have.
type PersonDetail struct {
	Person
	Reach    []Reach           `json:"reach" nullable:"false" doc:"Where an access rule admits them, by name. While they are disabled, none lets them in"`
	Grants   []Grant           `json:"grants" nullable:"false" doc:"Those that signing in made, and those that an admin made in their name"`
	Clients  []ConnectedClient `json:"clients" nullable:"false"`
	Accounts []UpstreamAccount `json:"accounts" nullable:"false"`
}

// Reach is a server or bundle to which an access rule admits a person.
type Reach struct {
	Server  string        `json:"server" doc:"The name of the server or bundle"`
	Bundle  bool          `json:"bundle,omitempty"`
	URL     string        `json:"url" doc:"What they paste into a client"`
	Rule    AccessRule    `json:"rule" doc:"The first that matches them"`
	Policy  string        `json:"policy,omitempty" doc:"The rule's, or a bundle's own"`
	Servers []BundleEntry `json:"servers,omitempty" doc:"A bundle's servers, each with its policy"`
	Stopped string        `json:"stopped,omitempty" enum:"person_disabled,tenant_suspended,server_disabled,grant_disabled,grant_expired,no_policy" doc:"Why their calls are refused all the same"`
	// Exceptions take the place of the rule's policy, or of those of a bundle's servers.
	Exceptions []Exception `json:"exceptions,omitempty" doc:"The running exceptions of their signed-in grant"`
}

// ConnectedClient is a client that holds the tokens from one consent.
type ConnectedClient struct {
	ID          string    `json:"id"`
	Name        string    `json:"name" doc:"What the client calls itself, which nobody has checked"`
	RedirectsTo string    `json:"redirectsTo" doc:"Where the consent page sent the person back to"`
	Server      string    `json:"server" doc:"The name of the server or bundle"`
	Grant       string    `json:"grant"`
	Connected   time.Time `json:"connected"`
	Refreshed   time.Time `json:"refreshed,omitzero" doc:"When it last got a token"`
	Expires     time.Time `json:"expires" doc:"When the person has to sign in again"`
}

// UpstreamAccount says that a person has connected credentials of their own to a server.
type UpstreamAccount struct {
	Server    string    `json:"server"`
	Kind      string    `json:"kind" enum:"oauth,key"`
	Connected time.Time `json:"connected"`
	Expired   bool      `json:"expired,omitempty" doc:"They have to connect it again"`
	Lent      bool      `json:"lent,omitempty" doc:"The server's scans use it"`
}

// AddPerson makes a person. An address that has an entry already is refused, so that
// nobody is enabled by mistake.
func (c *Client) AddPerson(ctx context.Context, person NewPerson) (ChangedPerson, error) {
	return send[ChangedPerson](ctx, c, http.MethodPost, path("people"), person)
}

// People lists the tenant's people by address, with those who are disabled or removed.
func (c *Client) People(ctx context.Context) iter.Seq2[Person, error] {
	return list[Person](ctx, c, path("people"), nil)
}

// Person returns the person with this address.
func (c *Client) Person(ctx context.Context, email string) (PersonDetail, error) {
	return call[PersonDetail](ctx, c, http.MethodGet, path("people", email))
}

// UpdatePerson changes a person from the next request on.
func (c *Client) UpdatePerson(ctx context.Context, email string, change PersonChange) (ChangedPerson, error) {
	return send[ChangedPerson](ctx, c, http.MethodPatch, path("people", email), change)
}

// RemovePerson disables a person, revokes their grants, and deletes their tokens and upstream
// credentials. Their entry stays, so that no access rule admits them again.
func (c *Client) RemovePerson(ctx context.Context, email string) (ChangedPerson, error) {
	changed := false
	for {
		removal, err := call[PersonRemoval](ctx, c, http.MethodDelete, path("people", email))
		changed = changed || removal.Changed
		if err != nil || removal.Done {
			removal.Changed = changed
			return removal.ChangedPerson, err
		}
	}
}

// DisconnectClient ends the tokens of one of a person's clients. They may connect it again.
func (c *Client) DisconnectClient(ctx context.Context, email, id string) (ConnectedClient, error) {
	return call[ConnectedClient](ctx, c, http.MethodDelete, path("people", email, "clients", id))
}
