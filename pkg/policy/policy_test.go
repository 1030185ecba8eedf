package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

func TestNames(t *testing.T) {
	const body = `"hide":["secret","admin_*"],
		"tools":{"Both":{},"both":{"action":"deny"},"read_*":{},"*_file":{"rate_limit":"1/hour","except":["read_file"]},
			"drop_*":{"action":"deny"},"ADMIN_ok":{},"pay":{"action":"require_approval"}},
		"resources":{"allow":["file:///pub/*"],"deny":["file:///pub/*.key"]},
		"prompts":{"allow":["greet"],"deny":["evil*"]},"methods":{"deny":["x/*"]},
		"include":[{"name":"base","tools":{"extra":{},"read_db":{"action":"deny"}},"prompts":{"allow":["more"]}}]}`
	closed, open := compile(t, `{"version":"1","default":"deny",`+body), compile(t, `{"version":"1","default":"allow",`+body)
	const byDefault, ambiguous = "deny (default deny) unlisted", "deny (ambiguous name) unlisted"
	for _, row := range []struct {
		kind               policy.Kind
		name, closed, open string
	}{
		{policy.Tool, "other", byDefault, "allow (default allow)"},
		{policy.Tool, "secret", "deny (hidden) unlisted", ""},
		{policy.Tool, "ſecret ", "deny (hidden) unlisted", ""},
		{policy.Tool, "Admin_x", "deny (hidden) unlisted", ""},
		{policy.Tool, "ADMIN_ok", "allow /tools/ADMIN_ok", ""},
		{policy.Tool, "Both", "allow /tools/Both", ""},
		{policy.Tool, "both", "deny /tools/both/action", ""},
		{policy.Tool, "BOTH", byDefault, ambiguous},
		{policy.Tool, "read_a/b.c", "allow /tools/read_*", ""},
		{policy.Tool, "read_x_FILE", ambiguous, ""},
		{policy.Tool, "write_file", byDefault, "allow (default allow)"},
		{policy.Tool, "drop_all", "deny /tools/drop_*/action", ""},
		{policy.Tool, "pay", "approval /tools/pay/action", ""},
		{policy.Tool, "extra", byDefault, "allow (default allow)"},
		{policy.Tool, "read_db", "deny /include/base/tools/read_db/action", ""},
		{policy.Tool, "read_DB", ambiguous, ""},
		{policy.Resource, "file:///pub/a.txt", "allow /resources/allow/file:///pub/*", ""},
		{policy.ResourceTemplate, "file:///pub/{name}", "allow /resources/allow/file:///pub/*", ""},
		{policy.Resource, "file:///etc/a", byDefault, "allow (default allow)"},
		{policy.Resource, "file:///pub/a.%4BEY", "deny /resources/deny/file:///pub/*.key unlisted", ""},
		{policy.Resource, "file:///pub/%/a.%256bey?x", "deny /resources/deny/file:///pub/*.key unlisted", ""},
		{policy.Resource, "file://localhost//pub/a.key/", "deny /resources/deny/file:///pub/*.key unlisted", ""},
		{policy.Resource, "file:///pub/../etc", ambiguous, ""},
		{policy.Resource, `file:///pub/%2e%2E\etc`, ambiguous, ""},
		{policy.Resource, "file:///pub/a\tb", ambiguous, ""},
		{policy.Resource, "file:///pub/a ", ambiguous, ""},
		{policy.Prompt, "greet", "allow /prompts/allow/greet", ""},
		{policy.Prompt, "EVIL", ambiguous, ""},
		{policy.Prompt, "more", byDefault, "allow (default allow)"},
		{policy.Method, "x/y", "deny /methods/deny/x/* unlisted", ""},
		{policy.Method, "y", byDefault, "allow (default allow)"},
		{policy.Kind(99), "y", byDefault, ""},
	} {
		if row.open == "" {
			row.open = row.closed
		}
		for p, want := range map[*policy.Policy]string{closed: row.closed, open: row.open, nil: "deny (no policy) unlisted"} {
			d := p.Evaluate(policy.Request{Kind: row.kind, Name: row.name}, friday())
			got := d.Effect.String() + " " + d.Rule
			if !p.Lists(row.kind, row.name) {
				got += " unlisted"
			}
			if got != want {
				t.Errorf("%q: got %s, want %s", row.name, got, want)
			}
		}
	}
}

