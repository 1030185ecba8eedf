package policy_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// decideOn supplies what the policy asks for, as the gateway does. set are the marks that stand.
func decideOn(p *policy.Policy, req policy.Request, set ...policy.Mark) policy.Decision {
	req.Budget, req.Marks = new(policy.Budget), policy.Marks{}
	read, _ := p.MarksNeeded(req)
	for _, key := range read {
		req.Marks[key] = policy.MarkState{}
		for _, m := range set {
			if m.MarkKey == key {
				req.Marks[key] = policy.MarkState{Until: friday().Add(m.For), Spelling: m.Spelling}
			}
		}
	}
	return p.Evaluate(req, friday())
}

func markOf(name string, values ...string) policy.Mark {
	key, spelling, _ := policy.MarkFor(name, policy.ScopeGrant, values...)
	return policy.Mark{MarkKey: key, Spelling: spelling, For: time.Hour}
}

func TestConditionsOnMarks(t *testing.T) {
	ended := markOf("m")
	ended.For = 0
	const one, each = `{"marked":"m","per":["args.id"]}`, `{"marked":"m","per":["args.ids[*]"]}`
	for _, row := range []struct {
		condition, args  string
		set              policy.Mark
		required, denied string
	}{
		{`{"marked":"M"}`, `{}`, markOf("m"), "holds", "holds"},
		{`{"marked":"m"}`, `{}`, markOf("other"), "fails", "fails"},
		{`{"marked":"m"}`, `{}`, ended, "fails", "fails"},
		{`{"not_marked":"m"}`, `{}`, markOf("m"), "fails", "fails"},
		{`{"marked":"m","scope":"global"}`, `{}`, markOf("m"), "fails", "fails"},
		{`{"marked":"m","scope":"session"}`, `{}`, markOf("m"), "holds", "holds"},
		{`{"marked":"m","scope":"person"}`, `{}`, markOf("m"), "unclear", "unclear"},
		{one, `{"id":"Ab1"}`, markOf("m", "Ab1"), "holds", "holds"},
		{one, `{"id":"Ab2"}`, markOf("m", "Ab1"), "fails", "fails"},
		{one, `{"id":"Ab1"}`, markOf("m"), "fails", "fails"},
		{one, `{"id":"ab1"}`, markOf("m", "Ab1"), "unclear", "unclear"},
		{one, `{"id":"Ab1 "}`, markOf("m", "Ab1"), "unclear", "unclear"},
		{one, `{"id":7}`, markOf("m", "7"), "holds", "holds"},
		{one, `{"id":7.0}`, markOf("m", "7"), "unclear", "unclear"},
		{one, `{"id":"007"}`, markOf("m", "7"), "unclear", "unclear"},
		{one, `{"id":["7"]}`, markOf("m", "7"), "unclear", "unclear"},
		{one, `{}`, markOf("m", "7"), "unclear", "unclear"},
		{each, `{"ids":["a","a"]}`, markOf("m", "a"), "holds", "holds"},
		{each, `{"ids":["a","b"]}`, markOf("m", "a"), "fails", "holds"},
		{each, `{"ids":["b","a"]}`, markOf("m", "a"), "fails", "holds"},
		{each, `{"ids":[]}`, markOf("m", "a"), "unclear", "unclear"},
		{each, `{"ids":[` + joined(100, "#") + `]}`, markOf("m", "a"), "fails", "fails"},
		{each, `{"ids":[` + joined(101, "#") + `]}`, markOf("m", "a"), "unclear", "unclear"},
		{`{"not_marked":"m","per":["args.ids[*]"]}`, `{"ids":["b","a"]}`, markOf("m", "a"), "fails", "holds"},
		{`{"marked":"m","per":["args.a","args.b"]}`, `{"a":"x","b":"y"}`, markOf("m", "y", "x"), "fails", "fails"},
	} {
		required, denied := truthOf(t, row.condition, func(p *policy.Policy) policy.Decision {
			return decideOn(p, policy.Request{Name: "t", Args: []byte(row.args)}, row.set)
		})
		if required != row.required || denied != row.denied {
			t.Errorf("%s with %.40s: %s under require and %s under deny_if", row.condition, row.args, required, denied)
		}
	}
}

func TestAMarkThatWasNotSuppliedRefuses(t *testing.T) {
	p := withRule(t, `{"deny_if":[{"conditions":[{"marked":"m"}]}]}`)
	if d := call(p, `{}`); d.Effect != policy.Deny || !strings.Contains(d.Message, "not supplied") {
		t.Errorf("got %+v", d)
	}
	if _, determined := p.Replay(policy.Request{Name: "t", Marks: policy.Marks{}}, friday()); determined {
		t.Error("a replay is determined")
	}
}

