package form_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func open(t fataler, text string) *form.Form {
	t.Helper()
	f, err := form.Open(text)
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return f
}

func edit(t fataler, f *form.Form, tool string, change func(*form.Rule)) *form.Form {
	t.Helper()
	rule := f.Row(tool).Rule
	change(&rule)
	edited, err := f.Set(rule)
	if err != nil {
		t.Fatalf("setting %+v: %v", rule, err)
	}
	return edited
}

func to(v form.Treatment) func(*form.Rule) {
	return func(r *form.Rule) { r.Treatment = v }
}

func decide(f *form.Form, tool, args string) policy.Decision {
	return f.Policy.Evaluate(policy.Request{Name: tool, Args: []byte(args)}, time.Now())
}

const commented = `// Ours.
{
  "version": "1",
  "default": "deny",
  "hide": ["drop_*"],
  "tools": {
    // Harmless.
    "read": {},
    "save": {"rate_limit": "5/minute"},
    "pay": {
      "action": "require_approval", // Finance asked for this.
      "limits": [{"counter": "spend", "window": "day", "max": 500, "increment_from": "args.amount"}],
    },
    "admin_*": {"action": "deny"},
    "admin_list": {},
  },
}
`

func TestRowsSayWhatThePolicyDoes(t *testing.T) {
	f := open(t, commented)
	for tool, want := range map[string]form.Treatment{
		"read": form.Allow, "save": form.Limit, "unnamed": form.Hide,
		"pay": form.Custom, "admin_*": form.Custom, "admin_list": form.Custom, "drop_all": form.Custom, "READ": form.Custom,
	} {
		if got := f.Row(tool); got.Treatment != want {
			t.Errorf("%s: got %+v, want %s", tool, got, want)
		}
	}
}

func TestAnEditChangesOnlyItsOwnLines(t *testing.T) {
	f := edit(t, open(t, commented), "save", func(r *form.Rule) { r.Max = "7" })
	f = edit(t, f, "list", to(form.Approve))
	want := strings.NewReplacer(
		`"5/minute"`, `{"max": 7, "window": "minute"}`,
		`"admin_list": {},`, `"admin_list": {},`+"\n"+`    "list": {"action": "require_approval"},`,
	).Replace(commented)
	if diff := cmp.Diff(want, string(f.Text)); diff != "" {
		t.Error(diff)
	}
	if before, after := decide(open(t, commented), "save", "{}"), decide(f, "save", "{}"); after.Charges[0].Counter != before.Charges[0].Counter {
		t.Errorf("a new max moved the count from %+v to %+v", before.Charges, after.Charges)
	}
}

func TestYAMLStaysYAML(t *testing.T) {
	f := open(t, "# Ours.\nversion: \"1\"\ndefault: deny # Always.\ntools:\n  # Harmless.\n  read: {}\n  save:\n    rate_limit: 5/minute\n")
	f = edit(t, edit(t, f, "read", to(form.Deny)), "true", to(form.Hide))
	f = edit(t, f, "no", to(form.Allow))
	for _, want := range []string{"# Ours.\n", "default: deny # Always.\n", "  # Harmless.\n  read:\n    action: deny\n", "rate_limit: 5/minute\n"} {
		if !strings.Contains(string(f.Text), want) {
			t.Errorf("%q is not in\n%s", want, f.Text)
		}
	}
}

func TestACustomRuleCanOnlyBeHiddenAndComesBackWhole(t *testing.T) {
	f := open(t, commented)
	for _, v := range []form.Treatment{form.Allow, form.Limit, form.Approve, form.Deny} {
		if _, err := f.Set(form.Rule{Tool: "pay", Treatment: v}); err == nil {
			t.Errorf("%s replaced a custom rule", v)
		}
	}
	hidden := edit(t, f, "pay", to(form.Hide))
	if d := decide(hidden, "pay", `{"amount":1}`); d.Effect != policy.Deny {
		t.Errorf("hidden, it gives %+v", d)
	}
	if diff := cmp.Diff(commented, string(edit(t, hidden, "pay", to(form.Custom)).Text)); diff != "" {
		t.Error(diff)
	}
}

func TestConditions(t *testing.T) {
	for _, c := range []struct {
		condition              form.Clause
		passes, stopped, empty string
	}{
		{form.Clause{Effect: "deny_if", Argument: "amount", Op: "gt", Value: "100"}, `{"amount":100}`, `{"amount":100.01}`, "deny"},
		{form.Clause{Effect: "deny_if", Argument: "amount", Op: "gt", Value: "100", Optional: true}, `{"amount":1}`, `{"amount":101}`, "allow"},
		{form.Clause{Effect: "approve_if", Argument: "to", Op: "not_in", Value: `a, "b,c"`}, `{"to":"b,c"}`, `{"to":"b"}`, "approval"},
		{form.Clause{Effect: "require", Argument: "path", Op: "under", Value: "/srv/my files"}, `{"path":"/srv/my files/a"}`, `{"path":"/etc"}`, "deny"},
		{form.Clause{Effect: "require", Argument: `["a.b"]`, Op: "eq", Value: `"true"`, Optional: true}, `{"a.b":"true"}`, `{"a.b":true}`, "allow"},
	} {
		f := edit(t, open(t, commented), "read", func(r *form.Rule) { r.Clauses = append(r.Clauses, c.condition) })
		if got := f.Row("read").Clauses; !slices.Equal(got, []form.Clause{c.condition}) {
			t.Errorf("%+v reads back as %+v", c.condition, got)
		}
		if decide(f, "read", c.passes).Effect != policy.Allow || decide(f, "read", c.stopped).Effect == policy.Allow || decide(f, "read", "{}").Effect.String() != c.empty {
			t.Errorf("%+v decides wrongly as\n%s", c.condition, f.Excerpt("read"))
		}
	}
}

