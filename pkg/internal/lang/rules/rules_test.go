package rules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/syntax"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

// read returns the document whose sections are this YAML, and its warnings.
func read(t *testing.T, sections string) (*Document, []tree.Note) {
	t.Helper()
	var notes tree.Reader
	root, _ := syntax.Parse("", []byte("version: 1\ndefault: deny\n"+sections), &notes)
	doc := Read(root, &notes)
	if doc == nil {
		t.Fatalf("%s: %v", sections, notes.Errors)
	}
	doc.Lint(&notes)
	return doc, notes.Warnings
}

func requiring(conditions string) string {
	return "tools: {t: {require: [{conditions: [" + conditions + "]}]}}"
}

func TestPathsHaveOneSpelling(t *testing.T) {
	for text, want := range map[string]string{
		" Args ":                           "args",
		`args["a"].b[0][*]`:                "args.a.b[0][*]",
		`args["a.b"]["\u0063 "]`:           `args["a.b"]["c "]`,
		"$.amount":                         `it must start with args; did you mean "args.amount"?`,
		"args[0]":                          "args is an object, so a name comes first, as in args.items[0]",
		"args.a[-1]":                       `"[-1]" is none of .name, ["name"], [0] and [*]`,
		`args["a"`:                         `"[\"a\"" is none of .name, ["name"], [0] and [*]`,
		"args" + strings.Repeat(".a", 129): "it has more than 128 steps",
	} {
		p, err := ParsePath(text)
		got := p.Text
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%.30s: got %s, want %s", text, got, want)
		}
	}
}

func TestSeveralConditionsGiveOneTruth(t *testing.T) {
	// The argument named after each truth gives it.
	const recorded = `{"args":{"true":1,"false":0,"unclear":"x"},"not_kept":["args.unknown"]}`
	for pair, want := range map[string]struct{ all, any Truth }{
		"true true": {True, True}, "true false": {False, True}, "false false": {False, False},
		"true unclear": {Unclear, True}, "false unclear": {False, Unclear},
		"true unknown": {Unknown, True}, "false unknown": {False, Unknown}, "unclear unknown": {Unknown, Unknown},
	} {
		a, b, _ := strings.Cut(pair, " ")
		a, b = "{path: args."+a+", op: gt, value: 0}", "{path: args."+b+", op: gt, value: 0}"
		for _, both := range []string{a + "," + b, b + "," + a} {
			for conditions, want := range map[string]Truth{both: want.all, "{any: [" + both + "]}": want.any} {
				doc, _ := read(t, requiring(conditions))
				if got := AllHold(doc.Rules[0].Require[0].Conditions, RestoreArgs([]byte(recorded))); got.Truth != want {
					t.Errorf("%s: got %d, want %d", conditions, got.Truth, want)
				}
			}
		}
	}
}

func TestARecordThatCannotBeReadKeptNothing(t *testing.T) {
	doc, _ := read(t, requiring("{path: args.a, op: exists}"))
	for recorded, want := range map[string]Truth{
		`{"args":{"a":1}}`:                         True,
		string(RecordNames([]string{"b"})):         False,
		string(RecordNames([]string{"b", "a"})):    Unknown,
		string(Record(nil, NewArgs([]byte("[]")))): Unknown,
		``:                                  Unknown,
		`{"args":[]}`:                       Unknown,
		`{"args":{"a":1},"not_kept":["b"]}`: Unknown,
		`{"args":{"a":1,"b":[]},"not_kept":["args.b[0]"]}`: Unknown,
	} {
		if got := AllHold(doc.Rules[0].Require[0].Conditions, RestoreArgs([]byte(recorded))); got.Truth != want {
			t.Errorf("%s: got %d, want %d", recorded, got.Truth, want)
		}
	}
}

func TestRulingsOnURIs(t *testing.T) {
	doc, _ := read(t, "resources: {allow: ['file:///*'], deny: ['file:///etc/*', 'file:///key']}")
	for uri, want := range map[string]Ruling{
		"file:///home/a": Allowed, "file:///100%": Allowed, "https://a": Unnamed,
		"file:///etc/a": Denied, "FILE://localhost/%2565tc/a": Denied, `file:///etc\a`: Denied, "file:///key/#a": Denied,
		"file:///home/%2e%2e/etc/a": Ambiguous, "file:///a%00": Ambiguous, "file:///%2525252541": Ambiguous,
	} {
		if got, _ := doc.Resources.URI(uri, new(work.Meter)); got != want {
			t.Errorf("%s: got %d, want %d", uri, got, want)
		}
	}
}

