package policy_test

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

// allocated returns the bytes that fn allocates, and those that are still held afterwards.
func allocated(fn func()) (total, held int) {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&before)
	fn()
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc), int(after.HeapAlloc) - int(before.HeapAlloc)
}

// shapes gives a policy with n of each kind of part.
func shapes(n int) map[string]string {
	conditions := func(list, condition string) string {
		return withSections(`"tools":{"t":{"` + list + `":[{"conditions":[` + joined(n, condition) + `]}]}}`)
	}
	return map[string]string{
		"limited patterns":     withSections(`"tools":{` + joined(n, `"t#_*":{"action":"allow","rate_limit":"5/minute"}`) + `}`),
		"limited endings":      withSections(`"tools":{` + joined(n, `"*_t#":{"rate_limit":"5/minute"}`) + `}`),
		"restricting patterns": `{"version":"1","default":"deny","tools":{` + joined(n/2, `"t#_*":{"rate_limit":"5/minute"},"t#_a":{}`) + `}}`,
		"session limits":       withSections(`"tools":{` + joined(n, `"t#*":{"limits":[{"counter":"c","window":"day","max":1,"scope":"session"}]}`) + `}`),
		"look-alike names":     withSections(`"tools":{` + joined(n/2, `"tool#":{},"TOOL#":{}`) + `}`),
		"hidden patterns":      withSections(`"hide":[` + joined(n, `"H#_*"`) + `],"tools":{` + joined(n, `"t#":{}`) + `}`),
		"prompts":              withSections(`"prompts":{"allow":[` + joined(n, `"a#"`) + `],"deny":[` + joined(n, `"d#*"`) + `]}`),
		"exceptions":           withSections(`"tools":{` + joined(n/2, `"t#*":{"action":"allow","except":["t#a"]}`) + `}`),
		"one counter":          limiting(n, `"counter":"c","scope":"session"`),
		"per":                  limiting(1, `"counter":"c","per":[`+joined(n, `"args.A#.b"`)+`]`),
		"predicates":           forbidding(n, "args.a#", "eq", `"x"`),
		"conditions":           conditions("deny_if", `{"path":"args.a#","op":"gt","value":1}`),
		"contradictions":       conditions("require", `{"path":"args.a","op":"eq","value":#}`),
		"substrings":           conditions("require", `{"path":"args.a#","op":"contains","value":"x#","ignore_case":true}`),
		"hours":                conditions("require", `{"during":{"days":"mon-fri","hours":"09:00-18:00","zone":"Europe/Berlin"}}`),
		"callers":              conditions("require", `{"path":"args.a#","op":"eq","value_from":"caller.person"}`),
		"marks read":           conditions("deny_if", `{"marked":"m","per":["args.a#"]}`),
		"marks set":            withSections(`"tools":{` + joined(n, `"t#":{"mark":[{"name":"m","for":"1h"}],"unmark":["u"]}`) + `}`),
		"rules of resources":   withSections(`"resources":{"rules":{` + joined(n, `"file:///#/*":{"mark":[{"name":"m","for":"1h"}]}`) + `}}`),
		"texts":                forbidding(1, "args.a", "in", "["+joined(n, `"v#"`)+"]"),
		"numbers":              forbidding(1, "args.a", "in", "["+joined(n, `#.5`)+"]"),
		"regexes":              forbidding(n/10, "args.a", "regex", `"(?i)^[a-z]{1,20}(foo|bar#)\\b"`),
		"classes":              forbidding(n/50, "args.a", "regex", `"\\pL\\P{Greek}#"`),
		"globs":                forbidding(1, "args.a", "glob", "["+joined(n, `"/p#/**/*.{a,b}"`)+"]"),
		"folders":              forbidding(1, "args.a", "under", "["+joined(n, `"/p#"`)+"]"),
		"hosts":                forbidding(1, "args.a", "host_in", "["+joined(n, `"h#.com"`)+"]"),
	}
}

func TestSizeCoversTheMemoryThatAPolicyHolds(t *testing.T) {
	for name, text := range shapes(2000) {
		var p *policy.Policy
		_, held := allocated(func() { p = compileStored(t, text) })
		if held > p.Size() || p.Size() > 8*held {
			t.Errorf("%s: it holds %d bytes, and its size is %d", name, held, p.Size())
		}
	}
}