func TestABadFieldIsRefusedWithItsCause(t *testing.T) {
	for want, rule := range map[string]form.Rule{
		`"max"`:    {Treatment: form.Limit, Max: "many", Window: "minute", Scope: "grant"},
		"a value":  {Treatment: form.Allow, Clauses: []form.Clause{{Effect: "require", Argument: "a", Op: "eq"}}},
		"number":   {Treatment: form.Allow, Clauses: []form.Clause{{Effect: "require", Argument: "a", Op: "lt", Value: "ten"}}},
		"argument": {Treatment: form.Allow, Clauses: []form.Clause{{Effect: "require", Op: "lt", Value: "1"}}},
	} {
		rule.Tool = "read"
		if _, err := open(t, commented).Set(rule); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %s", rule, err, want)
		}
	}
}

func TestAdoptKeepsConditionsAndOtherLimits(t *testing.T) {
	const theirs = `{"version":"1","default":"deny","tools":{"pay":{"limits":[{"counter":"pay_rate","window":"minute","max":30}]}}}`
	f := open(t, commented)
	for range 2 {
		var err error
		if f, err = f.Adopt("pay", []byte(theirs)); err != nil {
			t.Fatal(err)
		}
	}
	if d := decide(f, "pay", `{"amount":1}`); d.Effect != policy.Allow || len(d.Charges) != 2 {
		t.Errorf("got %+v from\n%s", d, f.Text)
	}
	f, err := f.Adopt("read", []byte(`{"version":"1","default":"deny","hide":["read"]}`))
	if err != nil || decide(f, "read", "{}").Rule != "(hidden)" {
		t.Errorf("a hidden tool: %v", err)
	}
}

// Whatever is done to one row of a ready policy, it then reads back as it was
// set, and no other row has changed.
func TestEditsOfReadyPolicies(t *testing.T) {
	forms := []*form.Form{open(t, commented)}
	paths, _ := filepath.Glob("../../../../policies/*")
	for _, path := range paths {
		if text, err := os.ReadFile(path); err == nil {
			if _, err := source.Parse(text, source.Options{}); err == nil {
				forms = append(forms, open(t, string(text)))
			}
		}
	}
	if len(forms) < 5 {
		t.Fatalf("only %d policies were found", len(forms))
	}
	rapid.Check(t, func(t *rapid.T) {
		f := rapid.SampledFrom(forms).Draw(t, "policy")
		tools := append(f.Named(), "new_tool")
		row := f.Row(rapid.SampledFrom(tools).Draw(t, "tool"))
		want := row.Rule
		want.Treatment = rapid.SampledFrom(row.Choices).Draw(t, "treatment")
		edited := edit(t, f, row.Tool, func(r *form.Rule) { *r = want })
		if got := edited.Row(row.Tool); got.Treatment != want.Treatment || !slices.Equal(got.Clauses, want.Clauses) {
			t.Fatalf("set %+v, and read %+v", want, got.Rule)
		}
		for _, tool := range tools {
			if tool != row.Tool && f.Excerpt(tool) != edited.Excerpt(tool) {
				t.Fatalf("editing %s changed %s to %s", row.Tool, tool, edited.Excerpt(tool))
			}
		}
		if was, now := strings.Count(string(f.Text), "\n#"), strings.Count(string(edited.Text), "\n#"); was != now {
			t.Fatalf("%d of %d comments are left in\n%s", now, was, edited.Text)
		}
	})
}

func TestTheRowsOfAFormShareOneDecisionsWork(t *testing.T) {
	patterns := make([]string, 1000)
	for i := range patterns {
		patterns[i] = fmt.Sprintf(`"*b%d*"`, i)
	}
	f, err := form.Open(`{"version":"1","default":"allow","hide":[` + strings.Join(patterns, ",") + `]}`)
	if err != nil {
		t.Fatal(err)
	}
	name := strings.Repeat("a", 20_000)
	if row := f.Row(name); row.Treatment != form.Allow {
		t.Fatalf("the first row is %s: %s", row.Treatment, row.Note)
	}
	for range 20 {
		f.Row(name)
	}
	if row := f.Row(name); len(row.Choices) != 1 || !strings.Contains(row.Note, "too many patterns") {
		t.Errorf("a late row is %s: %s", row.Treatment, row.Note)
	}
}
