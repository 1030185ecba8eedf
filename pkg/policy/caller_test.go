package policy_test

import (
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

func ann(groups ...string) *policy.Identity {
	return &policy.Identity{Label: "laptop", Person: "ann@example.com", Groups: groups}
}

// truthOf judges one condition under require and under deny_if, and names what each made of it.
func truthOf(t *testing.T, condition string, evaluate func(*policy.Policy) policy.Decision) (required, denied string) {
	t.Helper()
	predicate := `[{"on_deny":"judged","conditions":[` + condition + `]}]`
	word := func(d policy.Decision, ifAllowed, ifJudged string) string {
		switch {
		case d.Effect == policy.Allow:
			return ifAllowed
		case strings.HasPrefix(d.Message, "judged"):
			return ifJudged
		case strings.Contains(d.Message, "cannot be judged"):
			return "unclear"
		}
		return d.Message
	}
	return word(evaluate(withRule(t, `{"require":`+predicate+`}`)), "holds", "fails"), word(evaluate(withRule(t, `{"deny_if":`+predicate+`}`)), "fails", "holds")
}

func TestConditionsOnTheCaller(t *testing.T) {
	robot, lapsed := &policy.Identity{Label: "ci"}, ann("staff")
	lapsed.LapsedGroups = []string{"sre"}
	const inSRE, isAuthor = `{"path":"caller.groups","op":"contains","value":"sre"}`, `{"path":"args.author","op":"eq","value_from":"caller.person"}`
	const ofTeam = `{"path":"args.team","op":"in","value_from":"caller.groups"}`
	for _, row := range []struct {
		condition  string
		who        *policy.Identity
		args, want string
	}{
		{inSRE, ann("staff", "sre"), `{}`, "holds"},
		{inSRE, ann("sre-guests"), `{}`, "fails"},
		{inSRE, ann(), `{"caller":{"groups":["sre"]}}`, "fails"},
		{inSRE, robot, `{}`, "fails"},
		{inSRE, nil, `{}`, "unclear"},
		{inSRE, lapsed, `{}`, "unclear"},
		{`{"path":"caller.groups","op":"contains","value":"staff"}`, lapsed, `{}`, "holds"},
		{`{"path":"caller.groups","op":"contains","value":"sales"}`, lapsed, `{}`, "fails"},
		{`{"path":"caller.groups[*]","op":"regex","value":"^sre$"}`, ann("sre"), `{}`, "holds"},
		{`{"path":"caller.label","op":"eq","value":"ci"}`, robot, `{}`, "holds"},
		{`{"path":"Caller.Label","op":"eq","value":"ci"}`, ann(), `{}`, "fails"},
		{`{"path":"caller.person","op":"eq","value":"Ann@Example.com"}`, ann(), `{}`, "holds"},
		{`{"path":"caller.person","op":"exists"}`, robot, `{}`, "fails"},
		{isAuthor, ann(), `{"author":"ann@example.com"}`, "holds"},
		{isAuthor, ann(), `{"author":"bob@example.com"}`, "fails"},
		{isAuthor, ann(), `{}`, "fails"},
		{isAuthor, ann(), `{"author":"ANN@example.com"}`, "unclear"},
		{isAuthor, ann(), `{"author":["ann@example.com"]}`, "unclear"},
		{isAuthor, robot, `{"author":""}`, "unclear"},
		{isAuthor, robot, `{}`, "unclear"},
		{isAuthor, nil, `{"author":"ann@example.com"}`, "unclear"},
		{`{"path":"args.author","op":"eq","value_from":"caller.person","ignore_case":true}`, ann(), `{"author":"ANN@example.com"}`, "holds"},
		{`{"path":"args.to","op":"contains_item","value_from":"caller.person"}`, ann(), `{"to":["a","ann@example.com"]}`, "holds"},
		{`{"path":"args.by","op":"neq","value_from":"caller.label"}`, robot, `{"by":"ci"}`, "fails"},
		{`{"path":"args.by","op":"contains_text","value_from":"caller.label"}`, new(policy.Identity), `{"by":"anyone"}`, "unclear"},
		{ofTeam, ann("a", "b"), `{"team":"b"}`, "holds"},
		{ofTeam, ann(), `{"team":"b"}`, "fails"},
		{ofTeam, lapsed, `{"team":"sre"}`, "unclear"},
		{ofTeam, lapsed, `{"team":"staff"}`, "holds"},
	} {
		required, denied := truthOf(t, row.condition, func(p *policy.Policy) policy.Decision {
			return p.Evaluate(policy.Request{Name: "t", Args: []byte(row.args), Identity: row.who}, friday())
		})
		if required != row.want || denied != row.want {
			t.Errorf("%s for %+v with %s: %s under require and %s under deny_if, want %s", row.condition, row.who, row.args, required, denied, row.want)
		}
	}
}

func TestAPersonsCountIsTheGrantsWithoutAPerson(t *testing.T) {
	p := withRule(t, `{"limits":[{"counter":"c","window":"day","max":1,"scope":"person"}]}`)
	decide := func(who *policy.Identity) policy.Decision {
		return p.Evaluate(policy.Request{Name: "t", Identity: who}, friday())
	}
	charge := decide(ann()).Charges[0]
	one := charge.Key(policy.Caller{Server: "s", Grant: "a", Person: "ann"})
	if one != charge.Key(policy.Caller{Server: "s", Grant: "b", Person: "ann"}) || one == charge.Key(policy.Caller{Server: "s", Grant: "a", Person: "bob"}) {
		t.Errorf("the count %+v is not the person's", one)
	}
	if scope := decide(&policy.Identity{Label: "ci"}).Charges[0].Scope; scope != policy.ScopeGrant {
		t.Errorf("with no person the scope is %s", scope)
	}
	if d := decide(nil); d.Effect != policy.Deny {
		t.Errorf("with no caller: %+v", d)
	}
	if _, determined := p.Replay(policy.Request{Name: "t"}, friday()); determined {
		t.Error("a replay with no caller is determined")
	}
}

func TestIdenticalCallsShareACount(t *testing.T) {
	p := compile(t, `{"version":"1","default":"allow","record":["args.a"],"all_tools":{"limits":[{"counter":"same","window":"minute","max":3,"per":["args"]}]}}`)
	per := func(tool, args string) string {
		return p.Evaluate(policy.Request{Name: tool, Args: []byte(args)}, friday()).Charges[0].Per
	}
	const call = `{"a":[1,{"x":"é","y":null}],"b":9007199254740993}`
	for _, same := range []string{`{ "b": 9007199254740993, "a": [1.0, {"y": null, "\u0078": "\u00e9"}] }`, `{"a":[10e-1,{"x":"é","y":null}],"b":9007199254740993.0}`} {
		if per("t", same) != per("t", call) {
			t.Errorf("%s is counted apart", same)
		}
	}
	seen := map[string]string{per("t", call): call, per("other", call): "another tool"}
	for _, other := range []string{
		`{"a":[1,{"x":"é","y":null}],"b":9007199254740992}`, `{"a":[{"x":"é","y":null},1],"b":9007199254740993}`, `{"a":[1,{"x":"É","y":null}],"b":9007199254740993}`,
		`{}`, `{"a":[]}`, `{"a":{}}`, `{"a":[[]]}`, `{"a":[1,2]}`, `{"a":[12]}`, `{"a":["1",2]}`, `{"a":[[1],2]}`, `{"a":{"b":1}}`, `{"a":{},"b":1}`,
	} {
		if twin, taken := seen[per("t", other)]; taken {
			t.Errorf("%s is counted with %s", other, twin)
		}
		seen[per("t", other)] = other
	}
	if per("t", "") != per("t", "{}") {
		t.Error("no arguments are counted apart from none")
	}
	if d, determined := p.Replay(policy.Request{Name: "t", Args: p.Recorded([]byte(`{"a":1}`))}, friday()); !determined || d.Charges[0].Per != per("t", `{"a":1}`) {
		t.Errorf("a call that was kept whole is replayed as %+v", d)
	}
	if _, determined := p.Replay(policy.Request{Name: "t", Args: p.Recorded([]byte(call))}, friday()); determined {
		t.Error("a call that was kept in part is determined")
	}
}
