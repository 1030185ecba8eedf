package account

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

const (
	// SignInTime is how long what rests on one sign-in lasts: its tokens, and the provider's groups.
	SignInTime = 30 * 24 * time.Hour
	// MaxEmail is the length of the longest address.
	MaxEmail = 254
)

// Person is someone who uses a tenant's servers. Each of their calls reads it. It is deleted
// only with its tenant, so that whoever was disabled stays so.
type Person struct {
	ID string `json:"id"`
	// Email is in lower case.
	Email   string    `json:"email"`
	Created time.Time `json:"created"`
	// Groups are those that an admin gave them.
	Groups []string `json:"groups,omitempty"`

	// Issuer and Subject name their account at the provider, from their first sign-in on.
	Issuer  string `json:"issuer,omitzero"`
	Subject string `json:"subject,omitzero"`
	// ProviderGroups are those of their last sign-in, which was at SignedIn.
	ProviderGroups []string  `json:"providerGroups,omitempty"`
	SignedIn       time.Time `json:"signedIn,omitzero"`

	Disabled bool `json:"disabled,omitzero"`
	// Removed says why they are disabled, and decides nothing.
	Removed bool `json:"removed,omitzero"`
	// Epoch is noted in all that the person obtains, which counts only while it is theirs.
	Epoch      int       `json:"epoch,omitzero"`
	EpochBegan time.Time `json:"epochBegan,omitzero"`
}

// NewEpoch ends all that the person has obtained, and forgets what the provider said of them.
// They stay bound to their account there.
func (p *Person) NewEpoch(now time.Time) {
	p.Epoch, p.EpochBegan, p.ProviderGroups = p.Epoch+1, now, nil
}

// GroupsLapsed reports whether the provider's groups are too old to count.
func (p *Person) GroupsLapsed(now time.Time) bool { return !now.Before(p.SignedIn.Add(SignInTime)) }

// LapsedGroups returns the provider's groups if they are too old to count.
func (p *Person) LapsedGroups(now time.Time) []string {
	if p.GroupsLapsed(now) {
		return p.ProviderGroups
	}
	return nil
}

// GroupsAt returns, in order, the groups that count at a time.
func (p *Person) GroupsAt(now time.Time) []string {
	groups := slices.Clone(p.Groups)
	if !p.GroupsLapsed(now) {
		groups = append(groups, p.ProviderGroups...)
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

// PersonKey locates a person's document.
func PersonKey(tenant, id string) store.Key {
	return store.Key{Partition: store.Config(tenant), Sort: "person/" + id}
}

func (d Directory) people(tenant string) named[Person] {
	return named[Person]{
		docs:   d.Docs,
		names:  store.Key{Partition: store.Config(tenant), Sort: "person-email/"},
		target: func(id string) store.Key { return PersonKey(tenant, id) },
	}
}

func noPerson(email string) error {
	return problem.Advise(problem.NotFound.Errorf("there is no person %s", Quoted(email)), "`tollgate person list` shows them", "")
}

// CreatePerson stores a new person.
func (d Directory) CreatePerson(ctx context.Context, tenant string, person Person) error {
	err := d.people(tenant).create(ctx, person.Email, person.ID, person)
	if errors.Is(err, errTaken) {
		return problem.Advise(problem.Conflict.Errorf("%s is among the people already", person.Email), "see `tollgate person show "+person.Email+"`", "")
	}
	return err
}

// Person returns the person with this address, which has been parsed.
func (d Directory) Person(ctx context.Context, tenant, email string) (Person, error) {
	_, it, err := d.people(tenant).find(ctx, email)
	return found(it, err, noPerson(email))
}

// PersonByID returns the person with this id.
func (d Directory) PersonByID(ctx context.Context, tenant, id string) (Person, error) {
	it, err := store.Load[Person](ctx, d.Docs, PersonKey(tenant, id))
	return found(it, err, noPerson(id))
}

// People returns a page of a tenant's people, by address.
func (d Directory) People(ctx context.Context, tenant, after string, limit int) (Page[Person], error) {
	return d.people(tenant).list(ctx, "", after, limit)
}

// AllPeople yields every person of a tenant, by address.
func (d Directory) AllPeople(ctx context.Context, tenant string) iter.Seq2[Person, error] {
	return walk(func(after string, limit int) (Page[Person], error) { return d.People(ctx, tenant, after, limit) })
}

// UpdatePerson changes a person under the rules of store.Update.
func (d Directory) UpdatePerson(ctx context.Context, tenant, id string, change func(*Person) error) (Person, error) {
	return update(ctx, d.Docs, PersonKey(tenant, id), noPerson(id), change)
}

func (d Directory) subjects(tenant string) named[Person] {
	subjects := d.people(tenant)
	subjects.names.Sort = "person-subject/"
	return subjects
}

func subjectName(issuer, subject string) string { return secret.Hash(issuer + "\x00" + subject) }

// PersonOfSubject returns whoever is bound to an account at the provider, or a zero Person.
func (d Directory) PersonOfSubject(ctx context.Context, tenant, issuer, subject string) (Person, error) {
	_, it, err := d.subjects(tenant).find(ctx, subjectName(issuer, subject))
	if it.Value.Issuer != issuer || it.Value.Subject != subject {
		return Person{}, err
	}
	return it.Value, err
}

// NoteSubject lets PersonOfSubject find the person with this id, once they are bound.
func (d Directory) NoteSubject(ctx context.Context, tenant, issuer, subject, id string) error {
	return point(ctx, d.Docs, d.subjects(tenant).pointerKey(subjectName(issuer, subject)), id)
}

// point makes the pointer at key lead to id.
func point(ctx context.Context, docs store.Docs, key store.Key, id string) error {
	_, err := store.Update(ctx, docs, key, func(it *store.Item[pointer]) error {
		if it.Value.ID == id {
			return store.ErrUnchanged
		}
		it.Value.ID = id
		return nil
	})
	return err
}
