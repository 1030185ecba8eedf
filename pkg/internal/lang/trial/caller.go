package trial

import (
	"cmp"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// who is a step's caller as written.
type who struct {
	Given
	grant, session string
}

// who reads the keys that name a caller, and takes the others from usual. Groups go with their person.
func (r *reader) who(n *tree.Node, usual who) who {
	w := usual
	w.grant = cmp.Or(r.Name(n.Get("grant"), `"grant"`), w.grant)
	w.session = cmp.Or(r.Name(n.Get("session"), `"session"`), w.session)
	w.Label = cmp.Or(r.Name(n.Get("label"), `"label"`), w.Label)
	if person := n.Get("person"); person != nil {
		w.Person, w.Groups = r.Name(person, `"person"`), nil
	}
	if groups := n.Get("groups"); groups != nil {
		items := []*tree.Node{groups}
		if groups.Kind != tree.String {
			items = r.List(groups, `"groups"`)
		}
		w.Groups = nil
		for _, item := range items {
			w.Groups = append(w.Groups, r.Name(item, "a group"))
		}
	}
	return w
}

// caller gives each label a grant of its own, and each person, unless the grant is named.
func (r *reader) caller(n *tree.Node, w who) (policy.Caller, policy.Identity) {
	w.Label = cmp.Or(w.Label, w.grant)
	identity, err := w.identity()
	if err != nil {
		r.Errorf(n.Pos, "%v", err)
	}
	return policy.Caller{Grant: cmp.Or(w.grant, w.Label, identity.Person), Session: w.session, Person: identity.Person}, identity
}

// checkGrants refuses a grant whose person changes, which none can.
func (r *reader) checkGrants(list *tree.Node, steps []step) {
	first := map[string]step{}
	for i, s := range steps {
		if earlier, seen := first[s.caller.Grant]; !seen {
			first[s.caller.Grant] = s
		} else if earlier.caller.Person != s.caller.Person && s.line > 0 && earlier.line > 0 {
			r.Errorf(list.Items[i].Pos, `the grant %s has another "person" than on line %d; a grant's person never changes, so give each step the same one, or name another "grant"`,
				tree.Quote(s.caller.Grant), earlier.line)
		}
	}
}