func TestRespellingEscapesNoException(t *testing.T) {
	for action, admitted := range map[string]string{"allow": "allow", "require_approval": "approval"} {
		p := compile(t, `{"version":"1","default":"deny","tools":{"DROP_ok":{},"*":{"action":"`+action+`","except":["drop_*","rm"]}}}`)
		for name, want := range map[string]string{"ls": admitted, "DROP_ok": admitted, "rm": "deny", "RM": "deny", "rm\t": "deny", "Drop_table": "deny"} {
			if d := p.Evaluate(policy.Request{Name: name}, friday()); d.Effect.String() != want || p.Lists(policy.Tool, name) != (want != "deny") {
				t.Errorf("%q under %s: got %+v, want %s", name, action, d, want)
			}
		}
	}
}

func TestHiddenToolReadsLikeAnUnnamedOne(t *testing.T) {
	hidden := call(compile(t, `{"version":"1","default":"deny","hide":["t"]}`), "")
	unnamed := call(compile(t, `{"version":"1","default":"deny"}`), "")
	if hidden.Message != unnamed.Message || hidden.Rule == unnamed.Rule {
		t.Errorf("hidden: %+v\nunnamed: %+v", hidden, unnamed)
	}
}

func TestWindows(t *testing.T) {
	for window, want := range map[string]string{
		`"second"`: "second 02-27 13:45:30 02-27 13:45:31",
		`60`:       "minute 02-27 13:45:00 02-27 13:46:00",
		`600`:      "600 02-27 13:40:00 02-27 13:50:00",
		`"hour"`:   "hour 02-27 13:00:00 02-27 14:00:00",
		`"day"`:    "day 02-27 00:00:00 02-28 00:00:00",
		`604800`:   "week 02-23 00:00:00 03-02 00:00:00",
		`"month"`:  "month 02-01 00:00:00 03-01 00:00:00",
		`"total"`:  "total 01-01 00:00:00 01-01 00:00:00",
	} {
		const layout = " 01-02 15:04:05.999999999"
		c := call(withRule(t, `{"limits":[{"counter":"c","max":1,"window":`+window+`}]}`), "").Charges[0]
		if got := c.Window + c.Start.Format(layout) + c.End.Format(layout); got != want {
			t.Errorf("%s: got %s, want %s", window, got, want)
		}
	}
}

func TestAmounts(t *testing.T) {
	p := withRule(t, `{"limits":[{"counter":"c","window":"day","max":1e12,"increment_from":"args.x[*]"}]}`)
	for values, want := range map[string]string{
		`0.1,0.2`: "0.3", `"5",1e2`: "105", `0`: "0", `-0`: "0", `1e-1000`: "0.000001", `0.0000004,0.0000004`: "0.000001",
		`1.0000001`: "1.000001", `1e12`: "1000000000000", `1e12,1e-9`: "1000000000000.000001", `1e1000,1e-1000`: "1000000000000.000001",
		`9223372036854775807,1`: "1000000000000.000001",
		``:                      "unclear", `5,-1`: "unclear", `-1e-999`: "unclear", `"x"`: "unclear", `1,null`: "unclear", `[1]`: "unclear", `true`: "unclear",
	} {
		d := call(p, `{"x":[`+values+`]}`)
		got := summary(d)
		if d.Effect == policy.Allow {
			got = d.Charges[0].Amount.String()
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", values, got, want)
		}
	}
}

