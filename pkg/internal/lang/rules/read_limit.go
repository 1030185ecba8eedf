package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// limit returns nil for a limit with a mistake, so that it causes no further ones.
func (r *reader) limit(n *tree.Node, id string) *Limit {
	before := len(r.Errors)
	if !r.Object(n, "a limit", Keys("limit")...) {
		return nil
	}
	if counter := n.Get("counter"); counter != nil && counter.Kind == tree.String {
		normalizeAccents(counter)
	}
	l := &Limit{
		Pos:        n.Pos,
		Counter:    r.Name(r.Need(n, "a limit", "counter", `"calls"`), `"counter"`),
		Window:     r.window(r.Need(n, "a limit", "window", `"minute"`)),
		Max:        r.max(r.Need(n, "a limit", "max", "30")),
		Scope:      r.scope(n, Scopes()),
		Conditions: r.conditions(n.Get("conditions"), `"conditions"`, false),
		Message:    r.Text(n.Get("on_deny"), `"on_deny"`),
	}
	l.Sliding = r.sliding(n, l.Window)
	r.increment(l, n)
	for item := range r.oneOrMore(n.Get("per"), `"per"`) {
		p := r.path(item, r.roots)
		l.Per = append(l.Per, p)
		if p.hasWildcard() {
			r.Errorf(item.Pos, `a path in "per" must lead to one value, so it cannot hold [*]`)
		}
	}
	if len(r.Errors) > before {
		return nil
	}
	l.ID, l.Message = id+"/limits/"+l.Counter, cmp.Or(l.Message, l.describe())
	l.mixed = isMixed(l.Conditions)
	return r.counted(l)
}

func (r *reader) scope(n *tree.Node, scopes []string) string {
	scope := cmp.Or(r.Word(n.Get("scope"), `"scope"`, scopes...), "grant")
	r.doc.ReadsCaller = r.doc.ReadsCaller || scope == "person"
	return scope
}

func (r *reader) counted(l *Limit) *Limit {
	r.grow(l.Pos, sizeLimit+len(l.ID)+len(l.Counter)+len(l.Message))
	return l
}

func (r *reader) increment(l *Limit, n *tree.Node) {
	fixed, from := n.Get("increment"), n.Get("increment_from")
	switch {
	case fixed != nil && from != nil:
		r.Errorf(fixed.Pos, `a limit takes "increment" or "increment_from", not both`)
	case fixed != nil:
		l.Increment, _ = r.amount(fixed, `"increment"`)
	case from != nil:
		l.From = new(r.part(from, rootArgs))
	default:
		l.Increment = Unit
	}
}

func (r *reader) rateLimit(n *tree.Node, id, counter string) *Limit {
	if !ExpandRate(n, r.Reader) {
		return nil
	}
	l := &Limit{
		Pos: n.Pos, ID: id + "/rate_limit", Counter: counter, Scope: "grant", Increment: Unit,
		Max: r.max(n.Get("max")), Window: r.window(n.Get("window")),
	}
	l.Sliding = r.sliding(n, l.Window)
	l.Message = l.describe()
	return r.counted(l)
}

// ExpandRate rewrites a rate_limit as {"max", "window"}, and reports whether it is valid.
func ExpandRate(n *tree.Node, notes *tree.Reader) bool {
	r, before := &reader{Reader: notes}, len(notes.Errors)
	if n.Kind != tree.Object {
		count, window, ok := strings.Cut(n.Text, "/")
		if !ok {
			r.Errorf(n.Pos, `"rate_limit" must be like "10/minute" or {"max": 10, "window": 60}, not %s`, n.Describe())
			return false
		}
		*n = *n.New(tree.Object, "").Add("max", n.New(tree.String, count)).Add("window", n.New(tree.String, window))
	}
	r.Object(n, `"rate_limit"`, Keys("rate")...)
	r.max(r.Need(n, `"rate_limit"`, "max", "10"))
	r.sliding(n, r.window(r.Need(n, `"rate_limit"`, "window", `"minute"`)))
	return len(r.Errors) == before
}

func (r *reader) sliding(limit *tree.Node, w Window) bool {
	n := limit.Get("sliding")
	sliding := r.Bool(n, `"sliding"`)
	if sliding && w.Seconds > day {
		r.Errorf(n.Pos, "a sliding window can be at most a day long")
	}
	return sliding
}

