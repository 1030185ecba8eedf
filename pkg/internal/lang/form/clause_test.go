package form_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// remembering has every key of the clock, the caller, sliding limits and marks. The fields cannot show deep, mixed or the sections.
const remembering = `version: "1"
default: deny
all_tools:
  rate_limit: {max: 90, window: minute, sliding: true} # For all.
tools:
  read:
    mark:
      # Why.
      - name: private
        for: 60m
        scope: person
        conditions: [{any: [{path: args.repo, op: eq, value: a}, {path: args.repo, op: eq, value: b}]}]
  mail:
    deny_if: [{conditions: [{marked: private, scope: person}], on_deny: No mail.}]
    limits: [{counter: mails, window: minute, max: 3, scope: person, sliding: true, per: args}]
  find: {mark: [{name: seen, after: success, for: 10m, per: ["result.orders[*].id"]}]}
  refund: {require: [{conditions: [{marked: seen, per: [args.order]}]}], rate_limit: {max: 30, window: 60, sliding: true}}
  edit: {unmark: [seen, {name: private, scope: person, after: success}]}
  write:
    require:
      - conditions:
          - any:
              - during: {days: [mon, wed-fri], hours: "09:00-18:00", zone: Europe/Berlin, from: 2030-01-01, until: "2031-01-01 12:00"} # Office.
              - {path: caller.groups, op: contains, value: sre}
      - conditions: [{path: args.author, op: eq, value_from: caller.person}, {path: caller.label, op: neq, value: bot}]
    deny_if: [{conditions: [{path: args.sql, op: contains, value: DROP, if_absent: false}]}]
    approve_if: [{conditions: [{not_during: {days: "sat,sun"}}, {not_marked: seen, per: args.id}]}]
  deep:
    require: [{conditions: [{any: [{marked: seen, per: args.a}, {any: [{during: {days: mon}}, {during: {days: tue}}]}]}]}] # Deep.
  mixed:
    require: [{conditions: [{during: {days: mon}}, {any: [{during: {hours: "01:00-02:00"}}, {during: {hours: "03:00-04:00"}}]}]}]
resources:
  allow: ["repo://*"]
  rules:
    "repo://private/*": {mark: [{name: private, for: 1h, scope: person}]} # Secret.
prompts:
  rules:
    "*": {deny_if: [{conditions: [{marked: private, scope: person}]}]}
`

func TestAFieldOfTheNewKeysChangesOnlyItsOwn(t *testing.T) {
	f := open(t, remembering)
	for _, c := range []struct {
		tool, old, text string
		change          func(*form.Rule)
	}{
		{"read", "for: 60m", "for: 2h", func(r *form.Rule) { r.Clauses[0].Mark.For = "2h" }},
		{"read", "value: b}", "value: c}", func(r *form.Rule) { r.Clauses[2].Value = "c" }},
		{"mail", "max: 3,", "max: 4,", func(r *form.Rule) { r.Max = "4" }},
		{"mail", "sliding: true, per: args", "per: args", func(r *form.Rule) { r.Sliding = false }},
		{"mail", ", per: args}]\n  find", "}]\n  find", func(r *form.Rule) { r.Per = "" }},
		{"mail", "No mail.", "Later.", func(r *form.Rule) { r.Clauses[0].Message = "Later." }},
		{"find", "orders[*]", "hits[*]", func(r *form.Rule) { r.Clauses[0].Mark.Per = "result.hits[*].id" }},
		{"refund", "args.order", "args.id", func(r *form.Rule) { r.Clauses[0].Mark.Per = "id" }},
		{"refund", "max: 30", "max: 31", func(r *form.Rule) { r.Max = "31" }},
		{"edit", "[seen, ", "[", func(r *form.Rule) { r.Clauses = r.Clauses[1:] }},
		{"write", "Europe/Berlin", "Asia/Tokyo", func(r *form.Rule) { r.Clauses[0].Time.Zone = "Asia/Tokyo" }},
		{"write", "wed-fri]", "thu]", func(r *form.Rule) { r.Clauses[0].Time.Days = "mon, thu" }},
		{"write", "value: sre", "value: ops", func(r *form.Rule) { r.Clauses[1].Value = "ops" }},
		{"write", "value_from: caller.person", "value_from: caller.label", func(r *form.Rule) { r.Clauses[2].Op = "eq caller.label" }},
		{"write", "value: DROP", "value: ALTER", func(r *form.Rule) { r.Clauses[4].Value = "ALTER" }},
		{"write", "op: contains, value: DROP", "op: contains_text, value: DROP", func(r *form.Rule) { r.Clauses[4].Op = "contains_text" }},
	} {
		if diff := cmp.Diff(strings.Replace(remembering, c.old, c.text, 1), string(edit(t, f, c.tool, c.change).Text)); diff != "" {
			t.Errorf("%s: %s", c.text, diff)
		}
	}
	faster, err := f.SetRate("91/minute")
	if err != nil || string(faster.Text) != strings.Replace(remembering, "max: 90", "max: 91", 1) {
		t.Errorf("another rate: %v, %+v", err, faster)
	}
}

