package learn_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect/madeup"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

const noSecrets = "deny_if: [{conditions: [{path: args, op: detect, value: secret}]}]"

func secretArgs() string { return fmt.Sprintf(`{"a":%q}`, madeup.AWSKey()) }

// gives wants the rule that withholds a tool's answer, or else a part of what the agent gets.
func (l learnt) gives(tool, text, want string) {
	l.t.Helper()
	got := l.Policy.Results(policy.Request{Name: tool}).Inspect(policy.Message{Data: fmt.Appendf(nil, `{"result":{"a":%q}}`, text)})
	if !strings.Contains(got.Rule+string(got.Data), want) {
		l.t.Errorf("%s: got %+v, want %s\n%s", tool, got, want, l.LearntPolicy.Text)
	}
}

func TestRulesOnContentsAreKeptForEveryGrant(t *testing.T) {
	tr := newTraffic(t, `
version: 1
default: allow
results: {redact: card, max_bytes: 900}
all_tools: {results: {redact: phone}}
tools:
  read: {results: {block: iban, max_bytes: 300}}
  "re*": {results: {block: [iban, {name: employee, regex: 'EMP-\d+'}], max_bytes: 200}}
include: [{name: base, results: {redact: [secret, card], max_bytes: 500}, all_tools: {`+noSecrets+`}, prompts: {rules: {"*": {`+noSecrets+`}}}}]`)
	tr.push("other", open)
	tr.grants["bob"] = "other"
	tr.call("ann", "read", `{}`)
	tr.call("bob", "write", `{}`)
	tr.send("bob", "prompts/get", policy.Request{Kind: policy.Prompt, Name: "review"})
	l := tr.learn()
	l.decides(policy.Deny, "write", secretArgs())
	for _, d := range []detect.Detector{detect.Secret, detect.Card, detect.Phone} {
		l.gives("write", madeup.Value(d), "[redacted:"+d.String()+"]")
	}
	l.gives("read", madeup.Value(detect.IBAN), "/tools/read/results/block")
	l.gives("read", "EMP-1", "/tools/read/results/block")
	l.gives("write", "EMP-1", "EMP-1")
	l.gives("read", strings.Repeat("a", 200), "/tools/read/results/max_bytes")
	l.gives("write", strings.Repeat("a", 500), "/results/max_bytes")
	l.warns("kept for all", `"/results" of policy main`, "/include/base/all_tools/deny_if")
	if d := l.Policy.Evaluate(policy.Request{Kind: policy.Prompt, Name: "review", Args: []byte(secretArgs())}, time.Time{}); d.Effect != policy.Deny {
		t.Errorf("a prompt takes a secret:\n%s", l.LearntPolicy.Text)
	}
}

func TestAnswersStaySearched(t *testing.T) {
	for name, sections := range map[string]string{
		"with an except":      "all_tools: {except: [vault], " + noSecrets + "}",
		"beside a tool's own": "all_tools: {" + noSecrets + "}, tools: {vault: {" + noSecrets + "}}",
	} {
		tr := newTraffic(t, "{version: 1, default: allow, "+sections+"}")
		tr.call("ann", "send", `{}`)
		tr.call("ann", "vault", `{}`)
		l := tr.learn()
		if d := l.Policy.Evaluate(policy.Request{Kind: policy.Answer, Answers: []byte(secretArgs())}, time.Time{}); d.Effect != policy.Deny {
			t.Errorf("%s, an answer may hold a secret:\n%s", name, l.LearntPolicy.Text)
		}
		l.decides(tr.live["main"].Policy.Evaluate(policy.Request{Name: "vault", Args: []byte(secretArgs())}, time.Time{}).Effect, "vault", secretArgs())
	}
}

func TestNothingIsLearntOfWhatWasFound(t *testing.T) {
	tr := newTraffic(t, `{version: 1, default: allow, record: [args], results: {redact: [{name: project, regex: bluebird}]}}`)
	tr.repeat(10, "read", `{"path":"/w/bluebird/%d.txt"}`)
	tr.call("ann", "get_[redacted:secret]", `{}`)
	for _, uri := range []string{"mail://box/[redacted:email]/inbox", "[redacted:secret]", "[redacted]"} {
		tr.send("ann", "resources/read", policy.Request{Kind: policy.Resource, Name: uri})
	}
	tr.send("ann", audit.AnswerMethod, policy.Request{Kind: policy.Answer})
	tr.send("ann", "tasks/result", policy.Request{Name: "slow"}).FollowUp = true
	l := tr.learn()
	l.lacks("/w/bluebird", "methods", "slow")
	l.lists(false, policy.Tool, "get_[redacted:secret]")
	l.lists(true, policy.Resource, "mail://box/a")
	l.lists(false, policy.Resource, "file:///a", "[redacted:secret]")
	l.warns("3 calls whose name was cut or concealed")
}

func TestEachLearntValueIsSearchedOnItsOwn(t *testing.T) {
	tr := newTraffic(t, `{version: 1, default: allow, record: [args], results: {redact: [{name: project, regex: ^falcon$}]}}`)
	tr.repeat(10, "read", `{"project":"falcon","kind":"sparrow"}`)
	draft, err := tr.draft(0, false)
	if err != nil || strings.Contains(draft.Text, "[falcon]") || !strings.Contains(draft.Text, "[sparrow]") {
		t.Errorf("got %v and\n%s", err, draft.Text)
	}
}

func TestAnotherPolicysDetectorsAreNamed(t *testing.T) {
	tr := newTraffic(t, open)
	tr.push("usual", "{version: 1, default: allow, results: {redact: secret}}")
	tr.call("ann", "read", `{}`)
	tr.learn().warns("search calls or results", "usual")
}

func TestALimitOnFindsStillCountsAClientsAnswers(t *testing.T) {
	tr := newTraffic(t, `{version: 1, default: allow, all_tools: {except: vault,
  limits: [{counter: secrets, window: day, max: 1, conditions: [{path: args, op: detect, value: secret}]}]}}`)
	tr.call("ann", "read", `{}`)
	tr.call("ann", "vault", `{}`)
	l := tr.learn()
	if d := l.Policy.Evaluate(policy.Request{Kind: policy.Answer, Answers: []byte(secretArgs())}, time.Now()); len(d.Charges) != 1 {
		t.Errorf("got %+v by\n%s", d, l.LearntPolicy.Text)
	}
}