func TestLint(t *testing.T) {
	limit := func(fields string) string { return "tools: {t: {limits: [{counter: c, window: day, " + fields + "}]}}" }
	both := func(a, b string) string { return requiring("{path: args.a, " + a + "}, {path: args.a, " + b + "}") }
	// An empty warning is none.
	for sections, want := range map[string]string{
		"tools: {t: {reason: r}}":                               "never shown",
		"tools: {t: {action: deny, rate_limit: 1/day}}":         "always denied",
		"tools: {all_tools: {}}":                                "the rule of one tool",
		"tools: {'a*': {rate_limit: 1/day}, 'b*': {}}":          "matches no tool that the policy admits",
		"tools: {'a*': {rate_limit: 1/day}, '*b': {}}":          "",
		"tools: {'a*': {except: ab}, ac: {}}":                   "neither admits nor restricts",
		"prompts: {allow: ab, deny: 'a*'}":                      "deny wins",
		limit("max: 1, increment: 0"):                           "counts nothing",
		limit("max: 1, increment: 2"):                           "no call can pass",
		limit("max: 1, scope: session"):                         "a new session",
		limit("max: 1}, {counter: C, window: day, max: 1"):      "differ only in case",
		requiring("{path: args.a, op: in, value: ['x ']}"):      "has space around it",
		requiring("{path: args.a, op: regex, value: '^a|b$'}"):  "not anchored",
		requiring("{path: args.a, op: regex, value: '^(a|b)'}"): "",
		both("op: gt, value: 5", "op: lte, value: 5"):           "never hold together",
		both("op: gte, value: 5", "op: lte, value: 5"):          "",
		both("op: eq, value: x", "op: in, value: [y, z]"):       "never hold together",
		both("op: exists, value: false", "op: lt, value: 1"):    "never hold together",
	} {
		_, got := read(t, sections)
		if len(got) != min(len(want), 1) || want != "" && !strings.Contains(got[0].Message, want) {
			t.Errorf("%s: got %v, want %q", sections, got, want)
		}
	}
}

func TestCompareFindsWhatAServerLacks(t *testing.T) {
	doc, _ := read(t, `
hide: [secret, gone]
all_tools: {limits: [{counter: c, window: day, max: 1, per: args.user}]}
tools:
  pay: {limits: [{counter: spend, window: day, max: 1, increment_from: args.amout}]}
  "read_*": {action: allow, except: read_key, require: [{conditions: [{any: [{path: args.path.name, op: exists}]}]}]}
  refnd: {}
`)
	got := doc.Compare(map[string][]string{"pay": {"amount", "user"}, "read_a": {"path", "user"}, "read_b": {"user"}, "refund": nil, "secret": nil})
	if diff := cmp.Diff([]Mismatch{
		{Rule: "/hide", Message: `the server has no tool that matches "gone"`},
		{Rule: "/tools/pay", Argument: "amout", Tools: []string{"pay"}, Message: `the rule reads the argument "amout", which is not declared by "pay"; did you mean "amount"?`},
		{Rule: "/tools/read_*/except", Message: `the server has no tool that matches "read_key"; did you mean "read_a"?`},
		{Rule: "/tools/read_*", Argument: "path", Tools: []string{"read_b"}, Message: `the rule reads the argument "path", which is not declared by "read_b"`},
		{Rule: "/tools/refnd", Message: `the server has no tool that matches "refnd"; did you mean "refund"?`},
	}, got, cmpopts.IgnoreFields(Mismatch{}, "Pos", "Pattern")); diff != "" {
		t.Error(diff)
	}
}

func TestCompareGuessesOnlyForTheFirstMissingNames(t *testing.T) {
	tools, entries := map[string][]string{}, "tools:\n"
	for i := range 2 * maxGuesses {
		tools[fmt.Sprint("refund", i)], entries = nil, entries+fmt.Sprintf("  refnd%d: {}\n", i)
	}
	doc, _ := read(t, entries)
	got := doc.Compare(tools)
	if guesses := strings.Count(fmt.Sprint(got), "did you mean"); len(got) != len(tools) || guesses != maxGuesses {
		t.Errorf("%d mismatches, with %d guesses", len(got), guesses)
	}
}

func TestComparingTenTimesAsMuchCostsAtMostTwelveTimes(t *testing.T) {
	cost := func(n int) int64 {
		names, entries := make([]string, n), make([]string, n)
		for i := range n {
			names[i], entries[i] = fmt.Sprintf("t%05d_a", i), fmt.Sprintf(`"t%05d_*": {except: "*_%05d"}`, i, i)
		}
		doc, _ := read(t, "tools: {"+strings.Join(entries, ",")+"}")
		var meter work.Meter
		if matched := doc.matchedBy(names, &meter); len(matched) != 2*n {
			t.Errorf("%d names and patterns matched, want %d", len(matched), 2*n)
		}
		return meter.Spent()
	}
	if small, large := cost(100), cost(1000); large > 12*small {
		t.Errorf("%d units, and then %d", small, large)
	}
}

func TestAPolicysRuleIsToldFromTheGateways(t *testing.T) {
	for rule, want := range map[string]bool{"/tools/a": true, RuleHidden: true, RuleNoPolicy: true, "(plan cap)": false, "": false} {
		if IsPolicyRule(rule) != want {
			t.Errorf("%q: want %t", rule, want)
		}
	}
}
