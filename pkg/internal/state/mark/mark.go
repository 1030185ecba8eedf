// Package mark keeps the marks that policies set, clear and read.
//
// Each of an owner's marks has a generation, and clearing it raises that. A mark is stored with
// the generation that it was set under, and holds only while that is the present one. So one
// write clears a mark for all of its values, and no write has to wait for another.
//
// A read sees every Apply that returned before it began, on any instance. After an error of
// Apply any part of it may have been made, and the agent must not get the call's answer.
package mark

import (
	"fmt"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/counter"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// Owner says whose marks a call meets.
type Owner struct {
	Tenant string
	Grant  *account.Grant
	// Session tells the grant's MCP sessions apart. Where it is empty, a session's marks are the grant's.
	Session string
	// Shadow selects the marks of shadow mode, which no enforced policy reads.
	Shadow bool
}

// locate returns the stored name of a mark, and the path of what it is of no use without. The
// name holds no server and no policy, so that all which the owner meets share the mark. It is a
// stored format: a change would clear every mark.
func (o Owner) locate(key policy.MarkKey) (name store.Counter, path string, err error) {
	scope, id, session, reset := key.Scope, "", "", 0
	if scope == policy.ScopeSession && o.Session == "" || scope == policy.ScopePerson && o.Grant.Person == "" {
		scope = policy.ScopeGrant
	}
	owner := account.Owner{Tenant: o.Tenant}
	switch scope {
	case policy.ScopeSession:
		session = o.Session
		fallthrough
	case policy.ScopeGrant:
		id, reset = o.Grant.ID, o.Grant.Reset
		owner.Server, owner.Grant, owner.Life = o.Grant.Server, id, reset+1
	case policy.ScopePerson:
		id = o.Grant.Person
	case policy.ScopeGlobal:
	default:
		return name, "", fmt.Errorf("the mark %q cannot have the scope %q", key.Name, scope)
	}
	kind := "mark"
	if o.Shadow {
		kind = "shadow mark"
	}
	return store.Counter{Tenant: o.Tenant, Name: counter.Name(kind, reset, string(scope), id, session, key.Name)}, owner.Path(), nil
}

// valueOf returns the stored form of the values that a mark is for, be there none.
func valueOf(key policy.MarkKey) string { return counter.Name("mark's values", 0, key.Per) }

// Generations holds, by stored name, the generations that a call has read or has itself led to.
// It is not safe for concurrent use.
type Generations map[string]int64
