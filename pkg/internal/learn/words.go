package learn

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

// Less traffic than this gets a warning.
const (
	enoughTraffic = 100
	enoughTime    = 24 * time.Hour
)

func (d *draft) heading(warnings []string) []string {
	all := []string{fmt.Sprintf("Learnt from the traffic of %s: %s by %s, %s.", d.subject.Name, counted(d.All.Calls, "call"), counted(len(d.Grants), "grant"), d.All.period())}
	if n := d.Omitted[Omission{Reason: refused}]; n > 0 {
		all = append(all, fmt.Sprintf("Nothing was learnt from %s that did not pass the gateway.", counted(n, "call")))
	}
	for _, warning := range warnings {
		all = append(all, "", "Warning: "+warning)
	}
	return append(all, "")
}

func (u *Use) evidence() string {
	grants := counted(len(u.Grants), "grant")
	if len(u.Grants) > countedGrants {
		grants = "over " + counted(countedGrants, "grant")
	}
	return fmt.Sprintf("%s by %s, %s.", counted(u.Calls, "call"), grants, u.period())
}

func (u *Use) period() string {
	if moment(u.First) == moment(u.Last) {
		return "at " + moment(u.First)
	}
	return "from " + moment(u.First) + " to " + moment(u.Last)
}

func (d *draft) nothingLearnt() error {
	message := fmt.Sprintf("there is nothing to learn from: no call of %s passed the gateway from %s to %s", d.subject.Name, moment(d.Since), moment(d.Until))
	if why := d.omissions(); len(why) > 0 {
		return problem.Invalid.Errorf("no call of %s could be learnt from. %s", d.subject.Name, strings.TrimSuffix(strings.Join(why, " "), "."))
	}
	if n := d.LeftOut(); n > 0 {
		return problem.Invalid.Errorf("%s, which refused %s; gather calls under a policy in shadow mode", message, counted(n, "call"))
	}
	return problem.Invalid.Errorf("%s; choose an earlier since, or let the agent work first", message)
}

// warnings begins with where the policy is wider than today's.
func (d *draft) warnings() (all []string) {
	warn := func(format string, names []string) {
		if len(names) > 0 {
			all = append(all, fmt.Sprintf(format, listed(names)))
		}
	}
	if policies := slices.Clone(d.All.Policies); len(policies) > 1 {
		policies[0] = cmp.Or(policies[0], "none")
		warn("The calls' grants have different policies (%s), and this one allows each grant what any of them did. Learn from one grant for less.", policies)
	}
	warn("These restrictions hold for only some of the grants today, and were not kept: %s.", d.dropped)
	warn("These rules on contents hold for only some of the grants today, and were kept for all, so they may stop what the others did: %s.", d.spread)
	warn("These policies, which none of these grants has, search calls or results, and this one does not: %s. If it is to replace one of them, add that.", d.unsearched)
	warn("Policies that none of these grants has ask a person about tools that this one does not: %s. If it is to replace one of them, add that.", d.unasked)
	warn("Shadow mode's default would have refused calls of %s, which this policy allows.", d.names(func(_ Name, u *Use) bool { return u.Unnamed > 0 }))
	warn("Only calls that failed at the server, or whose answer was withheld, named these folders or hosts, which this policy allows: %s. Remove those that the agent should not have tried.", d.tried)
	all = append(all, d.omissions()...)
	if span := d.All.Last.Sub(d.All.First); d.All.Calls < enoughTraffic || span < enoughTime {
		all = append(all, fmt.Sprintf("There is too little traffic to rely on: %s within %s. With fewer than %d calls, or less than a day, the policy may refuse ordinary work.",
			counted(d.All.Calls, "call"), length(span), enoughTraffic))
	}
	warn("These tools had fewer than "+strconv.Itoa(enoughCalls)+" calls, so their rules rest on little: %s.",
		d.names(func(n Name, u *Use) bool { return n.Kind == policy.Tool && u.Calls < enoughCalls }))
	warn("No call of %s succeeded. Remove what the agent does not need.", d.names(func(n Name, u *Use) bool { return n.Kind == policy.Tool && u.Errors == u.Calls }))
	warn("These tools' names look alike, and a server may take them for one: %s.", d.lookalikes())
	if d.Listened {
		all = append(all, "The record of a subscription names only its first resource, so add any others that the agent subscribes to.")
	}
	return append(all, d.valueWarnings()...)
}

