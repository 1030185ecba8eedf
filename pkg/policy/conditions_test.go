package policy_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

func compile(t testing.TB, text string) *policy.Policy {
	t.Helper()
	p, err := policy.Compile([]byte(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return p
}

// withRule is a policy that admits the tool t alone.
func withRule(t testing.TB, rule string) *policy.Policy {
	t.Helper()
	return compile(t, `{"version":"1","default":"deny","tools":{"t":`+rule+`}}`)
}

// friday is 13:45:30 UTC, in a zone where it is already Saturday.
func friday() time.Time {
	return time.Date(2026, 2, 27, 13, 45, 30, 500, time.UTC).In(time.FixedZone("", 13*3600))
}

func call(p *policy.Policy, args string) policy.Decision {
	return p.Evaluate(policy.Request{Name: "t", Args: []byte(args)}, friday())
}

// Each row lists values for which a condition holds, fails and cannot be
// judged. Every value is tried under both require and deny_if.
func TestOperators(t *testing.T) {
	for _, row := range []struct{ condition, holds, fails, unclear string }{
		{`"eq","value":"a"`, `"a" | "\u0061"`, `"A" | "" | "a "`, `1 | true | ["a"] | {}`},
		{`"eq","value":"straße","ignore_case":true`, `"STRAßE" | "ſtraẞe"`, `"strasse"`, `1`},
		{`"eq","value":"cafe\u0301"`, `"café"`, `"cafe"`, `"cafe\u0301"`},
		{`"eq","value":true`, `true`, `false`, `"yes" | "true" | 1`},
		{`"eq","value":100`, `100 | 1e2 | 100.0 | "100" | "+0100."`, `-100 | "1.5"`, `"1e2" | " 100" | "0x64" | "" | "1.0.0" | "1_0" | true | 100.000000000000000001`},
		{`"eq","value":9007199254740993`, ``, `9007199254740992`, `9007199254740993`},
		{`"neq","value":0`, `1`, `0 | -0 | 0e5`, `1e-400`},
		{`"in","value":["a",2]`, `"a" | 2 | "2"`, `"b" | 3`, `true | ["a"]`},
		{`"not_in","value":["main"],"ignore_case":true`, `"dev"`, `"MAIN"`, `["main"] | 1`},
		{`"lt","value":100`, `99.999999 | -1e400`, `100 | 1e400`, `99.99999999999999999999 | 1e1001 | 1e-1001 | "NaN" | [1] | ` + strings.Repeat("1", 1001)},
		{`"lte","value":0.1`, `0.1 | 0.100000000000000000000 | ".1"`, `0.11`, `0.1000000000000000000001`},
		{`"gt","value":"10"`, `10.5 | "11"`, `10`, `"1,000"`},
		{`"gte","value":-1`, `-1 | 0`, `"-1.5"`, `{}`},
		{`"regex","value":"^a+$"`, `"aa"`, `"aa\n" | "b\naa" | "A"`, `["a"] | 1`},
		{`"not_regex","value":"x|drop","ignore_case":true`, `"select"`, `"a DROP b"`, `["drop"]`},
		{`"contains","value":"ab"`, `"xaby" | ["c","ab"] | [1,"ab"]`, `"a b" | ["abc"] | [] | [null]`, `1 | {} | [["ab"]] | ["c",1]`},
		{`"not_contains","value":7`, `[1]`, `[7.0] | ["7"]`, `"7" | 7`},
		{`"contains_text","value":"DROP"`, `"DROP TABLE a"`, `"drop"`, `["DROP TABLE a"] | ["DROP"] | [] | 1`},
		{`"not_contains_text","value":"drop","ignore_case":true`, `"select"`, `"a DROP b"`, `["DROP TABLE a"]`},
		{`"contains_item","value":"ab"`, `["c","ab"]`, `["abc"] | []`, `"ab" | [["ab"]]`},
		{`"not_contains_item","value":7`, `[1]`, `["7"]`, `7`},
		{`"max_chars","value":2`, `"éé" | ""`, `"abc"`, `["a huge text"] | [] | 12`},
		{`"max_items","value":2`, `[1,[2,3]] | []`, `[1,2,3]`, `"a" | {}`},
		{`"exists","value":true`, `0 | "" | false | [] | {}`, `null`, ``},
		{`"exists","value":false`, `null`, `0`, ``},
		{`"max_len","value":2`, `"éé" | [1,[2,3]] | ""`, `"abc" | [1,2,3]`, `12 | {}`},
		{`"under","value":["/pub/"]`, `"/pub" | "/pub/a/../b" | "//pub/./a" | "/../pub/a" | "/pub/a\\b"`, `"/pub/../etc" | "/public" | "/PUB/a" | "/"`,
			`"pub/a" | "" | "~/a" | "file:///pub/a" | "/pub/a\u0000" | "/pub/a\\..\\..\\etc" | "/pub/.. " | " /pub" | ["/pub"] | "C:\\pub"`},
		{`"under","value":["/"]`, `"/a" | "/"`, ``, `"a"`},
		{`"under","value":["src"]`, `"./src/a"`, `"doc/a"`, `"/src/a" | "../x/src/a"`},
		{`"under","value":["."]`, `"a"`, ``, `"a/../../b" | "~/a" | "C:a" | "\\etc"`},
		{`"not_under","value":["C:\\Secret"]`, `"c:/other"`, `"c:/SECRET/a" | "C:\\x\\..\\secret"`, `"C:\\Secret.\\a" | "C:\\SECRET~1" | "\\\\?\\C:\\Secret" | "/Secret" | "C:\\Secret::$INDEX_ALLOCATION"`},
		{`"glob","value":["**/.env"]`, `"/p/.env" | ".env" | "/.env" | "/p/.env/" | "../.env" | "/p/.env/x/.." | "C:\\p\\.ENV"`, `"/p/.envy" | "/p/.ENV"`, `"/p/.env " | "/p\\.env" | "'/p/.env'"`},
		{`"glob","value":["**/.env*/**"]`, `"/p/.env" | "/p/.env.local" | "/p/.env/a/b" | ".env"`, `"/p/a.env"`, ``},
		{`"not_glob","value":["/etc/*.conf"],"ignore_case":true`, `"/etc/a/b.conf"`, `"/ETC/a.Conf"`, `"a.conf"`},
		{`"host_in","value":["Example.com","*.acme.io","b.dev:8443","c.dev:443","::1","127.0.0.1"]`,
			`"https://example.com" | "HTTP://EXAMPLE.COM.:80/a@b" | "https://a.b.acme.io" | "https://b.dev:8443" | "https://c.dev" | "http://[0:0::1]/" | "http://[::ffff:127.0.0.1]"`,
			`"https://acme.io" | "https://evilacme.io" | "https://example.com.evil.io" | "https://evil.io/example.com" | "https://evil.io#@example.com" | "https://b.dev" | "http://c.dev"`,
			`"example.com" | "//example.com" | "http:example.com" | "http:///example.com" | "ftp://example.com" | "https://example.com@evil.io" | "https://@example.com" | "https://example.com\\@evil.io" | "https://exam\tple.com" | "https://ex%61mple.com" | "https://ｅxample.com" | "http://2130706433" | "http://0x7f.1" | "http://127.1" | "http://127.0.0.1." | "https://c.dev:0443" | "https://example.com.." | 1`},
		{`"host_not_in","value":["evil.io"]`, `"https://a.io"`, `"https://evil.io."`, `"https://evil。io"`},
	} {
		predicate := `[{"on_deny":"judged","conditions":[{"path":"args.x","op":` + row.condition + `}]}]`
		require, denyIf := withRule(t, `{"require":`+predicate+`}`), withRule(t, `{"deny_if":`+predicate+`}`)
		for want, values := range map[string]string{"allow judged": row.holds, "judged allow": row.fails, "unclear unclear": row.unclear} {
			for value := range strings.SplitSeq(values, " | ") {
				args := `{"x":` + value + `}`
				if value == "" {
					continue
				}
				if got := summary(call(require, args)) + " " + summary(call(denyIf, args)); got != want {
					t.Errorf("%s on %.60s: require and deny_if gave %q, want %q", row.condition, value, got, want)
				}
			}
		}
	}
}

func summary(d policy.Decision) string {
	switch {
	case d.Effect != policy.Deny:
		return d.Effect.String()
	case strings.Contains(d.Message, "cannot be judged"):
		return "unclear"
	case d.Message == "judged":
		return d.Message
	default:
		return "deny"
	}
}

func TestPathsAndAbsence(t *testing.T) {
	const (
		prices = `[{"conditions":[{"path":"args.items[*].price","op":"lt","value":10}]}]`
		both   = `[{"conditions":[{"path":"args.a","op":"gt","value":1},{"path":"args.b","op":"eq","value":true}]}]`
		when   = `[{"when":[{"path":"args.a","op":"gt","value":1}],"conditions":[{"path":"args.b","op":"eq","value":true}]}]`
		either = `[{"conditions":[{"any":[{"path":"args.a","op":"gt","value":1},{"path":"args.b","op":"eq","value":true}]}]}]`
		notA   = `[{"conditions":[{"path":"args.a","op":"neq","value":1}]}]`
		nested = `[{"conditions":[{"path":"args[\"a.b\"][1].k","op":"eq","value":1}]}]`
	)
	for _, row := range [][4]string{
		{"require", prices, `{"items":[{"price":1},{"price":2}]}`, "allow"},
		{"require", prices, `{"items":[{"price":1},{"price":20}]}`, "deny"},
		{"require", prices, `{"items":[{"price":1},{}]}`, "deny"},
		{"require", prices, `{"items":[]}`, "deny"},
		{"require", prices, `{"items":{"0":{"price":1}}}`, "unclear"},
		{"deny_if", prices, `{"items":[{"price":20},{"price":1}]}`, "deny"},
		{"deny_if", prices, `{"items":[{"price":20},null]}`, "allow"},
		{"deny_if", prices, `{"items":"[{\"price\":1}]"}`, "unclear"},
		{"deny_if", prices, `{"items":[{"PRICE":1}]}`, "unclear"},
		{"deny_if", prices, `{"itemſ":[{"price":1}]}`, "unclear"},
		{"deny_if", prices, `{"items ":[{"price":1}]}`, "unclear"},
		{"deny_if", prices, ` { "\u0069tems" : [ { "s" : "]}\\" , "price" : 1 } ] } `, "deny"},
		{"deny_if", prices, `{"http_proxy":1,"HTTP_PROXY":2}`, "allow"},
		{"deny_if", prices, `{"items":[],"items":[{"price":1}]}`, "unclear"},
		{"deny_if", prices, `[]`, "unclear"},
		{"deny_if", prices, `{"items":[`, "unclear"},
		{"deny_if", both, `{"a":"x","b":false}`, "allow"},
		{"deny_if", both, `{"a":"x","b":true}`, "unclear"},
		{"approve_if", both, `{"a":"x","b":true}`, "unclear"},
		{"approve_if", both, `{"a":2,"b":true}`, "approval"},
		{"require", when, `{}`, "allow"},
		{"require", when, `{"a":2}`, "deny"},
		{"require", when, `{"a":0,"b":"x"}`, "allow"},
		{"require", when, `{"a":"x","b":true}`, "allow"},
		{"require", when, `{"a":"x","b":false}`, "unclear"},
		{"require", either, `{"a":"x","b":true}`, "allow"},
		{"require", either, `{"a":"x","b":false}`, "unclear"},
		{"require", either, `{}`, "deny"},
		{"require", notA, `{}`, "deny"},
		{"deny_if", notA, `null`, "deny"},
		{"deny_if", `[{"conditions":[]}]`, ``, "deny"},
		{"require", nested, `{"a.b":[0,{"k":1}]}`, "allow"},
		{"require", nested, `{"a.b":[{"k":1}]}`, "deny"},
	} {
		if d := call(withRule(t, `{"`+row[0]+`":`+row[1]+`}`), row[2]); summary(d) != row[3] {
			t.Errorf("%s %s on %s: got %+v, want %s", row[0], row[1], row[2], d, row[3])
		}
	}
}
