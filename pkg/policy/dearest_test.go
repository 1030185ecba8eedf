package policy_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// joined lists n copies of item, in each of which # is its number.
func joined(n int, item string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", strconv.Itoa(i))
	}
	return strings.Join(items, ",")
}

func withSections(sections string) string {
	return `{"version":"1","default":"allow",` + sections + `}`
}

// forbidding has n predicates of one condition each.
func forbidding(n int, path, op, value string) string {
	return withSections(`"tools":{"t":{"deny_if":[` + joined(n, fmt.Sprintf(`{"conditions":[{"path":%q,"op":%q,"value":%s}]}`, path, op, value)) + `]}}`)
}

func limiting(n int, fields string) string {
	return withSections(`"tools":{"t":{"limits":[` + joined(n, `{"window":"day","max":1,`+fields+`}`) + `]}}`)
}

func noise(bytes int, parts ...string) string {
	random := rand.New(rand.NewPCG(1, 1))
	var text strings.Builder
	for text.Len() < bytes {
		text.WriteString(parts[random.IntN(len(parts))])
	}
	return text.String()
}

type dearCase struct {
	name, policy string
	request      policy.Request
}

// dearest gives, for each kind of work, a policy and a request of about this many bytes that make the most of it.
func dearest(bytes int) []dearCase {
	fill := func(part string) string { return strings.Repeat(part, bytes/len(part)) }
	call := func(a string) policy.Request { return policy.Request{Name: "t", Args: []byte(`{"a":` + a + `}`)} }
	text := func(s string) policy.Request { return call(`"` + s + `"`) }
	list := func(item string) policy.Request { return call("[" + fill(item+",") + item + "]") }
	var han []string
	for r := range rune(20_000) {
		han = append(han, string(0x4e00+r))
	}
	members, long := call("{"+joined(bytes/11, `"#":0`)+"}"), "1."+strings.Repeat("7", 990)
	return []dearCase{
		{"many regexes", forbidding(300, "args.a", "regex", `"\\w+@#"`), text(fill("word "))},
		{"many states", forbidding(9, "args.a", "regex", `"a[ab]{30}#"`), text(noise(bytes, "a", "b"))},
		{"a full memo", forbidding(90, "args.a", "regex", `"a[ab]{11}#"`), text(noise(bytes, "a", "b"))},
		{"large states", forbidding(9, "args.a", "regex", `"語[\\pL\\pN]{900}#"`), text(noise(bytes, "語", "é"))},
		{"many characters", forbidding(90, "args.a", "regex", `"\\p{Han}{3}#"`), text(noise(bytes, han...))},
		{"regexes on a list", forbidding(90, "args.a[*]", "regex", `"^#|x"`), list(`"a"`)},
		{"glob stars", forbidding(90, "args.a[*]", "glob", `"/*aaaaaaaaaaaaaaaaaaaaaaaaaaaaaa{#}"`), list(`"/` + strings.Repeat("a", 500) + `"`)},
		{"glob choices", forbidding(9, "args.a[*]", "glob", `"/`+strings.Repeat("{a,a}", 9)+`{#}"`), list(`"/aaaaaaaaab"`)},
		{"folders", forbidding(90, "args.a", "under", `"C:/x#"`), text(`C:\\` + fill(`a\\`) + ` ` + `a`)},
		{"folders on a list", forbidding(9, "args.a[*]", "under", "["+joined(500, `"/#"`)+"]"), list(`"/a"`)},
		{"hosts", forbidding(90, "args.a", "host_in", `"x#.com"`), text("http://" + fill("a.") + "com")},
		{"hosts on a list", forbidding(90, "args.a[*]", "host_in", `"x#.com"`), list(`"http://a.b"`)},
		{"substrings", forbidding(900, "args.a", "contains", `"aaaaaaaaaaaaaaaaaaaaaaaaaaa#"`), text(fill("a"))},
		{"accents", forbidding(9, "args.a[*]", "eq", `"#"`), list(`"` + strings.Repeat("\u1100\u1161ǻ\u0323\u0301", 100) + `"`)},
		{"letters", forbidding(900, "args.a[*]", "eq", `"#"`), list(`"` + strings.Repeat("ǻж", 100) + `"`)},
		{"cases", forbidding(9, "args.a[*]", "eq", `"#","ignore_case":true`), call("[" + joined(bytes/210, `"#`+strings.Repeat("θ", 100)+`"`) + "]")},
		{"lengths", strings.ReplaceAll(forbidding(900, "args.a", "max_len", "9000000"), "deny_if", "require"), text(noise(bytes, "é", "a", "語"))},
		{"small numbers", forbidding(90, "args.a[*]", "gt", "2.5"), list("1")},
		{"listed numbers", forbidding(9, "args.a[*]", "in", "["+joined(900, "2.#")+"]"), list("1.5")},
		{"long numbers", forbidding(9, "args.a[*]", "in", "["+joined(90, "1.#")+"]"), list(long)},
		{"extreme numbers", forbidding(9, "args.a[*]", "gt", "2"), list("4.9e-324")},
		{"halfway numbers", forbidding(9, "args.a[*]", "lt", "2"), list("9007199254740993")},
		{"sums", limiting(9, `"counter":"c","increment_from":"args.a[*]"`), call("[1e-999,1e999," + fill("1,") + "1]")},
		{"per", limiting(900, `"counter":"c","per":"args.a"`), text(fill(`A\t`))},
		{"identical lists", limiting(90, `"counter":"c","per":"args"`), list(`""`)},
		{"identical numbers", limiting(90, `"counter":"c","per":"args"`), list("1" + strings.Repeat("0", 900))},
		{"identical long numbers", limiting(1, `"counter":"c","per":[`+joined(900, `"args"`)+`]`), call(fill("1"))},
		{"identical members", limiting(90, `"counter":"c","per":"args"`), members},
		{"identical nests", limiting(1, `"counter":"c","per":"args"`), call(strings.Repeat("[", 900) + fill("1,") + "1" + strings.Repeat("]", 900))},
		{"marked values", withSections(`"tools":{"t":{"mark":[` + joined(90, `{"name":"m","for":"1h","per":"args.a[*]"}`) + `]}}`), list("1.5")},
		{"counters", limiting(9000, `"counter":"c#"`), call("1")},
		{"members", forbidding(900, "args.a.x", "exists", "true"), members},
		{"odd members", forbidding(900, "args.a.x", "exists", "true"), call("{" + joined(bytes/13, `"é#":0`) + "}")},
		{"objects", forbidding(90, "args.a[*].x", "exists", "true"), list("{}")},
		{"nesting", forbidding(1, "args"+strings.Repeat(".a", 120), "exists", "false"), call(strings.Repeat(`{"a":`, 119) + "[" + fill("1,") + "1]" + strings.Repeat("}", 119))},
		{"tool patterns", withSections(`"tools":{` + joined(9000, `"*aaaa#*":{}`) + `}`), policy.Request{Name: fill("a")}},
		{"resource patterns", withSections(`"resources":{"deny":[` + joined(9000, `"*aaaa#*"`) + `]}`), policy.Request{Kind: policy.Resource, Name: fill("%2525a/")}},
	}
}

func compileStored(t testing.TB, stored string) *policy.Policy {
	t.Helper()
	p, err := policy.Compile([]byte(stored))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// BenchmarkDearest shows whether the prices hold: a unit should take about a nanosecond at most.
func BenchmarkDearest(b *testing.B) {
	for _, c := range dearest(4_000_000) {
		b.Run(c.name, func(b *testing.B) {
			p, spent := compileStored(b, c.policy), int64(0)
			for b.Loop() {
				c.request.Budget = new(policy.Budget)
				p.Evaluate(c.request, friday())
				spent += c.request.Budget.Spent()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(spent), "ns/unit")
		})
	}
}