func TestNoNewKeyIsLostOnTheWayThroughFields(t *testing.T) {
	f := open(t, remembering)
	if f.Row("deep").Treatment != form.Custom || f.Row("mixed").Treatment != form.Custom || !slices.Equal(f.Unshown(), []string{"resources", "prompts"}) {
		t.Errorf("the fields claim %+v, and leave out %v", f.Row("deep"), f.Unshown())
	}
	for _, tool := range []string{"read", "mail", "find", "refund", "edit", "write"} {
		was := f.Row(tool).Rule
		for _, other := range []form.Treatment{form.Allow, form.Deny} {
			back, err := edit(t, f, tool, to(other)).Set(was)
			if err != nil || was.Treatment == form.Custom || string(back.JSON) != string(f.JSON) {
				t.Errorf("%s by way of %s: %v, %+v", tool, other, err, back)
			}
		}
		afresh := edit(t, open(t, yamlStart), tool, func(r *form.Rule) { *r = was })
		if got := afresh.Row(tool).Rule; !got.Equal(was) {
			t.Errorf("%+v, written afresh, reads as %+v", was, got)
		}
	}
}

func TestOfficeHoursExceptForAGroup(t *testing.T) {
	hours, group := form.Times{Days: "mon-fri", Hours: "09:00-18:00", Zone: "Europe/Berlin"}, form.AboutGroups
	for _, clauses := range [][]form.Clause{
		{{Effect: form.Require, About: form.AboutTime, Op: "during", Time: hours}, {Effect: form.Or, About: group, Op: "contains_item", Value: "sre"}},
		{{Effect: form.DenyIf, About: form.AboutTime, Op: "not_during", Time: hours}, {Effect: form.And, About: group, Op: "not_contains_item", Value: "sre"}},
	} {
		f := edit(t, open(t, commented), "read", func(r *form.Rule) { r.Clauses = clauses })
		if got := f.Row("read").Clauses; !slices.Equal(got, clauses) {
			t.Errorf("%+v reads back as %+v", clauses, got)
		}
		for _, who := range []policy.Identity{{}, {Person: "a@example.com"}, {Person: "b@example.com", Groups: []string{"sre"}}} {
			for hour, open := range map[int]bool{7: false, 8: true, 17: false} {
				d := f.Policy.Evaluate(policy.Request{Name: "read", Identity: &who}, time.Date(2030, 1, 7, hour, 0, 0, 0, time.UTC))
				if (d.Effect == policy.Allow) != (open || who.Groups != nil) {
					t.Errorf("%+v at %d gets %+v by\n%s", who, hour, d, f.Excerpt("read"))
				}
			}
		}
	}
}

func TestABadClauseIsRefusedWithItsCause(t *testing.T) {
	weekdays := form.Clause{Effect: form.Require, About: form.AboutTime, Op: "during", Time: form.Times{Days: "mon-fri"}}
	and, or := weekdays, weekdays
	and.Effect, or.Effect = form.And, form.Or
	for want, clauses := range map[string][]form.Clause{
		"no time zone":             {{Effect: form.Require, About: form.AboutTime, Op: "during", Time: form.Times{Days: "mon", Zone: "Berlin"}}},
		"give the days":            {{Effect: form.Require, About: form.AboutTime, Op: "during", Time: form.Times{Zone: "UTC"}}},
		"how long":                 {{Effect: form.SetMark, Mark: form.Mark{Name: "a"}}},
		"name the mark":            {{Effect: form.ClearMark}},
		"takes no conditions":      {{Effect: form.ClearMark, Mark: form.Mark{Name: "a"}}, and},
		`"person" elsewhere`:       {{Effect: form.DenyIf, About: form.AboutMark, Op: "marked", Mark: form.Mark{Name: "private"}}},
		"cannot mix":               {weekdays, and, or},
		"does not begin":           {or},
		"takes one name":           {{Effect: form.DenyIf, About: form.AboutGroups, Op: "contains_item", Value: "interns, guests"}},
		"an agent fills in":        {{Effect: form.Require, Argument: "grant.label", Op: "eq", Value: "a"}},
		"caller.groups is not tak": {{Effect: form.Require, Argument: "caller.groups", Op: "contains_item", Value: "sre"}},
	} {
		rule := form.Rule{Tool: "new", Treatment: form.Allow, Clauses: clauses}
		if _, err := open(t, remembering).Set(rule); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %s", clauses, err, want)
		}
	}
}

