package form_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

const detailed = `version: "1"
default: deny
all_tools:
  limits: [{counter: writes, window: day, max: 9}]
tools:
  pay:
    action: require_approval
    reason: |
      Finance reads
      every one.
    deny_if:
      - conditions: [{path: args.amount, op: gt, value: 100, if_absent: true}]
        on_deny: "Too  much.\n"
    limits:
      - {counter: large, window: day, max: 2, conditions: [{path: args.amount, op: gt, value: 50, if_absent: true}], on_deny: Tomorrow.} # Kept.
  save: {limits: [{counter: writes, window: day, max: 9}]}
  send: {limits: [{counter: other, window: hour, max: 1}, {counter: writes, window: day, max: 9}]}
  read: {rate_limit: 5/minute}
  list: {limits: [{counter: read, window: minute, max: 5}]}
`

func TestAnotherTreatmentAndBackLosesNothing(t *testing.T) {
	f := open(t, detailed)
	for _, tool := range []string{"pay", "read", "save"} {
		was := f.Row(tool).Rule
		for _, other := range f.Row(tool).Choices {
			back, err := edit(t, f, tool, to(other)).Set(was)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(string(f.JSON), string(back.JSON)); diff != "" {
				t.Errorf("%s by way of %s: %s", tool, other, diff)
			}
		}
	}
}

func TestAFieldChangesOnlyItsOwnKey(t *testing.T) {
	for _, c := range []struct {
		old, text string
		change    func(*form.Rule)
	}{
		{"value: 100", "value: 200", func(r *form.Rule) { r.Clauses[0].Value = "200" }},
		{"op: gt, value: 100", "op: gte, value: 100", func(r *form.Rule) { r.Clauses[0].Op = "gte" }},
		{"args.amount", "args.total", func(r *form.Rule) { r.Clauses[0].Argument = "total" }},
		{"args.amount", "args.total", func(r *form.Rule) { r.Clauses[0].Argument = "args.total" }},
		{"args.amount", "args.args", func(r *form.Rule) { r.Clauses[0].Argument = "args" }},
		{"max: 2", "max: 3", func(r *form.Rule) { r.Max = "3" }},
		{"require_approval", "deny", to(form.Deny)},
	} {
		if diff := cmp.Diff(strings.Replace(detailed, c.old, c.text, 1), string(edit(t, open(t, detailed), "pay", c.change).Text)); diff != "" {
			t.Error(diff)
		}
	}
	moved := edit(t, open(t, detailed), "pay", func(r *form.Rule) { r.Clauses[0].Effect, r.Clauses[0].Op = form.Require, "lte" })
	if d := decide(moved, "pay", `{"amount":101}`); !strings.Contains(d.Message, "Too  much.") {
		t.Errorf("with another effect it gives %+v", d)
	}
}

func TestAnArgumentNamedArgsKeepsItsPath(t *testing.T) {
	for _, argument := range []string{"args", "args[*]", "args.args.x", `["a b"]`} {
		condition := form.Clause{Effect: form.Require, Argument: argument, Op: "eq", Value: "1"}
		f := edit(t, open(t, detailed), "read", func(r *form.Rule) { r.Clauses = []form.Clause{condition} })
		if got := f.Row("read").Clauses; !slices.Equal(got, []form.Clause{condition}) {
			t.Errorf("%s reads back as %+v", argument, got)
		}
	}
}

func TestAGlobKeepsItsCommas(t *testing.T) {
	condition := form.Clause{Effect: form.DenyIf, Argument: "path", Op: "glob", Value: `**/*.{env,pem}, /x[a,b], "/p,q", /{a,{b,c}}/*`}
	f := edit(t, open(t, detailed), "read", func(r *form.Rule) { r.Clauses = []form.Clause{condition} })
	for path, want := range map[string]policy.Effect{"/k.pem": policy.Deny, "/k.env": policy.Deny, "/xb": policy.Deny, "/p,q": policy.Deny, "/c/d": policy.Deny, "/k.txt": policy.Allow} {
		if d := decide(f, "read", `{"path":"`+path+`"}`); d.Effect != want {
			t.Errorf("%s: %+v", path, d)
		}
	}
	if got := f.Row("read").Clauses; !slices.Equal(got, []form.Clause{condition}) {
		t.Errorf("it reads back as %+v", got)
	}
}

func TestASharedCountChangesForAllOrIsLeft(t *testing.T) {
	f := open(t, detailed)
	if got := f.Row("save").SharedWith(); !slices.Equal(got, []string{"all_tools", "send"}) {
		t.Errorf("save shares with %v", got)
	}
	changed := edit(t, f, "save", func(r *form.Rule) { r.Max = "20" })
	if diff := cmp.Diff(strings.ReplaceAll(detailed, "max: 9", "max: 20"), string(changed.Text)); diff != "" {
		t.Error(diff)
	}
	wider := edit(t, f, "list", func(r *form.Rule) { r.Scope, r.Window = "server", "hour" })
	if read, list := wider.Row("read"), wider.Row("list"); !read.SameLimit(list.Rule) || len(read.SharedWith()) != 1 {
		t.Errorf("they have parted in\n%s", wider.Text)
	}
	apart := edit(t, f, "list", func(r *form.Rule) { r.Max, r.Counter = "7", "" })
	if read := apart.Row("read"); read.Max != "5" || read.SharedWith() != nil || apart.Row("list").Counter != "list_rate" {
		t.Errorf("they have not parted in\n%s", apart.Text)
	}
}

func TestRecordTakesNamesOrPaths(t *testing.T) {
	for typed, want := range map[string]string{"args": "args", `amount, args.items[*].id, ["a,b"]`: `args.amount, args.items[*].id, "args.a,b"`, " ": ""} {
		f, err := open(t, detailed+"record: args.old\n").SetRecord(typed)
		if err != nil || f.Record() != want || !f.Records(want) {
			t.Errorf("%s: %v, %+v", typed, err, f)
		}
	}
}

func TestComparingIsBounded(t *testing.T) {
	var conditions []string
	tools := map[string][]string{}
	for i := range 400 {
		conditions, tools[fmt.Sprint("t", i)] = append(conditions, fmt.Sprintf(`{"path":"args.a%d","op":"exists"}`, i)), nil
	}
	found := open(t, `{"version":"1","default":"allow","all_tools":{"require":[{"conditions":[`+strings.Join(conditions, ",")+`]}]}}`).Compare(tools)
	if last := found[len(found)-1]; len(found) >= 400 || !strings.Contains(last.Message, "may be missing") {
		t.Errorf("%d mismatches, ending in %.100s", len(found), last.Message)
	}
}