func TestARefusalNamesTheMarkInItsWay(t *testing.T) {
	for rule, want := range map[string]string{
		`"deny_if":[{"conditions":[{"marked":"private"}],"on_deny":"No mail"}]`:                                     `No mail. The mark "private" is set until 2026-02-27 14:45:31 UTC.`,
		`"approve_if":[{"conditions":[{"any":[{"marked":"a"},{"marked":"private"}]}],"on_deny":"Ask."}]`:            `Ask. The mark "private" is set until 2026-02-27 14:45:31 UTC.`,
		`"require":[{"conditions":[{"not_marked":"private"}],"on_deny":"No."}]`:                                     `No. The mark "private" is set until 2026-02-27 14:45:31 UTC.`,
		`"require":[{"conditions":[{"marked":"private"},{"marked":"seen","per":"args.id"}]}]`:                       `A call of "t" is allowed only if the mark "seen" is set for args.id. The mark "seen" is not set for this args.id.`,
		`"require":[{"conditions":[{"any":[{"marked":"a"},{"marked":"private"}]},{"marked":"b"}],"on_deny":"No."}]`: `No. The mark "b" is not set.`,
		`"require":[{"conditions":[{"marked":"private"},{"path":"args.id","op":"eq","value":2}]}]`:                  `A call of "t" is allowed only if args.id is 2.`,
	} {
		if d := decideOn(withRule(t, "{"+rule+"}"), policy.Request{Name: "t", Args: []byte(`{"id":1}`)}, markOf("private")); d.Message != want {
			t.Errorf("%s: %s", rule, d.Message)
		}
	}
}

func describe(m policy.Marking) string {
	var words []string
	for _, u := range m.Clear {
		words = append(words, "-"+u.Name)
	}
	for _, mark := range m.Set {
		words = append(words, fmt.Sprintf("+%s/%s%s", mark.Name, mark.For, map[bool]string{true: "/firm"}[mark.Firm]))
	}
	return strings.Join(words, " ")
}

func TestWhatACallDoesToMarksAndWhen(t *testing.T) {
	p := compile(t, `{"version":"1","default":"allow","all_tools":{"mark":[{"name":"private","for":"1m"}]},"tools":{
		"t":{"unmark":["tested",{"name":"dirty","after":"success"}],"deny_if":[{"conditions":[{"path":"args.no","op":"exists"}]}],"mark":[
			{"name":"Private","for":"1h"},{"name":"tried","for":"1m","after":"call"},{"name":"tested","for":"30m","after":"success"},
			{"name":"dirty","for":"1m","after":"success"},{"name":"never","for":"1m","conditions":[{"path":"args.n","op":"gt","value":5}]}]},
		"deploy":{"require":[{"conditions":[{"marked":"tested"},{"marked":"tried"},{"not_marked":"dirty"}]}]}}}`)
	marking := call(p, `{"n":1}`).Marking
	if got, want := describe(marking.Regardless()), "-tested +private/1h0m0s/firm +tried/1m0s"; got != want {
		t.Errorf("at admission: %s, want %s", got, want)
	}
	success, err := marking.OnSuccess([]byte(`{}`))
	if got, want := describe(success), "-tested -dirty +private/1h0m0s/firm +tried/1m0s +tested/30m0s +dirty/1m0s/firm"; got != want || err != nil {
		t.Errorf("at a success: %s, %v, want %s", got, err, want)
	}
	for _, args := range []string{`{"no":1}`, `{"n":"many"}`} {
		if d := call(p, args); d.Effect != policy.Deny || !d.Marking.Empty() {
			t.Errorf("%s: %+v", args, d)
		}
	}
	if _, changed := p.MarksNeeded(policy.Request{Name: "t"}); len(changed) != 5 {
		t.Errorf("it may change %v", changed)
	}
	other := call(withRule(t, `{"mark":[{"name":"private","for":"2h"},{"name":"more","for":"1s"}]}`), `{}`)
	if got, want := describe(policy.Both(call(p, `{}`), other).Marking.Regardless()), "-tested +private/2h0m0s/firm +tried/1m0s +more/1s/firm"; got != want {
		t.Errorf("with a bundle's policy: %s, want %s", got, want)
	}
}