// Comparisons are counted too: a check that has used up its meter says so in a warning.
func TestCheckingTenTimesAsMuchCostsAtMostTwelveTimes(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads 21 policies of 10,000 parts")
	}
	small := shapes(1000)
	for name, large := range shapes(10_000) {
		var cost [2]int
		for i, text := range []string{small[name], large} {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			file, err := source.Parse([]byte(text), source.Options{})
			runtime.ReadMemStats(&after)
			if err != nil {
				t.Fatalf("%s: %.300v", name, err)
			}
			cost[i] = int(after.Mallocs - before.Mallocs)
			if len(file.Warnings) > 0 && strings.Contains(file.Warnings[0].Message, "compare them all") {
				t.Errorf("%s: %v", name, file.Warnings[0])
			}
		}
		if cost[1] > 12*cost[0] {
			t.Errorf("%s: %d allocations, and then %d", name, cost[0], cost[1])
		}
	}
}

func TestAFullFileOfOrdinaryRulesFits(t *testing.T) {
	entry := `"t#":{"rate_limit":"5/day","require":[{"conditions":[{"path":"args.a","op":"eq","value":"x"}]}]}`
	if _, err := source.Parse([]byte(withSections(`"tools":{`+joined(10_000, entry)+`}`)), source.Options{}); err != nil {
		t.Error(err)
	}
}

func TestTheLastOfManyLimitedPatternsIsStillChecked(t *testing.T) {
	limits := `"z*":{"limits":[` + joined(17, `{"counter":"c#","window":"day","max":1}`) + `]}`
	text := withSections(`"tools":{` + joined(9999, `"t#_*":{"action":"allow","rate_limit":"5/minute"}`) + "," + limits + `}`)
	if _, err := source.Parse([]byte(text), source.Options{}); err == nil || !strings.Contains(err.Error(), `"z*" would meet more than 16 limits`) {
		t.Errorf("got %.300v", err)
	}
}

func TestACheckThatCannotCompareEverythingSaysSo(t *testing.T) {
	text := `{"version":"1","default":"deny","tools":{` + joined(2000, `"*#_a":{"rate_limit":"5/minute"},"t#":{}`) + `}}`
	file, err := source.Parse([]byte(text), source.Options{})
	if err != nil || !strings.Contains(file.Warnings[0].Message, "some warnings may be missing") {
		t.Errorf("got %.300v", err)
	}
}

// costly gives small policies that would be huge when compiled. Each has its second line at fault.
func costly() map[string]string {
	second := func(text string) string { return strings.Replace(text, `"t":`, "\n"+`"t":`, 1) }
	regexes := func(n int, expression string) string {
		return second(forbidding(n, "args.a", "regex", fmt.Sprintf("%q", expression)))
	}
	return map[string]string{
		"one regex":        regexes(1, "(?:"+strings.Repeat("ab", 1500)+"){1000}"),
		"41 of them":       regexes(41, "(?:#"+strings.Repeat("ab", 1500)+"){1000}"),
		"long regexes":     regexes(16, strings.Repeat("a{1000}", 1000)+"#"),
		"middling regexes": regexes(1000, "(?:abababab#){1000}"),
		"optional copies":  regexes(1, strings.Repeat("a{0,1000}", 200)),
		"Unicode classes":  regexes(1, "["+strings.Repeat(`\pL`, 100_000)+"]"),
		"folded ranges":    regexes(1, "(?i)"+strings.Repeat(`[B-\x{1e942}]`, 10_000)),
		"glob choices":     second(forbidding(1, "args.a", "glob", `"/`+strings.Repeat("{a,a}", 23)+`"`)),
		"glob braces":      second(forbidding(1, "args.a", "glob", `"/`+strings.Repeat("{a}", 10_000)+`"`)),
	}
}

func TestACostlyPolicyIsRefusedCheaplyAndByItsRule(t *testing.T) {
	for name, text := range costly() {
		var err error
		total, _ := allocated(func() { _, err = source.Parse([]byte(text), source.Options{}) })
		mistakes, _ := errors.AsType[source.Diagnostics](err)
		if len(mistakes) == 0 || mistakes[0].Line != 2 || !strings.Contains(mistakes[0].Message, `the rule "/tools/t"`) || total > 200<<20 {
			t.Errorf("%s: after allocating %d MiB, got %.400v", name, total>>20, err)
		}
	}
}

