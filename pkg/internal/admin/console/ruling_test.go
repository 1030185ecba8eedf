package console

import (
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
)

func TestARulingClaimsNoMoreThanTheToolsNameTells(t *testing.T) {
	f, err := form.Open(`
version: 1
default: deny
tools:
  test: {mark: [{name: tested, after: success, for: 30m}]}
  edit: {unmark: [tested], rate_limit: {max: 3, window: minute, sliding: true}}
  read: {mark: [{name: late, for: 1h, conditions: [{during: {days: sat}}]}]}
  deploy: {require: [{conditions: [{marked: tested}]}]}
  mail: {deny_if: [{conditions: [{path: args.to, op: neq, value: us}, {marked: late}]}]}
  query: {limits: [{counter: q, window: minute, max: 3, conditions: [{marked: late}]}]}
`)
	if err != nil {
		t.Fatal(err)
	}
	for tool, want := range map[string]string{
		"test":   `allowed, and set the mark "tested" if they succeed`,
		"edit":   `allowed, up to 3 in any minute, and clear the mark "tested"`,
		"read":   "judged one by one, since a rule goes by more than the tool's name",
		"deploy": "judged one by one, since a rule reads the state of a mark",
		"mail":   "judged one by one, since a rule reads their arguments",
		"query":  "judged one by one, since a limit goes by more than the tool's name",
	} {
		if got := rulingOf(f.Policy, tool).Text; got != want {
			t.Errorf("calls of %s are %s", tool, got)
		}
	}
}

func TestASearchOfAllArgumentsLeavesARulingItsWords(t *testing.T) {
	f, err := form.Open(`
version: 1
default: deny
include:
  - name: guard
    all_tools: {deny_if: [{conditions: [{path: args, op: detect, value: secret}]}]}
tools:
  edit: {rate_limit: 3/minute, approve_if: [{conditions: [{path: args.text, op: detect, value: card}]}]}
  pay: {deny_if: [{conditions: [{path: args.amount, op: gt, value: 5}]}]}
  wipe: {action: deny}
  "send_*": {deny_if: [{conditions: [{path: args, op: detect, value: iban}]}]}
`)
	if err != nil {
		t.Fatal(err)
	}
	for tool, want := range map[string]string{
		"edit":      "allowed, up to 3 per minute, if their arguments hold nothing that the policy looks for",
		"pay":       "judged one by one, since a rule reads their arguments",
		"wipe":      "refused",
		"send_mail": "refused, and the tool is left out of lists",
	} {
		if got := rulingIn(f, tool).Text; got != want {
			t.Errorf("calls of %s are %s", tool, got)
		}
	}
	if clean, err := f.IfNothingFound(); err != nil || rulingOf(clean.Policy, "send_mail").Verdict != "deny" {
		t.Errorf("a pattern that only restricts came to admit: %v", err)
	}
}