func TestTheValuesOfAResult(t *testing.T) {
	text := func(texts ...string) string {
		blocks := []string{`{"type":"image","data":""}`}
		for _, text := range texts {
			blocks = append(blocks, fmt.Sprintf(`{"type":"text","text":%q}`, text))
		}
		return `"content":[` + strings.Join(blocks, ",") + `]`
	}
	const orders, two = "result.orders[*].id", `{"orders":[{"id":"A1"},{},{"id":2},{"id":"A1"}]}`
	for _, row := range []struct{ path, result, want, failure string }{
		{orders, `"structuredContent":` + two + `,` + text(`{"orders":[{"id":"x"}]}`), "A1 2", ""},
		{orders, text(two), "A1 2", ""},
		{orders, fmt.Sprintf(`"structuredContent":{"result":%q},`, two) + text(two), "A1 2", ""},
		{"result[*]", `"structuredContent":{"result":"[1]"},` + text(` [1] `), "1", ""},
		{"result[*]", `"structuredContent":{"result":"[]"},` + text(`[]`), "", ""},
		{"result.result[*]", `"structuredContent":{"result":[1,2]},` + text("1", "2"), "1 2", ""},
		{orders, `"structuredContent":{"orders":[{"id":1234567890123456789}]}`, "1234567890123456789", ""},
		{orders, text("No orders."), "", ""},
		{orders, text(two, two), "", ""},
		{orders, `"structuredContent":{"orders":[]}`, "", ""},
		{"result.ids[*]", `"structuredContent":{"ids":[` + joined(100, "#") + `,0]}`, strings.ReplaceAll(joined(100, "#"), ",", " "), ""},
		{"result.ids[*]", `"structuredContent":{"ids":[` + joined(101, "#") + `]}`, "", "more than 100 values"},
		{orders, `"structuredContent":{"orders":[{"id":{}}]},` + text(`{}`), "", "not an object"},
		{orders, `"structuredContent":{"orders":[{"id":1,"id":2}]}`, "", "repeated key"},
	} {
		p := withRule(t, `{"mark":[{"name":"seen","for":"1h","after":"success","per":["args.shop","`+row.path+`"]}]}`)
		marking := call(p, `{"shop":"s"}`).Marking
		// A task's marks wait for its result in the store.
		var restored policy.Marking
		if stored, err := json.Marshal(marking); err != nil || json.Unmarshal(stored, &restored) != nil || !cmp.Equal(marking, restored) {
			t.Fatalf("%+v does not survive JSON: %v", marking, err)
		}
		var want []policy.Mark
		for value := range strings.FieldsSeq(row.want) {
			m := markOf("seen", "s", value)
			m.AfterSuccess, m.Rule = true, "/tools/t/mark/seen"
			want = append(want, m)
		}
		got, err := restored.OnSuccess([]byte("{" + row.result + "}"))
		if !cmp.Equal(got.Set, want) || (err != nil) != (row.failure != "") || !strings.Contains(fmt.Sprint(err), row.failure) {
			t.Errorf("%s in %.90s: %d marks, %v", row.path, row.result, len(got.Set), err)
		}
	}
}

func TestAResultThatAForbiddingMarkCannotReadIsWithheld(t *testing.T) {
	p := withRule(t, `{"mark":[{"name":"vip","for":"1h","after":"success","per":"result.ids[*]"}],"deny_if":[{"conditions":[{"marked":"vip","per":"args.id"}]}]}`)
	marking := decideOn(p, policy.Request{Name: "t", Args: []byte(`{"id":1}`)}).Marking
	const prose = `"content":[{"type":"text","text":"ids: 1, 2"}]`
	for result, withheld := range map[string]bool{
		prose: true,
		prose + `,"structuredContent":{"result":"ids: 1, 2"}`:                         true,
		prose + `,"structuredContent":{"ids":[]}`:                                     false,
		prose + `,"structuredContent":{"result":"none","count":0}`:                    false,
		`"content":[{"type":"text","text":"{}"}],"structuredContent":{"result":"{}"}`: false,
	} {
		if _, err := marking.OnSuccess([]byte("{" + result + "}")); (err != nil) != withheld {
			t.Errorf("%s: %v", result, err)
		}
	}
}