func TestACostlyPolicyThatIsStoredStillLoads(t *testing.T) {
	for name, text := range costly() {
		var p *policy.Policy
		_, held := allocated(func() { p = compileStored(t, text) })
		if held > 26<<20 || held > p.Size() {
			t.Errorf("%s: it holds %d bytes, and its size is %d", name, held, p.Size())
		}
		if d := p.Evaluate(policy.Request{Name: "t"}, friday()); d.Effect != policy.Allow {
			t.Errorf("%s, with no argument to judge: %+v", name, d)
		}
	}
	for name, want := range map[string]string{"one regex": "/tools/t", "glob choices": "/tools/t", "folded ranges": policy.RuleTooCostly} {
		if d := compileStored(t, costly()[name]).Evaluate(textCall("/hello"), friday()); d.Rule != want {
			t.Errorf("%s: got %+v, want %s", name, d, want)
		}
	}
}

func TestAStoredRegexWithNoRoomIsCompiledWhenItIsNeeded(t *testing.T) {
	p := compileStored(t, forbidding(90, "args.a#", "regex", `"^(?:abababab){1000}"`))
	for text, want := range map[string]policy.Effect{strings.Repeat("ab", 4000): policy.Deny, strings.Repeat("ba", 4000): policy.Allow} {
		d := p.Evaluate(policy.Request{Name: "t", Args: []byte(`{"a89":"` + text + `"}`)}, friday())
		if d.Effect != want || d.Rule == policy.RuleTooCostly || p.Size() > 26<<20 {
			t.Errorf("got %+v at a size of %d, want %s", d, p.Size(), want)
		}
	}
}

func TestALongNameIsNotCopiedWithoutBound(t *testing.T) {
	text := strings.Replace(limiting(10_000, `"counter":"c"`), `"t"`, `"`+strings.Repeat("t", 400_000)+`"`, 1)
	if _, err := source.Parse([]byte(text), source.Options{}); err == nil || !strings.Contains(err.Error(), "24 MiB") {
		t.Errorf("got %.300v", err)
	}
	if d := compileStored(t, text).Evaluate(policy.Request{Name: "other"}, friday()); d.Effect != policy.Deny || !strings.Contains(d.Message, "push a smaller one") {
		t.Errorf("stored, it gives %+v", d)
	}
}

func TestAliasesAreCountedAcrossIncludes(t *testing.T) {
	included := "hide: &a [" + joined(500, "x") + "]\ndescription: [" + joined(400, "*a") + "]"
	_, err := source.Parse([]byte(withSections(`"include":[`+joined(32, `"#.yaml"`)+`]`)), source.Options{Include: func(string) ([]byte, error) {
		return []byte(included), nil
	}})
	if err == nil || strings.Count(err.Error(), "1.yaml:1:") != 1 || !strings.Contains(err.Error(), "300,000 values") {
		t.Errorf("got %.600v", err)
	}
}

func TestAHopelessFileIsNotReadToItsEnd(t *testing.T) {
	for _, text := range []string{withSections(joined(50_000, `"tols#":1`)), withSections(`"hide":[` + joined(50_000, "#") + `]`)} {
		_, err := source.Parse([]byte(text), source.Options{})
		if mistakes, _ := errors.AsType[source.Diagnostics](err); len(mistakes) != 1001 || !strings.Contains(mistakes[0].Message, "too many mistakes") {
			t.Errorf("got %d: %.200v", len(mistakes), err)
		}
	}
}

func TestAFileOfVeryManyValuesIsRefusedUnparsed(t *testing.T) {
	for _, text := range []string{
		"hide: {" + strings.Repeat("a,", 150_000) + "a}", `{"hide":[` + strings.Repeat("1,", 1_000_000) + "1]}", strings.Repeat("- \n", 340_000), strings.Repeat("#\n", 500_000),
	} {
		var err error
		total, _ := allocated(func() { _, err = source.Parse([]byte(text), source.Options{}) })
		if err == nil || !strings.Contains(err.Error(), "too many values") || total > 2*len(text)+1<<20 {
			t.Errorf("%.20q took %d bytes: %v", text, total, err)
		}
	}
}
