package policy

// Caller is all that a call's counts may belong to. Its ids are whatever tells
// them apart where the counting is done; one that never differs may be empty.
type Caller struct {
	Tenant, Server, Policy, Grant, Session, Person string
}

// CounterKey identifies one count within a tenant: charges fall on the same count
// exactly when their keys are equal. It holds no policy version and no maximum, so
// an edit of the policy does not reset a budget.
type CounterKey struct {
	// Caller holds only the id that Scope picks, and for ScopeSession the grant's too,
	// and for ScopePerson the server's.
	Caller               Caller
	Scope                Scope
	Counter, Window, Per string
	// End is that of the window, in Unix seconds, and 0 for total.
	End int64
}

// Key returns the count that the charge falls on when this caller pays it.
func (c *Charge) Key(caller Caller) CounterKey {
	key := CounterKey{Scope: c.Scope, Counter: c.Counter, Window: c.Window, Per: c.Per}
	switch c.Scope {
	case ScopeSession:
		key.Caller.Grant, key.Caller.Session = caller.Grant, caller.Session
	case ScopeGrant:
		key.Caller.Grant = caller.Grant
	case ScopePerson:
		key.Caller.Person, key.Caller.Server = caller.Person, caller.Server
	case ScopePolicy:
		key.Caller.Policy = caller.Policy
	case ScopeServer:
		key.Caller.Server = caller.Server
	case ScopeGlobal:
		key.Caller.Tenant = caller.Tenant
	}
	if !c.End.IsZero() {
		key.End = c.End.Unix()
	}
	return key
}
