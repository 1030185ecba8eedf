package gateway

import (
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// addGrantOf is addGrant for a key that an admin makes for a person.
func (r *rig) addGrantOf(person *account.Person, label string) {
	grant := account.Grant{ID: secret.NewID(), Server: r.server, Label: label, Policy: "policy"}
	grant.BelongTo(person)
	r.grant, r.key = grant.ID, grant.NewKey(r.tenant)
	r.check(r.Directory().CreateGrant(r.t.Context(), r.tenant, grant))
}

func (r *rig) editPerson(person *account.Person, edit func(*account.Person)) {
	r.t.Helper()
	_, err := r.Directory().UpdatePerson(r.t.Context(), r.tenant, person.ID, infallible(edit))
	r.check(err)
}

func TestTheCallerComesFromTheStore(t *testing.T) {
	t.Parallel()
	r := newRig(t, lambda, withTools(`"file":{"require":[{"conditions":[{"path":"args.author","op":"eq","value_from":"caller.person"}]}]}`,
		`"build":{"require":[{"conditions":[{"path":"caller.label","op":"eq","value":"agent"}]}]}`))
	r.use("build").ran(t)
	r.use("file", `{"author":"","caller":{"person":""}}`).stoppedBy(t, "caller.person")
	r.addGrantOf(r.admitStaff("ann@example.com"), "laptop")
	r.use("build", `{"caller":{"label":"agent"}}`).stoppedBy(t, "caller.label")
	r.use("file", `{"author":"ann@example.com"}`).ran(t)
	r.use("file", `{"author":"bo@example.com"}`).stoppedBy(t, "author")
}

func TestOfficeHoursHoldForAllButAGroup(t *testing.T) {
	t.Parallel()
	r := newRig(t, lambda, withTools(`"write":{"deny_if":[{"conditions":[{"not_during":{"days":"mon-fri","hours":"09:00-18:00","zone":"Europe/Berlin"}},`+
		`{"path":"caller.groups","op":"not_contains_item","value":"sre"}],"on_deny":"Closed."}]}`,
		`"read":{"deny_if":[{"conditions":[{"path":"caller.groups","op":"contains_item","value":"contractors"}],"on_deny":"Not for them."}]}`))
	ann := r.admitStaff("ann@example.com")
	r.addGrantOf(ann, "laptop")
	r.advance(8*time.Hour - 11*time.Second) // It is a Tuesday, and 08:59:59 in Berlin.
	r.use("write").stoppedBy(t, "Closed.")
	r.advance(time.Second)
	r.use("write").ran(t)
	r.advance(9 * time.Hour)
	r.use("write").stoppedBy(t, "Closed.")
	r.use("read").ran(t)

	r.editPerson(ann, func(p *account.Person) { p.ProviderGroups, p.SignedIn = []string{"contractors", "sre"}, r.Now() })
	r.use("write").ran(t)
	r.use("read").stoppedBy(t, "Not for them.")
	// Groups that have lapsed neither permit, nor stop forbidding.
	r.advance(account.SignInTime)
	r.use("write").stoppedBy(t, "")
	r.use("read").stoppedBy(t, "")
	r.editPerson(ann, func(p *account.Person) { p.Groups = []string{"sre"} })
	r.use("write").ran(t)
}
