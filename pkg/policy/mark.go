package policy

import (
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
)

// MarkKey identifies one mark of a caller's. Policies that name one key share the mark.
type MarkKey struct {
	// Name is in lower case.
	Name string
	// Scope is ScopeSession, ScopeGrant, ScopePerson or ScopeGlobal, as Scope.For leaves it.
	Scope Scope
	// Per is a hash of the values that the mark is for, whatever their spelling, or empty.
	Per string
}

// MarkState is what is known of a mark. The zero value is one that is not set.
type MarkState struct {
	// Until is the first moment at which it is no longer set.
	Until time.Time
	// Spelling is that of the Mark which set Until.
	Spelling int64
}

// Marks is the state of the marks that a request is judged on. A key that is missing
// was not supplied, so a condition on it cannot be judged.
type Marks map[MarkKey]MarkState

// MaxMarksRead bounds the marks that one request can be judged on.
const MaxMarksRead = 2*rules.MaxMarkValues + rules.MaxMarks

func markKey(key rules.MarkKey) MarkKey { return MarkKey{key.Name, Scope(key.Scope), key.Per} }

func (m Marks) lookUp(key rules.MarkKey) (rules.MarkState, bool) {
	state, ok := m[markKey(key)]
	return rules.MarkState(state), ok
}

// MarkFor returns the key and the spelling of a mark for these values, one for each path of its per.
// It reports false for a number that no call could be judged by.
func MarkFor(name string, scope Scope, values ...string) (key MarkKey, spelling int64, ok bool) {
	hashed, ok := rules.ValuesOf(values)
	return MarkKey{rules.Loose(name), scope, hashed.Per()}, hashed.Spelling(), ok
}

// HasMarks reports whether the policy sets, clears or reads any mark.
func (p *Policy) HasMarks() bool { return !p.absent() && len(p.doc.Marks) > 0 }

// MarksNeeded returns the marks that Evaluate may read for the request, and those that its decision
// may set or clear, without their Per. It takes work from the request's Budget as Evaluate does, and
// none for a policy without marks. If that work is stopped, so is an Evaluate with the same Budget.
func (p *Policy) MarksNeeded(req Request) (read, changed []MarkKey) {
	if !p.HasMarks() {
		return nil, nil
	}
	return p.marksNeeded(req, rules.NewArgs(req.Args))
}

// MarksReplayed is MarksNeeded for a request as Replay takes it.
func (p *Policy) MarksReplayed(req Request) (read, changed []MarkKey) {
	if !p.HasMarks() {
		return nil, nil
	}
	return p.marksNeeded(req, rules.RestoreArgs(req.Args))
}

func (p *Policy) marksNeeded(req Request, args *rules.Args) (read, changed []MarkKey) {
	req.lend(&args.Meter)
	defer req.takeBack(&args.Meter)
	args.Facts = req.facts()
	add := func(keys []MarkKey, ref *rules.MarkRef, values rules.Values) []MarkKey {
		key := markKey(ref.Key(&args.Facts, values))
		if len(keys) > MaxMarksRead || !args.Spend(1+len(keys), pricePredicate) || slices.Contains(keys, key) {
			return keys
		}
		return append(keys, key)
	}
	_, matched := p.applying(req, nil, &args.Meter)
	for _, rule := range append(matched, p.ofAnswers(&req, matched)...) {
		for _, ref := range rule.MarksRead() {
			all, _ := ref.Values(args) // Evaluate tells of what is wrong.
			for _, values := range all {
				read = add(read, ref, values)
			}
		}
		for _, m := range rule.Marks {
			changed = add(changed, &m.MarkRef, nil)
		}
		for _, u := range rule.Unmarks {
			changed = add(changed, &u.MarkRef, nil)
		}
	}
	if len(read) > MaxMarksRead {
		args.Exhaust()
		read = read[:MaxMarksRead]
	}
	return read, changed
}

// MarkUse is all that a policy does with one mark.
type MarkUse struct {
	Name string
	// Scope is as the policy has it. For a request it may come to ScopeGrant.
	Scope Scope
	// Values is the number of paths in its per. It tells nothing if the policy only clears the mark.
	Values      int
	Sets, Reads bool
	// Forbids is set if having the mark can stop a call, and Permits if lacking it can, by
	// itself or by way of another mark whose conditions read it.
	Forbids, Permits bool
	// ClearsOnFailure is set if some unmark does not wait for a success.
	Clears, ClearsOnFailure bool
	// For is the longest time that it is set for.
	For time.Duration
	// SetsLoosely is set if some Mark of it is not Firm, and SetsUnasked if the policy gives one no after.
	SetsLoosely, SetsUnasked bool
}

// MarkUses returns each mark that the policy names, once.
func (p *Policy) MarkUses() (uses []MarkUse) {
	if p.absent() {
		return nil
	}
	for _, u := range p.doc.Marks {
		uses = append(uses, MarkUse{
			u.Name, Scope(u.Scope), u.Values, u.Sets, u.Reads, u.Forbids, u.Permits, u.Clears, u.ClearsOnFailure, u.For, u.SetsLoosely, u.SetsUnasked,
		})
	}
	return uses
}