func TestRespellingOpensNoNewCount(t *testing.T) {
	p := withRule(t, `{"limits":[{"counter":"c","window":"day","max":1,"per":["args.a","args.b"]}]}`)
	groups := [][]string{
		{`7,"b":1`, `7.0,"b":1`, `"07","b":1`, `7e0,"b":1`, `7.00000000000000000001,"b":1`, `"7.00000000000000000001","b":1`, `" 7.0","b":1`},
		{`700,"b":1`, `7e2,"b":1`, `"700","b":1`},
		{`"Café","b":1`, `"CAFE\u0301 ","b":1`},
		{`"ab","b":"c"`}, {`"a","b":"bc"`},
		{`"1234567890123456789","b":1`, `"+1234567890123456789.00","b":1`}, {`"1234567890123456788","b":1`},
		{`0,"b":1`, `-0.0,"b":1`, `"-0","b":1`}, {`0.5,"b":1`, `".50","b":1`},
	}
	owner := map[string]int{}
	for i, group := range groups {
		for _, args := range group {
			owner[call(p, `{"a":`+args+`}`).Charges[0].Per] = i
		}
	}
	if len(owner) != len(groups) {
		t.Errorf("%d groups of spellings have these counts: %v", len(groups), owner)
	}
	for _, args := range []string{
		`{"a":1}`, `{"a":1,"b":[1]}`, `{"a":1,"b":1,"B":2}`, `{"a":1234567890123456789,"b":1}`,
		`{"a":"1234567890123456789.1","b":1}`, `{"a":1e400,"b":1}`, `{"a":"7.` + strings.Repeat("0", 1000) + `1","b":1}`,
	} {
		if d := call(p, args); summary(d) != "unclear" {
			t.Errorf("%s: got %+v", args, d)
		}
	}
}

func TestLimitsNameTheCountOfGivenValues(t *testing.T) {
	p := withRule(t, `{"limits":[{"counter":"one","window":"day","max":1,"per":"args.a"},{"counter":"two","window":"day","max":1,"per":["args.a","args.b"]}]}`)
	for args, values := range map[string][]string{`{"a":"Café","b":7}`: {"CAFÉ", "7.0"}, `{"a":true,"b":"x\"y"}`: {"true", `x"y`}} {
		charged, one, two := call(p, args).Charges, p.Limits(friday(), values[0]), p.Limits(friday(), values...)
		if one[0].Per != charged[0].Per || one[1].Per != policy.PerEach || two[0].Per != policy.PerEach || two[1].Per != charged[1].Per {
			t.Errorf("%s is charged to %+v, but its values name %+v and %+v", args, charged, one, two)
		}
	}
}

