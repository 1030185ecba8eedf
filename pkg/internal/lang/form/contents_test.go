package form_test

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect/madeup"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

const guarded = `version: "1"
default: deny
all_tools:
  except: [vault]
  deny_if:
    - conditions: [{path: args, op: detect, value: [secret, card]}] # Both.
      on_deny: Not that.
    - conditions: [{path: args.to, op: detect, value: email}]
tools:
  read:
    results: {redact: email, max_bytes: 5000} # People.
  pay:
    limits: [{counter: spend, window: day, max: 500, increment_from: args.amount}]
  mail:
    deny_if:
      - conditions: [{path: args.body, op: detect, value: [iban, {name: staff, regex: 'EMP-\d{6}'}, card]}]
  "list_*": {}
results:
  redact:
    - secret # Always.
    - {name: staff, regex: 'EMP-\d{6}'} # Ours.
    - private_key
  block: [private_key]
include:
  - name: base
    results: {redact: [hidden_text]}
    all_tools: {deny_if: [{conditions: [{path: args, op: detect, value: hidden_text}]}]}
`

func setContents(t fataler, f *form.Form, traffic form.Traffic, change func(*form.Contents)) *form.Form {
	t.Helper()
	c := f.Contents(traffic)
	change(&c)
	edited, err := f.SetContents(traffic, c)
	if err != nil {
		t.Fatalf("setting %+v: %v", c, err)
	}
	return edited
}

func handle(d detect.Detector, handling string) func(*form.Contents) {
	return func(c *form.Contents) { c.Detectors[d].Handling = handling }
}

func TestEveryDetectorHasItsWords(t *testing.T) {
	if !slices.EqualFunc(form.Detectors(), detect.Names(), func(d form.Detector, name string) bool { return d.Name == name }) {
		t.Errorf("the form has %v", form.Detectors())
	}
}

func TestContentsSayWhatTheyDoAndWhatElseApplies(t *testing.T) {
	f := open(t, guarded)
	for traffic, want := range map[form.Traffic][]string{
		{}:             {"redacts secrets, the pattern staff; blocks private keys", "/include/base/results redacts hidden text"},
		{Calls: true}:  {"refuses secrets, card numbers, but not in calls of vault", "/all_tools has other conditions that search what an agent sends", "/all_tools leaves out vault", "/include/base refuses hidden text"},
		{Tool: "read"}: {"redacts e-mail addresses; blocks more than 5000 bytes", "/results redacts secrets, private keys, the pattern staff; blocks private keys", "/include/base/results redacts hidden text"},
	} {
		if diff := cmp.Diff(want, append([]string{f.Does(traffic)}, f.Beside(traffic)...)); diff != "" {
			t.Errorf("%+v: %s", traffic, diff)
		}
	}
	if excerpt := f.Excerpt("pay"); !strings.Contains(excerpt, "private_key") || !strings.Contains(excerpt, "hidden_text") {
		t.Errorf("the excerpt lacks results: %s", excerpt)
	}
}