func TestAllUsesOfAMarkChangeTogether(t *testing.T) {
	f := open(t, yamlStart+"tools:\n  a: {mark: [{name: m, for: 1h}]}\n  b: {deny_if: [{conditions: [{marked: m}]}]}\n")
	a, b := f.Row("a").Rule, f.Row("b").Rule
	a.Clauses[0].Mark.Scope, b.Clauses[0].Mark.Scope = "person", "person"
	if _, err := f.Set(a); err == nil {
		t.Error("the scopes disagree")
	}
	if both, err := f.SetTogether([]form.Rule{a, b}); err != nil || strings.Count(string(both.Text), "scope: person") != 2 {
		t.Errorf("%v, %+v", err, both)
	}
}

func TestASharedCountSlidesForAllAndKeepsEachPer(t *testing.T) {
	f := open(t, yamlStart+"tools:\n  a: {rate_limit: 5/minute}\n  b: {limits: [{counter: a, window: minute, max: 5, per: [args.id]}]}\n")
	f = edit(t, f, "a", func(r *form.Rule) { r.Sliding, r.Per = true, "args" })
	if a, b := f.Row("a"), f.Row("b"); !a.Sliding || !b.Sliding || a.Per != "args" || b.Per != "args.id" {
		t.Errorf("the text is\n%s", f.Text)
	}
}

func TestANewTestSuitsItsArgumentsType(t *testing.T) {
	arguments := form.ArgumentsOf(map[string]string{"args.sql": "string", "args.batch": "array", "args.batch[*]": "string", "args.odd": ""})
	for typed, want := range map[string]string{
		"sql contains_text": "sql contains_text", "sql contains_item": "sql contains_text", "args.sql max_items": "args.sql max_chars",
		"batch contains_text": "batch[*] contains_text", "batch max_chars": "batch[*] max_chars", "batch max_items": "batch max_items",
		"odd contains_item": "odd contains_item", "batch contains": "batch contains",
	} {
		argument, op, _ := strings.Cut(typed, " ")
		rule := form.Rule{Treatment: form.Allow, Clauses: []form.Clause{{Effect: form.DenyIf, Argument: argument, Op: op}}}
		fitted := arguments.Fitted(rule, form.Rule{})
		if c := fitted.Clauses[0]; c.Argument+" "+c.Op != want || arguments.Doubts(fitted) != nil {
			t.Errorf("%s became %+v, with the doubts %q", typed, c, arguments.Doubts(fitted))
		}
		if kept := arguments.Fitted(rule, rule); !kept.Equal(rule) || (arguments.Doubts(rule) == nil) != (typed == want) {
			t.Errorf("%s, which the text had, became %+v, with the doubts %q", typed, kept, arguments.Doubts(rule))
		}
	}
	offers := func(c form.Clause, name string) bool {
		return slices.ContainsFunc(arguments.Operators(c), func(op form.Operator) bool { return op.Name == name })
	}
	if offers(form.Clause{}, "contains") || offers(form.Clause{}, "max_len") || !offers(form.Clause{Op: "max_len"}, "max_len") ||
		offers(form.Clause{Argument: "sql"}, "max_items") || !offers(form.Clause{Argument: "batch"}, "max_items") {
		t.Error("a test is offered where it does not belong")
	}
}

func TestAMarkThatLeavingOutAnArgumentAvoidsIsDoubted(t *testing.T) {
	rule := form.Rule{Treatment: form.Allow, Clauses: []form.Clause{{Effect: form.SetMark}, {Effect: form.And, Argument: "repo", Op: "neq", Value: "docs"}}}
	if doubts := (form.Arguments{}).Doubts(rule); len(doubts) != 1 || !strings.Contains(doubts[0], "leaves out repo") {
		t.Errorf("got %q", doubts)
	}
	rule.Clauses[1].Optional = true
	if doubts := (form.Arguments{}).Doubts(rule); doubts != nil {
		t.Errorf("got %q", doubts)
	}
}
