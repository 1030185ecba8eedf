package rules

import (
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// Facts is what a call is judged by beside its arguments. Only the first two are the agent's to choose.
// A condition on a part that is left out is Unclear, and for a Past call Unknown.
type Facts struct {
	// Name is the tool's.
	Name string
	// Answers is the JSON of the client's answers to a server's questions, or nil.
	Answers   []byte
	Caller    *Identity
	InSession bool
	Now       time.Time
	// Mark reports false for a mark that was not read.
	Mark func(MarkKey) (MarkState, bool)
	Past bool
}

// Identity is who calls.
type Identity struct {
	Label, Person        string
	Groups, LapsedGroups []string
}

// Scope returns who shares a count or a mark: the grant, where the call has no session or no person.
func (f *Facts) Scope(scope string) string {
	if scope == "session" && !f.InSession || scope == "person" && f.Caller != nil && f.Caller.Person == "" {
		return "grant"
	}
	return scope
}

// Owned is True if the facts tell who has the counts and marks of a scope.
func (f *Facts) Owned(scope string) Judgment {
	if scope == "person" && f.Caller == nil {
		return f.lacking("the caller").about(`The scope "person"`)
	}
	return Judgment{Truth: True}
}

func (f *Facts) lacking(what string) outcome {
	if f.Past {
		return outcome{truth: Unknown}
	}
	return unclear(what + " was not supplied")
}

// visitCaller is Path.visit for a path that starts with caller.
func (a *Args) visitCaller(p Path, fn func(found) bool) {
	who := a.Facts.Caller
	switch {
	case who == nil:
		fn(found{outcome: a.Facts.lacking("the caller")})
	case p.readsGroups() && len(who.LapsedGroups) > 0:
		fn(found{outcome: unclear(wantSignIn)})
	default:
		v := who.value(p.steps[0].key)
		if v == nil || a.Spend(1, priceMember+priceExcerpt*len(v.raw)) {
			a.walk(v, p.steps[1:], fn)
		}
	}
}

const wantSignIn = "the person's groups at the identity provider have lapsed, and they must sign in again"

// lacks says why a path of the caller's leads to no value.
func (who *Identity) lacks() string {
	if who.Person == "" {
		return "this grant belongs to no person"
	}
	return "the person is in no group"
}

// value returns nil for what a grant with no person lacks.
func (who *Identity) value(key string) *value {
	switch {
	case key == "label":
		return &value{raw: tree.AppendString(nil, who.Label)}
	case who.Person == "":
		return nil
	case key == "person":
		return &value{raw: tree.AppendString(nil, who.Person)}
	}
	list := []byte{'['}
	for _, group := range slices.Compact(slices.Sorted(slices.Values(who.Groups))) {
		list = tree.AppendString(tree.Comma(list), group)
	}
	return &value{raw: append(list, ']')}
}

// judgeAsLapsed judges a condition on groups both without those that have lapsed and with
// them, since losing a group may allow more as well as less.
func (c *Condition) judgeAsLapsed(args *Args) Judgment {
	who := args.Facts.Caller
	defer func() { args.Facts.Caller = who }()
	args.Facts.Caller = &Identity{Label: who.Label, Person: who.Person, Groups: who.Groups}
	without := c.judge(args)
	args.Facts.Caller.Groups = slices.Concat(who.Groups, who.LapsedGroups)
	if with := c.judge(args); with.Truth != without.Truth {
		return c.settles(unclear(wantSignIn).about("caller.groups"))
	}
	return without
}

// judgeAgainstCaller gives a condition with value_from its value, and judges it.
func (c *Condition) judgeAgainstCaller(args *Args) Judgment {
	var operand *tree.Node
	j := requireValues(*c.from, args, "", func(v *value) string {
		args.Spend(1, 4*priceMessage+4*priceNormalize*len(v.raw))
		operand, _ = tree.ParseJSON(v.raw) // Identity.value wrote it.
		if operand == nil || operand.Kind == tree.String && operand.Text == "" {
			return "it is empty" // Every text contains the empty one.
		}
		return ""
	})
	if j.Truth != True || args.Stopped() {
		return c.settles(j)
	}
	r := reader{Reader: new(tree.Reader), doc: new(Document)}
	build := operatorNamed(c.Op).build
	bound := *c
	bound.test = build(&r, &Condition{Value: operand, ignoreCase: c.ignoreCase})
	if exact := bound.test; c.from.Text == callerPerson && !c.ignoreCase {
		caseless := build(&r, &Condition{Value: operand, ignoreCase: true})
		bound.test = func(a *Args, v *value) outcome {
			return agreed(exact(a, v), caseless(a, v), "the caller's address must be written in lower case")
		}
	}
	return c.settles(bound.judgePath(args))
}
