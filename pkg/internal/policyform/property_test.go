package policyform_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/pkg/internal/policyform"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

func validPolicies(t *testing.T, folder string) (forms []*policyform.Form) {
	_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
		text, _ := os.ReadFile(path)
		if form, err := policyform.Open(string(text)); err == nil {
			forms = append(forms, form)
		}
		return nil
	})
	t.Logf("%d policies in %s", len(forms), folder)
	return forms
}

// After any edits, a row's verdict is what the engine does, and no condition
// is lost.
func TestRowsAgreeWithTheEngine(t *testing.T) {
	forms := append(validPolicies(t, "../../../policies"), open(t, commented))
	forms = append(forms, validPolicies(t, "../../../../shared/samples/policies")...)
	odd := []string{"new", "a b", " padded ", "a/b~c", `q"uote`, "true", "~", "<<", "1e3", "# x", "rules", "ünï", "u\u0308", "a: b", strings.Repeat("long", 32)}
	rapid.Check(t, func(t *rapid.T) {
		form := rapid.SampledFrom(forms).Draw(t, "policy")
		tool := rapid.SampledFrom(append(form.Named(), odd...)).Draw(t, "tool")
		for range 3 {
			row := form.Row(tool)
			want := row.Rule
			want.Verdict = rapid.SampledFrom(row.Choices).Draw(t, "verdict")
			judged := slices.Contains([]policyform.Verdict{policyform.Allow, policyform.Limit, policyform.Approve}, want.Verdict)
			added := policyform.Condition{Effect: "require", Argument: policyform.Argument(rapid.SampledFrom(odd).Draw(t, "argument")), Op: "eq", Value: "no", Optional: true}
			if judged {
				want.Conditions = append(slices.Clone(want.Conditions), added)
			}
			form = edit(t, form, tool, func(r *policyform.Rule) { *r = want })
			got, d := form.Row(tool), decide(form, tool, "{}")
			stopped := map[policyform.Verdict]bool{
				policyform.Allow: true, policyform.Custom: true, policyform.Limit: d.Effect != policy.Allow || len(d.Charges) > 0 || got.Note != "",
				policyform.Approve: d.Effect != policy.Allow, policyform.Deny: d.Effect == policy.Deny, policyform.Hide: d.Effect == policy.Deny,
			}
			if got.Verdict != want.Verdict || !stopped[got.Verdict] || judged && len(got.Conditions) != len(want.Conditions) {
				t.Fatalf("set %+v, read %+v, and decided %+v by\n%s", want, got, d, form.Text)
			}
		}
	})
}

func TestAListInBracketsIsNotTakenForText(t *testing.T) {
	for _, value := range []string{`["main", "prod"]`, `[main, prod]`, `'main', 'prod'`, `“main”, “prod”`, `"main, prod`} {
		rule := policyform.Rule{Tool: "read", Verdict: policyform.Allow, Conditions: []policyform.Condition{{Effect: "deny_if", Argument: "branch", Op: "in", Value: value}}}
		if form, err := open(t, commented).Set(rule); err == nil && decide(form, "read", `{"branch":"main"}`).Effect != policy.Deny {
			t.Errorf("%s became %s", value, form.Governing("read"))
		}
	}
	const quoted = `{"version":"1","default":"deny","tools":{"a":{"deny_if":[{"conditions":[{"path":"args.x","op":"in","value":["[a]","'b'"]}]}]}}}`
	edit(t, open(t, quoted), "a", to(policyform.Approve))
}

func TestAChoiceThatWouldNotHoldIsRefused(t *testing.T) {
	form := open(t, `{"version":"1","default":"allow","include":[{"name":"base","hide":["drop"]}]}`)
	rule := form.Row("drop").Rule
	rule.Verdict = policyform.Allow
	if edited, err := form.Set(rule); err == nil {
		t.Errorf("it reads as %s", edited.Row("drop").Verdict)
	}
}
