package source_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

func parse(t *testing.T, text string) *source.File {
	t.Helper()
	file, err := source.Parse([]byte(text), source.Options{})
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	assertCanonical(t, file)
	return file
}

const clean = `{"version":"1","default":"deny","hide":["rm"],"tools":{"a":{},"café":{"deny_if":[{"conditions":[{"path":"args.to","op":"eq","value":"Zoë","if_absent":true}]}],"rate_limit":{"max":2.50,"window":"minute"}}}}`

func TestEverySpellingGivesOnePolicy(t *testing.T) {
	const yaml = "---\nversion: 1\ndefault: deny # closed\nhide: rm\ntools:\n  café:\n    rate_limit: 2.50 / Minute\n    deny_if:\n    - conditions:\n      - {<<: {op: eq}, path: args.to, value: Zoë, if_absent: yes}\n  a: {}\n"
	encode := func(e encoding.Encoding, text string) string {
		encoded, err := e.NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	for name, text := range map[string]string{
		"YAML":            yaml,
		"CRLF":            strings.ReplaceAll(yaml, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(yaml, "\n", "\r"),
		"byte-order mark": "\uFEFF" + clean,
		"UTF-16":          encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), clean),
		"UTF-16, no mark": encode(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), yaml),
		"Windows-1252":    encode(charmap.Windows1252, clean),
		"decomposed":      strings.NewReplacer("ë", "e\u0308", "é", "e\u0301").Replace(clean),
		"comments":        "// it's {\n" + strings.Replace(clean, `["rm"]`, `["rm", /* " */ ]`, 1) + "// end",
		"loose keywords": strings.NewReplacer(`"1"`, `1`, `"default":"deny"`, `" Default":"DENY "`, `"eq"`, `" EQ"`, `2.50`, `" 2.50"`, `"minute"`, `60`,
			`args.to`, ` Args[\"to\"] `, `"a"`, `"a "`, `true`, `"True"`).Replace(clean),
	} {
		if got := string(parse(t, text).JSON); got != clean {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

const head = "version: 1\ndefault: deny\n"

// rule puts its text on line 5, from column 5.
func rule(text string) string { return head + "tools:\n  t:\n    " + text }

func condition(key, text string) string { return rule(key + ": [{conditions: [" + text + "]}]") }

func limit(text string) string { return rule("limits: [{counter: c, " + text + "}]") }

func TestMistakes(t *testing.T) {
	var limits, tools []string
	for i := range 10_001 {
		limits, tools = append(limits, fmt.Sprintf("{counter: c%d, window: day, max: 1}", i)), append(tools, fmt.Sprintf(`"t%d":{}`, i))
	}
	for _, row := range [][2]string{
		{"", "1:1 the file is empty"},
		{"[]", "1:1 must be an object"},
		{"version: 1", `1:1 needs "default"`},
		{"version: 1\ndefaullt: deny", `2:1 did you mean "default"?`},
		{head + "Default: allow", "3:1 repeated"},
		{head + "---\n" + head, "4:1 second YAML document"},
		{head + "tools:\n\ta: {}", "4:1 not tabs"},
		{head + "hide:\n  -\u00a0a", "4:4 no-break space"},
		{head + "mode:\u00a0shadow", "3:6 no-break space"},
		{"```json\n" + clean + "\n```", "1:1 Markdown code fence"},
		{head + "hide: &a [*a]", "3: too deeply"},
		{head + "hide: [\"a\u200b\"]", "3:8 invisible"},
		{head + "tools: {a: {}, 'a ': {}}", "3:16 repeated"},
		{head + "tools: {a: }", "3: write {} to allow it"},
		{head + "all_tools: {action: allow}", "3:21 takes no"},
		{head + "include: [base.yaml]", "3:11 was not given"},
		{"{\"é\": 1,\n \"é\": 2 \"b\": 3}", "2:9 is a comma missing"},
		{`{“version”: 1}`, "1:2 straight double quotes"},
		{`{"version":"1","default":"deny","hide":["a\d"]}`, `1:41 write a backslash as \\`},
		{`{"version":"1","default":"deny","hide":["\ud800"]}`, "1:41 surrogate"},
		{"{\"é\xe9\":1}", "1:1 save it as UTF-8"},
		{strings.Repeat("[", 500_000), "1:129 levels deep"},
		{strings.Repeat(" ", 1<<20) + clean, "1:1 at most 1 MiB"},
		{`{"version":"1","default":"deny","tools":{` + strings.Join(tools, ",") + `}}`, "1: at most 10,000"},
		{`{"t": {"limits": []}}`, `1:1 {"version": "1", "default": "deny", "tools":`},
		{rule("denyif: []"), `5:5 did you mean "deny_if"?`},
		{rule("action: alow"), `5:13 did you mean "allow"?`},
		{rule("except: [a]"), "5:13 names one tool"},
		{rule("rate_limit: 10"), `5:17 "10/minute"`},
		{rule("rate_limit: 10/minutes"), `5:17 did you mean "minute"?`},
		{rule("deny_if: [{path: args.a, op: exists}]"), "5:15 wrap it"},
		{rule("limits: [" + strings.Join(limits[:17], ",") + "]"), "4:3 more than 16 limits"},
		{rule("limits: [{counter: c, window: 60, max: 1}, {counter: c, window: minute, max: 2}]"), "5:48 has max 2 here and 1"},
		{condition("require", ""), "5:28 requires nothing"},
		{condition("require", "{any: []}"), "5:29 one or more"},
		{condition("require", "{path: amount, op: exists}"), `5:36 did you mean "args.amount"?`},
		{condition("require", "{path: args.a.*, op: exists}"), "5:36 items[*]"},
		{condition("require", "{path: 'args.a[-1]', op: exists}"), "5:36 is none of"},
		{condition("require", "{path: args.a, op: '>', value: 1}"), `5:48 did you mean "gt"?`},
		{condition("require", "{path: args.a, op: gt}"), `5:29 needs "value"`},
		{condition("require", "{path: args.a, op: gt, value: '1,000'}"), "5:59 no unit or separators"},
		{condition("require", "{path: args.a, op: gt, value: 010}"), "5:59 disagree"},
		{condition("require", "{path: args.a, op: eq, value: null}"), "5:59 tests for null"},
		{condition("require", "{path: args.a, op: in, value: a}"), "5:59 must be a list"},
		{condition("require", "{path: args.a, op: regex, value: '(?=a)'}"), "5:62 RE2"},
		{condition("require", `{path: args.a, op: regex, value: "\bdrop"}`), "5:62 backspace"},
		{condition("require", "{path: args.a, op: under, value: [~/a]}"), "5:63 full path"},
		{condition("require", `{path: args.a, op: not_under, value: ['app\keys']}`), "5:67 forward slashes"},
		{condition("require", `{path: args.a, op: not_glob, value: ['**/keys\*']}`), "5:66 forward slashes"},
		{condition("require", "{path: args.a, op: glob, value: ['[a']}"), "5:62 not closed"},
		{condition("require", "{path: args.a, op: host_in, value: ['https://a.b']}"), "5:65 not a host"},
		{limit("window: day, max: -1"), "5:45 from 0 to 10^12"},
		{limit("window: day, max: 1e13"), "5:45 from 0 to 10^12"},
		{limit("window: day, max: 0.0000001"), "5:45 six decimal places"},
		{limit("window: 0.5, max: 1"), "5:35 whole number"},
		{limit("window: day, max: 1, increment: 1, increment_from: args.a"), "5:59 not both"},
		{limit("window: day, max: 1, per: ['args.a[*]']"), "5:54 one value"},
		{rule("rules: [{name: x}]"), "5:13 does nothing"},
		{rule("rules: [{action: require_approval, conditions: [{path: args.a, op: exists}]}]"), "5:13 two rules"},
		{rule("rules: [{state: {counter: c, window: day}}]"), "5:21 limits nothing"},
		{rule("rules: [{state: {counter: c, window: day}, conditions: [{path: state.t.c, op: gt, value: 1}]}]"), "5:83 operator"},
		{rule("rules: [{state: {counter: c, window: day}, conditions: [{path: state.u.c, op: lte, value: 1}]}]"), `5:68 did you mean "state.t.c"?`},
		{rule("rules: []\n    limits: []"), "6:5 Intercept's dialect"},
	} {
		_, err := source.Parse([]byte(row[0]), source.Options{})
		mistakes, _ := errors.AsType[source.Diagnostics](err)
		expectOne(t, row[0], mistakes, row[1])
	}
}

// expectOne wants a single diagnostic, given as "line:column part of the message".
func expectOne(t *testing.T, text string, got []source.Diagnostic, want string) {
	t.Helper()
	place, part, _ := strings.Cut(want, " ")
	if len(got) != 1 || !strings.HasPrefix(fmt.Sprintf("%d:%d", got[0].Line, got[0].Column), place) || !strings.Contains(got[0].Message, part) {
		t.Errorf("%.200s\ngot %v, want %s", text, got, want)
	}
}

func TestEveryMistakeIsReportedInOrder(t *testing.T) {
	_, err := source.Parse([]byte("tools: {b: {limit: []}, a: {action: no}}\nmode: dry\nversion: 2\ndefault: deny"), source.Options{Name: "p.yaml"})
	var places []string
	for line := range strings.Lines(fmt.Sprint(err)) {
		place, _, _ := strings.Cut(line, " ")
		places = append(places, place)
	}
	if want := []string{"p.yaml:1:13:", "p.yaml:1:37:", "p.yaml:2:7:", "p.yaml:3:10:"}; !slices.Equal(places, want) {
		t.Errorf("got %v", err)
	}
}

func TestWarnings(t *testing.T) {
	for _, row := range [][2]string{
		{head + "hide: [t*]\ntools: {t: {}}", "4:9 is hidden"},
		{head + "tools: {a: {}, 'b*': {rate_limit: 1/day}}", "3:16 matches no tool that the policy admits"},
		{head + "tools: {ab: {}, 'a*': {except: [ac]}}", "3:17 neither admits nor restricts"},
		{head + "hide:\n  -a\n  -b", "4:3 read as one name"},
		{head + "hide: ['delete_.*']", "3:8 read literally"},
		{head + "prompts: {allow: [ab], deny: [a*]}", "3:19 deny wins"},
		{rule("{action: deny, rate_limit: 1/day}"), "4:3 always denied"},
		{rule("reason: no"), "4:3 never shown"},
		{condition("require", "{path: args.a, op: regex, value: '^a|b'}"), "5:62 not anchored"},
		{condition("require", "{path: args.a, op: gt, value: 5}, {path: args.a, op: lte, value: 5}"), "5:63 never hold together"},
		{condition("require", "{path: args.a, op: eq, value: a}, {path: args.a, op: in, value: [b]}"), "5:63 never hold together"},
		{condition("require", "{path: args.a, op: not_glob, value: '*.pem'}"), `5:65 did you mean "**/*.pem"?`},
		{condition("deny_if", "{path: args.a, op: gt, value: 1}"), "5:29 a call without args.a escapes"},
		{condition("approve_if", "{any: [{path: args.a, op: eq, value: 1}]}"), "5:39 escapes"},
		{limit("window: day, max: 1, conditions: [{path: args.a, op: in, value: [1]}]"), "5:61 escapes"},
		{rule("deny_if: [{when: [{path: args.a, op: eq, value: 1}], conditions: []}]"), "5:23 a call without args.a escapes"},
		{head + "tools: {all_tools: {rate_limit: 1/day}}", `3:9 beside "tools"`},
		{rule("limits: [{counter: c, window: day, max: 1}, {counter: C, window: day, max: 1}]"), "5:49 differ only in case"},
		{condition("deny_if", "{path: args.a, op: in, value: [a, 'main '], if_absent: true}"), "5:63 space around it"},
		{limit("window: day, max: 1, scope: session"), "5:14 new session"},
		{limit("window: day, max: 1, increment: 0"), "5:14 counts nothing"},
		{"version: 1\ntools: {t: {rules: []}}", `1:1 it is "allow"`},
		{rule("rules: [{validate: {required_args: true}}]"), "5:24 no counterpart"},
		{rule("rules: [{rate_limit: 1/hour}, {rate_limit: 2/hour}]"), "5:26 counted all as one"},
	} {
		expectOne(t, row[0], parse(t, row[0]).Warnings, row[1])
	}
}

func TestCounterIsOneHoweverItsAccentsAreSaved(t *testing.T) {
	composed, decomposed := parse(t, rule("limits: [{counter: café, window: day, max: 1}]")), parse(t, rule("limits: [{counter: cafe\u0301, window: day, max: 1}]"))
	if string(composed.JSON) != string(decomposed.JSON) {
		t.Errorf("got %+q and %+q", composed.JSON, decomposed.JSON)
	}
}

func TestIntercept(t *testing.T) {
	got := parse(t, head+`tools:
  "*":
    rules: [{rate_limit: 9/minute}, {action: require_approval}]
  gone: {hide: true}
  no: {rules: [{action: require_approval}, {action: deny, reason: never}, {action: allow}]}
  pay:
    rules:
      - on_deny: too much
        state: {counter: spent, window: day, increment_from: args.n}
        conditions: [{path: args.n, op: gt, value: 0}, {path: state.pay.spent, op: lt, value: 100}]
`).JSON
	const want = `{"version":"1","default":"deny","hide":["gone"],` +
		`"all_tools":{"approve_if":[{"conditions":[]}],"limits":[{"counter":"all_tools","window":"minute","max":9,"scope":"grant"}]},` +
		`"tools":{"no":{"action":"deny","reason":"never"},"pay":{"require":[{"conditions":[{"path":"args.n","op":"gt","value":0}],"on_deny":"too much"}],` +
		`"limits":[{"counter":"pay.spent","window":"day","max":99,"scope":"server","increment_from":"args.n","on_deny":"too much"}]}}}`
	if string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestIncludes(t *testing.T) {
	files := map[string]string{
		"lib/base.yaml": "include: [more.json]\ntools: {t: {rate_limit: 1/day}, u: {}}",
		"lib/more.json": `{"hide": ["v"]}`,
		"loop.yaml":     "include: [./loop.yaml]",
		"bad.yaml":      "\nhid: []",
	}
	opts := source.Options{Name: "dir/main.yaml", Include: func(path string) ([]byte, error) {
		if text, ok := files[path]; ok {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	}}
	file, err := source.Parse([]byte(head+"include: ['lib\\base.yaml', lib/more.json]\ntools: {t: {rate_limit: 5/day}, v: {}}"), opts)
	if err != nil {
		t.Fatal(err)
	}
	assertCanonical(t, file)
	if got := slices.Sorted(maps.Keys(file.Includes)); !slices.Equal(got, []string{"lib/base.yaml", "lib/more.json"}) {
		t.Errorf("included %v", got)
	}
	if d := file.Policy.Evaluate(policy.Request{Name: "t"}, time.Time{}); len(d.Charges) != 2 {
		t.Errorf("both files' limits should apply: %+v", d)
	}
	if file.Policy.Lists(policy.Tool, "u") || file.Policy.Lists(policy.Tool, "v") {
		t.Error("an include admitted a tool, or did not hide one")
	}
	for name, want := range map[string]string{"loop.yaml": "loop.yaml:1:11:", "bad.yaml": "bad.yaml:2:1:", "main.yaml": "includes itself", "none": "dir/main.yaml:3:10: cannot include"} {
		if _, err := source.Parse([]byte(head+"include: "+name), opts); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(clean)
	f.Add(limit("window: 90, max: '1', per: args.a, increment_from: 'args.b[*]', conditions: [{any: [{path: args.a, op: under, value: /a}]}]"))
	f.Add(rule("rules: [{rate_limit: 1/hour}, {state: {counter: c, window: day}, conditions: [{path: state.t.c, op: lt, value: 2}]}]"))
	f.Add(head + "include: [{name: a, hide: &x [b], prompts: {deny: *x}}]")
	f.Add(limit("window: 90, max: 3, sliding: yes, scope: person, per: [args, caller.groups], conditions: [{path: 'caller.groups[*]', op: regex, value: ^s}]"))
	f.Add(condition("require", "{path: args.a, op: in, value_from: caller.groups}, {path: args.b, op: not_contains_item, value_from: caller.person}, {path: args.a, op: max_chars, value: 2}"))
	f.Add(condition("deny_if", "{not_during: {days: [mon-fri, 'sat,sun'], hours: '22:00-06:00', from: 2026-01-01, until: '2027-01-01 12:00', zone: Europe/Berlin}}"))
	f.Add(rule("mark: [{name: M, for: 90m, after: success, per: [args.a, 'result.b[*]'], conditions: [{not_marked: k, scope: person}]}]\n" +
		"    unmark: [{name: m, after: success}]\n    approve_if: [{conditions: [{any: [{marked: m, per: ['args.b[*]', caller.label]}]}]}]"))
	f.Add("{version: 1, default: allow, resources: {rules: {'*': {mark: [{name: m, for: 1d}]}}}, prompts: {rules: {t: {deny_if: [{conditions: [{marked: m}]}]}}}}")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := source.Parse([]byte(text), source.Options{})
		if err == nil {
			assertCanonical(t, file)
			exercise(t, file.Policy)
			return
		}
		mistakes, _ := errors.AsType[source.Diagnostics](err)
		if len(mistakes) == 0 || mistakes[0].Line < 1 {
			t.Fatalf("an error with no place: %v", err)
		}
	})
}

// exercise takes requests through all that a policy can do with them, with and without a caller and marks.
func exercise(t *testing.T, p *policy.Policy) {
	t.Helper()
	now := time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)
	callers := []*policy.Identity{nil, {Label: "ci"}, {Label: "laptop", Person: "ann@example.com", Groups: []string{"sre"}, LapsedGroups: []string{"old"}}}
	p.Limits(now, "a")
	for _, kind := range []policy.Kind{policy.Tool, policy.Resource, policy.Prompt} {
		for _, who := range callers {
			req := policy.Request{Kind: kind, Name: "t", Args: []byte(`{"a":"/a","b":[1]}`), Identity: who}
			p.Evaluate(req, time.Time{})
			read, _ := p.MarksNeeded(req)
			req.Marks = policy.Marks{}
			for _, key := range read {
				req.Marks[key] = policy.MarkState{}
			}
			d := p.Evaluate(req, now)
			if d.Effect == policy.Deny && !d.Marking.Empty() {
				t.Fatalf("a refusal changes marks: %+v", d)
			}
			_, _ = d.Marking.OnSuccess([]byte(`{"structuredContent":{"a":1},"content":[{"type":"text","text":"{\"b\":[2]}"}]}`))
			req.Args = []byte(`{"args":{"a":"/a"},"not_kept":["args.b"]}`)
			if past, determined := p.Replay(req, now); determined && past.Effect != d.Effect {
				t.Fatalf("it decides %+v, and with less known %+v", d, past)
			}
		}
	}
}
