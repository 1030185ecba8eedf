package form_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

func validPolicies(t *testing.T, folder string) (forms []*form.Form) {
	_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
		text, _ := os.ReadFile(path)
		if f, err := form.Open(string(text)); err == nil {
			forms = append(forms, f)
		}
		return nil
	})
	t.Logf("%d policies in %s", len(forms), folder)
	return forms
}

// After any edits, a row's treatment is what the engine does, and no condition
// is lost.
func TestRowsAgreeWithTheEngine(t *testing.T) {
	forms := append(validPolicies(t, "../../../../policies"), open(t, commented))
	forms = append(forms, validPolicies(t, "../../../../../shared/samples/policies")...)
	odd := []string{"new", "a b", " padded ", "a/b~c", `q"uote`, "true", "~", "<<", "1e3", "# x", "rules", "ünï", "u\u0308", "a: b", strings.Repeat("long", 32)}
	rapid.Check(t, func(t *rapid.T) {
		f := rapid.SampledFrom(forms).Draw(t, "policy")
		tool := rapid.SampledFrom(append(f.Named(), odd...)).Draw(t, "tool")
		for range 3 {
			row := f.Row(tool)
			want := row.Rule
			want.Treatment = rapid.SampledFrom(row.Choices).Draw(t, "treatment")
			judged := slices.Contains([]form.Treatment{form.Allow, form.Limit, form.Approve}, want.Treatment)
			added := form.Clause{Effect: "require", Argument: "[" + strconv.Quote(rapid.SampledFrom(odd).Draw(t, "argument")) + "]", Op: "eq", Value: "no", Optional: true}
			if judged {
				want.Clauses = append(slices.Clone(want.Clauses), added)
			}
			if _, err := f.Set(want); errors.Is(err, form.ErrNotInPlace) {
				f = converted(t, f)
			}
			f = edit(t, f, tool, func(r *form.Rule) { *r = want })
			got, d := f.Row(tool), decide(f, tool, "{}")
			stopped := map[form.Treatment]bool{
				form.Allow: true, form.Custom: true, form.Limit: d.Effect != policy.Allow || len(d.Charges) > 0 || got.Note != "",
				form.Approve: d.Effect != policy.Allow, form.Deny: d.Effect == policy.Deny, form.Hide: d.Effect == policy.Deny,
			}
			if got.Treatment != want.Treatment || !stopped[got.Treatment] || judged && len(got.Clauses) != len(want.Clauses) {
				t.Fatalf("set %+v, read %+v, and decided %+v by\n%s", want, got, d, f.Text)
			}
		}
	})
}

func TestAListInBracketsIsNotTakenForText(t *testing.T) {
	for _, value := range []string{`["main", "prod"]`, `[main, prod]`, `'main', 'prod'`, `“main”, “prod”`, `"main, prod`} {
		rule := form.Rule{Tool: "read", Treatment: form.Allow, Clauses: []form.Clause{{Effect: "deny_if", Argument: "branch", Op: "in", Value: value}}}
		if f, err := open(t, commented).Set(rule); err == nil && decide(f, "read", `{"branch":"main"}`).Effect != policy.Deny {
			t.Errorf("%s became %s", value, f.Excerpt("read"))
		}
	}
	const quoted = `{"version":"1","default":"deny","tools":{"a":{"deny_if":[{"conditions":[{"path":"args.x","op":"in","value":["[a]","'b'"]}]}]}}}`
	edit(t, open(t, quoted), "a", to(form.Approve))
}

func TestAChoiceThatWouldNotHoldIsRefused(t *testing.T) {
	f := open(t, `{"version":"1","default":"allow","include":[{"name":"base","hide":["drop"]}]}`)
	rule := f.Row("drop").Rule
	rule.Treatment = form.Allow
	if edited, err := f.Set(rule); err == nil {
		t.Errorf("it reads as %s", edited.Row("drop").Treatment)
	}
}