func TestChargesAreMergedAndOrdered(t *testing.T) {
	p := compile(t, `{"version":"1","default":"allow",
		"all_tools":{"limits":[{"counter":"all","window":"second","max":9,"scope":"global"},{"counter":"spend","window":86400,"max":50,"increment":2}]},
		"tools":{"t":{"limits":[{"counter":"spend","window":"day","max":50,"increment_from":"args.n"},
			{"counter":"calls","window":"hour","max":20},{"counter":"calls","window":"hour","max":5,"scope":"session"}]}}}`)
	show := func(charges []policy.Charge) (lines []string) {
		for _, c := range charges {
			lines = append(lines, fmt.Sprint(c.Scope, " ", c.Counter, " ", c.Amount, "/", c.Max, " refundable ", c.Refundable))
		}
		return lines
	}
	got := [][]string{
		show(p.Evaluate(policy.Request{Name: "t", Args: []byte(`{"n":70}`), InSession: true}, friday()).Charges),
		show(call(p, `{"n":1}`).Charges),
		show(p.Limits(friday())),
	}
	want := [][]string{
		{"session calls 1/5 refundable 0", "grant calls 1/20 refundable 0", "grant spend 70/50 refundable 68", "global all 1/9 refundable 0"},
		{"grant calls 1/5 refundable 0", "grant spend 2/50 refundable 0", "global all 1/9 refundable 0"},
		{"session calls 0/5 refundable 0", "grant calls 0/20 refundable 0", "grant spend 0/50 refundable 0", "global all 0/9 refundable 0"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOverlappingPatternsCannotPassSixteenLimits(t *testing.T) {
	nine := func(prefix string) string {
		var limits []string
		for i := range 9 {
			limits = append(limits, fmt.Sprintf(`{"counter":"%s%d","window":"day","max":1}`, prefix, i))
		}
		return `{"limits":[` + strings.Join(limits, ",") + `]}`
	}
	p := compile(t, `{"version":"1","default":"allow","tools":{"t*":`+nine("a")+`,"*t":`+nine("b")+`}}`)
	if d := call(p, ""); d.Effect != policy.Deny || d.Rule != "(too many limits)" {
		t.Errorf("got %+v", d)
	}
}

func TestRecorded(t *testing.T) {
	big := strings.Repeat("x", 70_000)
	for _, row := range [][3]string{
		{`"args"`, `{ "a": [1, 2], "b": "\n" }`, `{"args":{"a":[1,2],"b":"\n"}}`},
		{`"args"`, `{"a":1,"big":"` + big + `"}`, `{"args":{"a":1},"not_kept":["args.big"]}`},
		{`"args"`, `{"` + big + `":1}`, `{"args":{},"not_kept":["args"]}`},
		{`"args.a"`, `{"A":1,"a b":2,"c":null}`, `{"args":{"c":null},"not_kept":["args.A","args[\"a b\"]"]}`},
		{`"args.l[*].p"`, `{"l":[{"p":1,"q":2},"secret"]}`, `{"args":{"l":[{"p":1},null]},"not_kept":["args.l[0].q","args.l[1]"]}`},
		{``, `{"a":1}`, ``},
	} {
		p := compile(t, `{"version":"1","default":"allow","record":[`+row[0]+`]}`)
		if got := string(p.Recorded([]byte(row[1]))); got != row[2] {
			t.Errorf("record %s of %.40s: got %.200s, want %s", row[0], row[1], got, row[2])
		}
	}
}

func TestReplayTellsAbsentFromNotKept(t *testing.T) {
	p := withRule(t, `{"deny_if":[{"conditions":[{"path":"args.a","op":"gt","value":1}]},{"conditions":[{"path":"args.b","op":"gt","value":1}]}]}`)
	for recorded, want := range map[string]string{
		`{"args":{"a":1},"not_kept":["args.c"]}`: "allow true",
		`{"args":{},"not_kept":["args.a"]}`:      "deny false",
		`{"args":{"b":2},"not_kept":["args.a"]}`: "deny true",
		`{"args":{},"not_kept":["args.A"]}`:      "deny true",
		`{"args":{},"not_kept":["args"]}`:        "deny false",
		``:                                       "deny false",
	} {
		d, determined := p.Replay(policy.Request{Name: "t", Args: []byte(recorded)}, friday())
		if got := fmt.Sprint(d.Effect, determined); got != want {
			t.Errorf("%s: got %s, want %s", recorded, got, want)
		}
	}
}

func TestCompileRefusesWhatItDoesNotKnow(t *testing.T) {
	for _, stored := range []string{``, `{}`, `{"version":"2","default":"allow"}`, `{"version":"1","default":"allow","new":1}`, `{"version":"1","default":"allow"} {}`, `{"version":"1","default":"allow","include":["a"]}`} {
		if p, err := policy.Compile([]byte(stored)); err == nil || p != nil {
			t.Errorf("%s compiled", stored)
		}
	}
}

// BenchmarkEvaluate judges a refund against three conditions and three limits.
func BenchmarkEvaluate(b *testing.B) {
	for _, entries := range []int{10, 10_000} {
		var others strings.Builder
		for i := range entries - 1 {
			fmt.Fprintf(&others, `"tool_%d":{"rate_limit":"30/minute"},`, i)
		}
		p := compile(b, `{"version":"1","default":"deny","hide":["delete_*"],"all_tools":{"rate_limit":"60/minute"},"tools":{`+others.String()+`"create_refund":{
			"require":[{"conditions":[{"path":"args.currency","op":"in","value":["usd","eur"]},{"path":"args.customer","op":"regex","value":"^cus_"}]}],
			"deny_if":[{"conditions":[{"path":"args.amount","op":"gt","value":10000,"if_absent":true}]}],
			"limits":[{"counter":"refunded","window":"day","max":50000,"scope":"server","increment_from":"args.amount"},{"counter":"refunds","window":"day","max":3,"per":["args.customer"]}]}}}`)
		req := policy.Request{Name: "create_refund", Args: []byte(`{"customer":"cus_NffrFeUfNV2Hib","amount":2500,"currency":"usd","reason":"requested_by_customer"}`)}
		now := friday()
		b.Run(fmt.Sprint("entries=", entries), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if d := p.Evaluate(req, now); len(d.Charges) != 3 {
					b.Fatal(d)
				}
			}
		})
	}
}