// names quotes those that were learnt, and meet a test.
func (d *draft) names(test func(Name, *Use) bool) (names []string) {
	for name, use := range d.Uses {
		if use.Calls > 0 && test(name, use) {
			names = with(names, tree.Quote(name.Text))
		}
	}
	return names
}

func (d *draft) lookalikes() []string {
	spellings := map[string]int{}
	for tool := range d.tools {
		spellings[rules.Loose(tool)]++
	}
	return d.names(func(n Name, _ *Use) bool { return n.Kind == policy.Tool && spellings[rules.Loose(n.Text)] > 1 })
}

func (d *draft) omissions() (all []string) {
	sorted := slices.SortedFunc(maps.Keys(d.Omitted), func(a, b Omission) int {
		return cmp.Or(d.Omitted[b]-d.Omitted[a], strings.Compare(a.About, b.About))
	})
	for reason, why := range []string{
		flaggedInShadow: "that a rule would have refused in shadow mode",
		refusedToday:    "that the grant's policy refuses today",
		unwritable:      "whose name was cut or concealed in the record, or cannot stand in a policy as just that name",
		oneTooMany:      "beyond the first " + strconv.Itoa(maxNames) + " names",
	} {
		calls, names := 0, []string(nil)
		for _, o := range sorted {
			if o.Reason != Reason(reason) {
				continue
			}
			if calls += d.Omitted[o]; o.About != "" {
				names = append(names, tree.Quote(o.About))
			}
		}
		if calls > 0 && why != "" {
			all = append(all, strings.TrimSuffix(fmt.Sprintf("Nothing was learnt from %s %s: %s", counted(calls, "call"), why, listed(names)), ": ")+".")
		}
	}
	return all
}

// valueWarnings says how to get conditions where the values were missing.
func (d *draft) valueWarnings() []string {
	var until time.Time
	for _, use := range d.tools {
		if use.BlindUntil.After(until) {
			until = use.BlindUntil
		}
	}
	blind := d.names(func(_ Name, u *Use) bool { return u.Blind > 0 })
	switch {
	case len(blind) == 0:
		return nil
	case d.LastValues.After(until):
		return []string{fmt.Sprintf("Some calls of %s kept no values, so the arguments that they gave have no conditions. For those, learn from the calls since %s.",
			listed(blind), until.UTC().Add(time.Millisecond).Format("2006-01-02T15:04:05.000Z"))}
	}
	return []string{fmt.Sprintf(`No values were recorded for calls of %s, so their folders, hosts, sets and ranges are not known. `+
		`Add "record: [args]" to the policy in force, let the agent work, and learn from the calls since then.`, listed(blind))}
}

// inherited passes on what a check says of the rules that were kept, since it finds nothing in the learnt ones.
func inherited(found []source.Diagnostic) (warnings []string) {
	const most = 10
	for _, w := range found {
		warning := "A check warns of a rule that was kept from today: " + plain.Sentence(plain.Line(w.Message))
		if len(warnings) < most && !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

func listed(names []string) string {
	const most = 30
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

func these(n int, noun string) string {
	if n == 1 {
		return "this " + noun
	}
	return "one of these " + noun + "s"
}

func moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04Z") }

// length rounds up.
func length(d time.Duration) string {
	w := windows[0]
	for _, longer := range windows {
		if d >= 2*longer.length {
			w = longer
		}
	}
	return counted(int(d/w.length)+1, w.name)
}
