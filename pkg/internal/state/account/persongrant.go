package account

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"iter"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// personMark starts the id of a grant that belongs to a person, and is in no other. So a
// version without people, which would not stop such a grant with its person, does not find it.
const personMark = "1"

func isPersonsGrant(id string) bool { return strings.HasPrefix(id, personMark) }

// IsGrantID reports whether text has the form of a grant's id.
func IsGrantID(text string) bool { return isID(text, personMark) }

// BelongTo gives a grant that has neither been stored nor got its key to a person.
func (g *Grant) BelongTo(person *Person) {
	g.ID, g.Person = personMark+g.ID[len(personMark):], person.ID
}

// SignedInGrantID returns the id of a person's signed-in grant for a server or bundle. It is
// the same each time that they sign in, and so are the names of the grant's counters.
func SignedInGrantID(person, server string) string {
	sum := sha256.Sum256([]byte(person + "/" + server))
	return (personMark + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])))[:secret.IDLength]
}

// Ended reports whether a signed-in grant has to be revived before its person can use it.
func (g *Grant) Ended(person *Person) bool { return !g.Revoked.IsZero() || g.Epoch != person.Epoch }

// SignedInGrant returns a person's signed-in grant for the server or bundle with this id. It
// makes it if need be, or revives one that has ended, without any key, token or exception of before.
func (d Directory) SignedInGrant(ctx context.Context, tenant, server string, person *Person, now time.Time) (Grant, error) {
	fresh := Grant{
		ID: SignedInGrantID(person.ID, server), Server: server, Label: plain.Cut(person.Email, maxLabel), Created: now,
		Person: person.ID, SignedIn: true, Epoch: person.Epoch,
	}
	// Nobody else can want these names, so they come first, and the grant is never unlisted.
	for _, key := range []store.Key{d.grants(tenant).pointerKey(fresh.name()), d.grantsOf(tenant).pointerKey(fresh.nameAtPerson())} {
		if err := point(ctx, d.Docs, key, fresh.ID); err != nil {
			return Grant{}, err
		}
	}
	it, err := store.Update(ctx, d.Docs, GrantKey(tenant, fresh.ID), func(it *store.Item[Grant]) error {
		switch g := &it.Value; {
		case !it.Exists():
			*g = fresh
		case g.Epoch > person.Epoch:
			return errSignInEnded()
		case g.Ended(person):
			g.Revoked, g.Epoch, g.Life, g.Exceptions = time.Time{}, person.Epoch, g.Life+1, nil
			g.DropKeys()
		default:
			return store.ErrUnchanged
		}
		return nil
	})
	return it.Value, err
}

func (g *Grant) nameAtPerson() string { return g.Person + "/" + g.ID }

func (d Directory) grantsOf(tenant string) named[Grant] {
	grants := d.grants(tenant)
	grants.names.Sort = "grant-person/"
	return grants
}

// GrantsOf yields every grant that belongs to the person with this id, revoked ones too.
func (d Directory) GrantsOf(ctx context.Context, tenant, person string) iter.Seq2[Grant, error] {
	return walk(func(after string, limit int) (Page[Grant], error) {
		return d.grantsOf(tenant).list(ctx, person+"/", after, limit)
	})
}