func TestAMarkThatLeadsToAnotherTakesOnItsPart(t *testing.T) {
	p := compile(t, `{"version":"1","default":"allow","tools":{
		"a":{"mark":[{"name":"first","for":"1h","after":"success"},{"name":"vetted","for":"1h","after":"call"}]},
		"b":{"mark":[{"name":"second","for":"1h","conditions":[{"marked":"first"},{"not_marked":"vetted"},{"not_marked":"second"}]}]},
		"c":{"mark":[{"name":"third","for":"1h","conditions":[{"any":[{"marked":"second"}]}]}]},
		"send":{"deny_if":[{"conditions":[{"marked":"third"}]}]}}}`)
	for _, use := range p.MarkUses() {
		if permits := use.Name == "vetted"; use.Permits != permits || use.Forbids == permits {
			t.Errorf("%+v", use)
		}
	}
	if got, want := describe(p.Evaluate(policy.Request{Name: "a"}, friday()).Marking), "+first/1h0m0s/firm +vetted/1h0m0s"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestACallThatReadsTooManyMarksIsTooCostly(t *testing.T) {
	p := withRule(t, `{"deny_if":[`+joined(3, `{"conditions":[{"marked":"m#","per":"args.ids[*]"}]}`)+`]}`)
	for ids, want := range map[int]string{policy.MaxMarksRead / 3: "/tools/t", policy.MaxMarksRead/3 + 1: policy.RuleTooCostly} {
		if d := decideOn(p, policy.Request{Name: "t", Args: []byte(`{"ids":[` + joined(ids, "#") + `]}`)}); d.Rule != want {
			t.Errorf("%d values: %+v", ids, d)
		}
	}
}

func TestTheValuesOfArgumentsAndResultCountTogether(t *testing.T) {
	p := withRule(t, `{"mark":[{"name":"a","for":"1h","after":"success","per":"result.a[*]"},{"name":"b","for":"1h","per":"args.b[*]"}]}`)
	marking := call(p, `{"b":[`+joined(50, "#")+`]}`).Marking
	for values, withheld := range map[int]bool{50: false, 51: true} {
		if _, err := marking.OnSuccess([]byte(`{"structuredContent":{"a":[` + joined(values, "#") + `]}}`)); (err != nil) != withheld {
			t.Errorf("%d values in the result: %v", values, err)
		}
	}
}

func TestACallMarksAtMostAHundredValues(t *testing.T) {
	p := withRule(t, `{"mark":[{"name":"a","for":"1h","per":"args.a[*]"},{"name":"b","for":"1h","per":"args.b[*]"}]}`)
	if d := call(p, `{"a":[`+joined(50, "#")+`],"b":[`+joined(50, "#")+`]}`); len(d.Marking.Set) != 100 {
		t.Errorf("a hundred: %s", d.Message)
	}
	if d := call(p, `{"a":[`+joined(50, "#")+`],"b":[`+joined(51, "#")+`]}`); d.Effect != policy.Deny || !strings.Contains(d.Message, "more than 100 values") {
		t.Errorf("one more: %s", d.Message)
	}
}

func TestTheRulesOfResourcesAndPromptsHoldInAnySpelling(t *testing.T) {
	p := compile(t, `{"version":"1","default":"allow",
		"resources":{"rules":{"file:///private/*":{"mark":[{"name":"private","for":"1h"}]},"https://*":{"deny_if":[{"conditions":[{"marked":"private"}]}]}}},
		"include":[{"name":"base","prompts":{"rules":{"share":{"deny_if":[{"conditions":[{"marked":"private"},{"path":"args.to","op":"exists"}]}]}}}}]}`)
	for uri, want := range map[string]string{
		"file:///private/a": "+private/1h0m0s/firm", "FILE://localhost//%70rivate/a": "+private/1h0m0s/firm", "file:///public/a": "",
		"file:///public/../private/a": "(ambiguous name)", "HTTPS://example.com/?q=secret": "/resources/rules/https://*/deny_if/marked-private",
	} {
		d := decideOn(p, policy.Request{Kind: policy.Resource, Name: uri}, markOf("private"))
		if got := describe(d.Marking); d.Effect == policy.Allow && got != want || d.Effect != policy.Allow && d.Rule != want {
			t.Errorf("%s: %+v", uri, d)
		}
	}
	d := decideOn(p, policy.Request{Kind: policy.Prompt, Name: "Share ", Args: []byte(`{"to":"x"}`)}, markOf("private"))
	if d.Rule != "/include/base/prompts/rules/share/deny_if/marked-private" || !p.Lists(policy.Prompt, "share") {
		t.Errorf("the prompt: %+v", d)
	}
}

func TestAPolicyWithoutMarksNeedsNone(t *testing.T) {
	p, req := withRule(t, `{"rate_limit":"1/minute"}`), policy.Request{Name: "t", Args: []byte(`{"a":1}`)}
	if allocations := testing.AllocsPerRun(10, func() { p.MarksNeeded(req) }); allocations > 0 {
		t.Errorf("asking takes %v allocations", allocations)
	}
}

// Marks and counts are stored under these hashes, so a change would shed them.
func TestStoredHashesStay(t *testing.T) {
	m := markOf("m", "Ab1", "7")
	same := call(withRule(t, `{"limits":[{"counter":"c","window":"day","max":1,"per":"args"}]}`), `{"a":[1.50,"x",null,{"b":true}]}`).Charges[0].Per
	if got := fmt.Sprint(m.Per, " ", m.Spelling, " ", same); got != "388988d817ca110387d03101b4e8863d 8675699272532461941 018679ca5033f4f3e72637dcb7905265" {
		t.Errorf("got %s", got)
	}
}