func TestAFieldOfContentsChangesOnlyItsOwnPlace(t *testing.T) {
	for _, c := range []struct {
		traffic   form.Traffic
		change    func(*form.Contents)
		old, text string
	}{
		{form.Traffic{}, handle(detect.Card, form.Block), "block: [private_key]", "block: [private_key, card]"},
		{form.Traffic{}, handle(detect.PrivateKey, form.Redact), "  block: [private_key]\n", ""},
		{form.Traffic{}, handle(detect.PrivateKey, ""), "    - private_key\n  block: [private_key]\n", ""},
		{form.Traffic{}, func(c *form.Contents) { c.Patterns[0].Regex = `E\d+` }, `'EMP-\d{6}'} # Ours.`, `'E\d+'} # Ours.`},
		{form.Traffic{}, func(c *form.Contents) { c.Patterns[0].Name = "crew" }, `staff, regex: 'EMP-\d{6}'} #`, `crew, regex: 'EMP-\d{6}'} #`},
		{form.Traffic{Tool: "read"}, func(c *form.Contents) { c.MaxBytes = "70" }, "5000", "70"},
		{form.Traffic{Tool: "read"}, handle(detect.Phone, form.Redact), "redact: email", "redact: [email, phone]"},
		{form.Traffic{Calls: true}, handle(detect.Card, ""), "[secret, card]", "[secret]"},
	} {
		if diff := cmp.Diff(strings.Replace(guarded, c.old, c.text, 1), string(setContents(t, open(t, guarded), c.traffic, c.change).Text)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestContentsThatAreTakenBackLeaveNothing(t *testing.T) {
	for _, text := range []string{commented, "version: 1\ndefault: deny\ntools:\n  pay: {}\n"} {
		for _, traffic := range []form.Traffic{{}, {Calls: true}, {Tool: "pay"}} {
			f := setContents(t, open(t, text), traffic, handle(detect.Secret, traffic.Handlings()[1]))
			if back := setContents(t, f, traffic, handle(detect.Secret, "")); string(back.JSON) != string(open(t, text).JSON) {
				t.Errorf("%+v left %s", traffic, back.Text)
			}
		}
	}
}

func TestAnExceptAloneIsNoRuleOnContents(t *testing.T) {
	f, calls := open(t, `version: 1
default: allow
all_tools: {except: [send_mail], rate_limit: 5/minute}
include: [{name: base, all_tools: {except: [vault], rate_limit: 9/hour}}]`), form.Traffic{Calls: true}
	if f.Does(calls) != "" || len(f.Beside(calls)) > 0 {
		t.Errorf("it says %q, beside %q", f.Does(calls), f.Beside(calls))
	}
}

func TestClearedResultsLeaveAnEntryOnlyWhereItAdmits(t *testing.T) {
	card := form.Traffic{Tool: "card"}
	for _, text := range []string{
		"default: allow\n",
		"default: allow\ntools:\n  other: {}\n",
		"default: deny\ntools:\n  'c*': {}\n",
		"default: deny\ntools:\n  card: {}\n",
		"default: allow\nhide: [Card]\ntools:\n  card: {}\n",
		"default: allow\ntools:\n  card: {rate_limit: 5/minute}\n",
	} {
		f := open(t, "version: 1\n"+text)
		back := setContents(t, setContents(t, f, card, handle(detect.Card, form.Redact)), card, handle(detect.Card, ""))
		if string(back.JSON) != string(f.JSON) {
			t.Errorf("%s became %s", f.Text, back.Text)
		}
	}
}

func TestARegexIsTakenAsTyped(t *testing.T) {
	for _, regex := range []string{`"[A-Z]+"`, `"[^\n]+"`, `" a "`, `\x{20}a`} {
		own := []form.Target{{Name: "own", Regex: regex, Handling: form.Redact}}
		f := setContents(t, open(t, "version: 1\ndefault: allow\n"), form.Traffic{}, func(c *form.Contents) { c.Patterns = own })
		if !strings.Contains(string(f.JSON), `"regex":`+strconv.Quote(regex)) || !slices.Equal(f.Contents(form.Traffic{}).Patterns, own) {
			t.Errorf("%s became %s", regex, f.JSON)
		}
	}
}

func TestARegexThatNoFieldCanHoldIsShownEscapedAndKept(t *testing.T) {
	for regex, shown := range map[string]string{" a ": `\x{20}a\x{20}`, "a\n\u202e": `a\x{a}\x{202e}`, `\d\ `: `\d\x{20}`, `\Qa. `: `a\.\x{20}`} {
		f := open(t, "version: 1\ndefault: allow\nresults: {redact: [{name: own, regex: "+strconv.Quote(regex)+"}]}\n")
		moved := setContents(t, f, form.Traffic{}, func(c *form.Contents) { c.Patterns[0] = form.Target{Name: "new", Regex: shown, Handling: form.Block} })
		want := strings.NewReplacer("redact", "block", "own", "new").Replace(string(f.JSON))
		if got := f.Contents(form.Traffic{}).Patterns[0].Regex; got != shown || string(moved.JSON) != want {
			t.Errorf("%q is shown as %s, and became %s", regex, got, moved.JSON)
		}
	}
}

func TestAMessageStaysWithItsTargets(t *testing.T) {
	search := func(targets, rest string) string {
		return "{conditions: [{path: args, op: detect, value: [" + targets + "]}]" + rest + "}"
	}
	with := func(allTools string) *form.Form {
		return open(t, "version: 1\ndefault: allow\nall_tools: {"+allTools+"}\n")
	}
	const message = ", on_deny: No keys."
	keys := search("secret", message)
	f := with("deny_if: [" + keys + "]")
	for _, step := range []struct {
		detector       detect.Detector
		handling, want string
	}{
		{detect.Secret, form.ApproveIf, "approve_if: [" + keys + "]"},
		{detect.Secret, form.DenyIf, "deny_if: [" + keys + "]"},
		{detect.Card, form.DenyIf, "deny_if: [" + keys + ", " + search("card", "") + "]"},
		{detect.IBAN, form.DenyIf, "deny_if: [" + keys + ", " + search("card, iban", "") + "]"},
	} {
		if f = setContents(t, f, form.Traffic{Calls: true}, handle(step.detector, step.handling)); string(f.JSON) != string(with(step.want).JSON) {
			t.Fatalf("want %s, got %s", step.want, f.Text)
		}
	}
	f = setContents(t, with("deny_if: ["+search("secret, card", message)+"]"), form.Traffic{Calls: true}, handle(detect.Card, form.ApproveIf))
	if string(f.JSON) != string(with("deny_if: ["+keys+"], approve_if: ["+search("card", "")+"]").JSON) {
		t.Errorf("moving one of two gave %s", f.Text)
	}
}

func TestNoTreatmentDropsAToolsResults(t *testing.T) {
	f, read := open(t, guarded), form.Traffic{Tool: "read"}
	want := f.Contents(read)
	for _, treatment := range []form.Treatment{form.Limit, form.Approve, form.Deny, form.Hide, form.Allow} {
		if f = edit(t, f, "read", to(treatment)); !cmp.Equal(want, f.Contents(read)) {
			t.Errorf("%s left %s", treatment, f.Excerpt("read"))
		}
	}
	f, err := f.Adopt("read", []byte(`{"version":"1","default":"deny","tools":{"read":{"action":"require_approval"}}}`))
	if err != nil || !cmp.Equal(want, f.Contents(read)) {
		t.Errorf("a recommendation dropped them: %v", err)
	}
}

func TestResultsAdmitNoTool(t *testing.T) {
	f := open(t, guarded)
	for _, tool := range []string{"unnamed", "READ", "list_*"} {
		c := f.Contents(form.Traffic{Tool: tool})
		c.MaxBytes = "9"
		if edited, err := f.SetContents(form.Traffic{Tool: tool}, c); err == nil {
			t.Errorf("%s became %s", tool, edited.Excerpt(tool))
		}
	}
}

func TestEachMistakeOfContentsHasItsField(t *testing.T) {
	f := open(t, guarded)
	c := f.Contents(form.Traffic{})
	c.MaxBytes = "2 MB"
	for _, p := range [][2]string{{"card", "x"}, {"fine", "("}, {"", ""}, {"", "x"}, {"two words", ""}, {"secret", ""}} {
		c.Patterns = append(c.Patterns, form.Target{Name: p[0], Regex: p[1], Handling: form.Redact})
	}
	_, err := f.SetContents(form.Traffic{}, c)
	got, _ := errors.AsType[*form.ContentsError](err)
	if got == nil || len(got.Names) != 4 || len(got.Regexes) != 3 {
		t.Fatalf("got %#v", err)
	}
	for want, mistake := range map[string]string{
		"is taken": got.Names[1], "not an RE2": got.Regexes[2], "name the pattern": got.Names[4], "cannot name": got.Names[5],
		"a regular expression": got.Regexes[5], "plain digits": got.MaxBytes,
	} {
		if !strings.Contains(mistake, want) {
			t.Errorf("want %q, got %q", want, mistake)
		}
	}
}

// After any edits, the fields read back as they were set, the engine does as they say, and the rest stays.
func TestContentsAgreeWithTheEngine(t *testing.T) {
	forms := []*form.Form{open(t, guarded), open(t, commented), open(t, detailed), open(t, "version: 1\ndefault: allow\nresults: {}\nall_tools: {}\ntools:\n")}
	traffics := []form.Traffic{{}, {Calls: true}, {Tool: "read"}, {Tool: "pay"}}
	rapid.Check(t, func(t *rapid.T) {
		f := rapid.SampledFrom(forms).Draw(t, "policy")
		for range 3 {
			traffic, before := rapid.SampledFrom(traffics).Draw(t, "traffic"), f
			handlings, d := rapid.SampledFrom(append(traffic.Handlings(), "")), detect.Detector(rapid.Uint8Max(7).Draw(t, "detector"))
			want := f.Contents(traffic)
			want.Detectors[d].Handling = handlings.Draw(t, "handling")
			added := form.Target{Name: "own", Regex: rapid.SampledFrom([]string{`a: #\d`, `" a "`, `'"`, `\n\x{202e}`, "123", "[a-z],x"}).Draw(t, "regex")}
			if !slices.ContainsFunc(want.Patterns, func(p form.Target) bool { return p.Regex == added.Regex }) {
				want.Patterns = append(want.Patterns, added)
			}
			for i := range want.Patterns {
				want.Patterns[i].Handling = handlings.Draw(t, "pattern's handling")
			}
			f = setContents(t, f, traffic, func(c *form.Contents) { *c = want })
			got := f.Contents(traffic)
			want.Patterns = slices.DeleteFunc(want.Patterns, func(p form.Target) bool { return p.Handling == "" })
			lost := slices.ContainsFunc(want.Patterns, func(p form.Target) bool { return !slices.Contains(got.Patterns, p) })
			if lost || len(got.Patterns) != len(want.Patterns) || !slices.Equal(got.Detectors, want.Detectors) || !acts(f, traffic, got.Detectors[d]) {
				t.Fatalf("set %+v, and read %+v from\n%s", want, got, f.Text)
			}
			for _, other := range traffics {
				if other != traffic && !cmp.Equal(before.Contents(other), f.Contents(other)) || !before.Row(other.Tool).Equal(f.Row(other.Tool).Rule) {
					t.Fatalf("%+v changed too in\n%s", other, f.Text)
				}
			}
		}
	})
}

// acts reports whether the engine is at least as strict with a detector's find as its field says.
func acts(f *form.Form, traffic form.Traffic, target form.Target) bool {
	d, _ := detect.Named(target.Name)
	value := string(tree.AppendString(nil, madeup.Value(d)))
	call := decide(f, "read", `{"a":`+value+`}`)
	result := f.Policy.Results(policy.Request{Name: traffic.Tool}).Inspect(policy.Message{Data: []byte(`{"id":1,"result":{"a":` + value + `}}`)})
	return map[string]bool{
		"": true, form.DenyIf: call.Effect == policy.Deny, form.ApproveIf: call.Effect != policy.Allow,
		form.Block: result.Data == nil, form.Redact: !strings.Contains(string(result.Data), value),
	}[target.Handling]
}

func TestASearchIsAClause(t *testing.T) {
	secret := `{"note":` + strconv.Quote(madeup.AWSKey()) + `}`
	for _, c := range []form.Clause{{About: form.AboutArguments}, {Argument: "note"}} {
		c.Effect, c.Op, c.Sought = form.DenyIf, form.OpDetect, form.Sought{}.With("secret")
		f := edit(t, open(t, commented), "read", func(r *form.Rule) { r.Clauses = []form.Clause{c} })
		if !slices.Equal(f.Row("read").Clauses, []form.Clause{c}) || decide(f, "read", secret).Effect != policy.Deny || decide(f, "read", "{}").Effect != policy.Allow {
			t.Errorf("%+v became %s", c, f.Excerpt("read"))
		}
		rule := f.Row("read").Rule
		rule.Clauses[0].Sought = form.Sought{}
		if _, err := f.Set(rule); err == nil || !strings.Contains(err.Error(), "tick") {
			t.Errorf("a search for nothing gives %v", err)
		}
	}
}

func TestAnEditOfASearchKeepsItsPatterns(t *testing.T) {
	for _, c := range []struct {
		old, text string
		change    func(*form.Clause)
	}{
		{`'}, card]`, `'}, phone]`, func(c *form.Clause) { c.Sought.Detectors = detect.Set(0).With(detect.IBAN).With(detect.Phone) }},
		{"args.body", "args", func(c *form.Clause) { c.About, c.Argument = form.AboutArguments, "" }},
	} {
		f := edit(t, open(t, guarded), "mail", func(r *form.Rule) { c.change(&r.Clauses[0]) })
		if diff := cmp.Diff(strings.Replace(guarded, c.old, c.text, 1), string(f.Text)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestASearchTakesAnAbsentArgumentToHoldNothing(t *testing.T) {
	f := edit(t, open(t, detailed), "pay", func(r *form.Rule) { r.Clauses[0].Op, r.Clauses[0].Sought = form.OpDetect, form.Sought{}.With("card") })
	if d := decide(f, "pay", "{}"); d.Effect != policy.Approval {
		t.Errorf("decided %+v by %s", d, f.Excerpt("pay"))
	}
	stated := open(t, strings.Replace(guarded, "path: args.body,", "path: args.body, if_absent: true,", 1))
	if row := stated.Row("mail"); row.Treatment != form.Custom {
		t.Errorf("the fields claim to show %+v", row)
	}
}

func TestDoubtsAboutASearch(t *testing.T) {
	arguments := form.Arguments{"paths": "array", "paths[*]": "string"}
	for c, want := range map[form.Clause]string{
		{Effect: form.DenyIf, Argument: "paths"}:           "",
		{Effect: form.DenyIf, Argument: "args"}:            "any argument",
		{Effect: form.Require, About: form.AboutArguments}: "Refuse if",
	} {
		c.Op = form.OpDetect
		got := strings.Join(arguments.Doubts(form.Rule{Treatment: form.Allow, Clauses: []form.Clause{c}}), " ")
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%+v: %q", c, got)
		}
	}
}