func (r *reader) max(n *tree.Node) int64 {
	if n == nil {
		return 0
	}
	amount, exact := r.amount(n, `"max"`)
	if !exact {
		r.Errorf(n.Pos, `"max" can have at most six decimal places`)
	}
	return amount
}

func (r *reader) window(n *tree.Node) Window {
	if n == nil {
		return Window{}
	}
	if _, numeric := plainNumber(strings.TrimSpace(n.Text)); numeric || n.Kind == tree.Number {
		w := windowOfSeconds(r.wholeNumber(n, "a window in seconds", 1, maxWindowSeconds))
		n.Text = w.Name
		if w.Name[0] > '9' {
			n.Kind = tree.String
		}
		return w
	}
	var names []string
	for _, w := range namedWindows() {
		names = append(names, w.Name)
		if tree.Keyword(n.Text) == w.Name {
			n.Text = w.Name
			return w
		}
	}
	r.Errorf(n.Pos, "the window cannot be %s%s", n.Describe(), tree.Choices(n.Text, append(names, "a number of seconds")))
	return Window{}
}

func (l *Limit) describe() string {
	unit := " calls"
	switch {
	case l.From != nil:
		unit = " of " + l.From.Text
	case l.Increment != Unit:
		unit = ""
	case l.Max == Unit:
		unit = " call"
	}
	each := ""
	if len(l.Per) > 0 {
		each = " for each " + describePaths(l.Per)
	}
	window := l.Window.phrase()
	if l.Sliding {
		window = strings.Replace(window, "per", "in any", 1)
	}
	return fmt.Sprintf("The limit %q allows %s%s %s%s.", l.Counter, FormatAmount(l.Max), unit, window, each)
}

// counterKey is what limits that share a count have in common.
type counterKey struct{ name, scope, window string }

func (l *Limit) key() counterKey { return counterKey{l.Counter, l.Scope, l.Window.Name} }

func (r *reader) checkCounters() {
	first := map[counterKey]*Limit{}
	for _, rule := range r.doc.Rules {
		for _, l := range rule.Limits {
			switch other := first[l.key()]; {
			case other == nil:
				first[l.key()] = l
			case other.Max != l.Max:
				r.Errorf(l.Pos, "the counter %s has max %s here and %s at %s; give both one max, or rename one",
					tree.Quote(l.Counter), FormatAmount(l.Max), FormatAmount(other.Max), tree.Quote(other.ID))
			case other.Sliding != l.Sliding:
				r.Errorf(l.Pos, `the counter %s slides in only one of this limit and %s; give both one "sliding", or rename one`, tree.Quote(l.Counter), tree.Quote(other.ID))
			case len(other.Per) != len(l.Per):
				r.Warnf(l.Pos, `the counter %s shares no count with %s, whose "per" differs`, tree.Quote(l.Counter), tree.Quote(other.ID))
			}
		}
	}
}

// checkLimitsPerCall tries each entry's own text as a tool's name. Patterns
// that overlap only on other names, or that the meter leaves untried, are caught
// when such a call is judged.
func (r *reader) checkLimitsPerCall() {
	shared, meter := 0, r.doc.checkingMeter()
	for _, rule := range r.doc.patterned {
		shared += len(rule.Limits)
	}
	for _, rule := range r.doc.Rules {
		if len(rule.Limits) == 0 || shared+len(rule.Limits) <= MaxLimitsPerCall && len(r.doc.exact[rule.Pattern.Text]) < 2 {
			continue
		}
		if meter.Stopped() {
			return
		}
		var counters []counterKey
		for _, applies := range r.doc.Match(rule.Pattern.Text, nil, meter).Rules {
			for _, l := range applies.Limits {
				if len(counters) <= MaxLimitsPerCall && meter.Spend(1+len(counters), priceCompare+len(l.Counter)/8) && !slices.Contains(counters, l.key()) {
					counters = append(counters, l.key())
				}
			}
		}
		if len(counters) > MaxLimitsPerCall {
			r.Errorf(rule.Pos, "a call of %s would meet more than %d limits", tree.Quote(rule.Pattern.Text), MaxLimitsPerCall)
			return
		}
	}
}
