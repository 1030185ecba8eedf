package apply

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

// except pushes a policy of notes that no file names, and gives a grant an exception under it for an hour.
func (r *rig) except(label, alias, text string) {
	r.t.Helper()
	_, err := r.c.PushPolicy(r.t.Context(), "notes", "incident", client.PolicyPush{PolicySource: client.PolicySource{Text: text}})
	check(r.t, err)
	_, err = r.c.MakeException(r.t.Context(), r.keys[label].ID, client.NewException{Alias: alias, Policy: "incident", ForMs: time.Hour.Milliseconds()})
	check(r.t, err)
}

const closedPolicy = `{"version":"1","default":"deny"}`

func TestARunLeavesAnExceptionAndItsPolicyUntilTheyEnd(t *testing.T) {
	r := newRig(t)
	r.given(strings.Replace(oneGrant, "policy: open", "policy: closed", 1))
	r.except("bot", "", closedPolicy)
	r.apply(oneGrant, "update grant notes/bot (policy open)")
	if r.runs("bot") {
		t.Error("the run has ended the exception")
	}
	if plan := r.plan(oneGrant); len(plan.Unmet) > 0 || len(plan.Exceptions) != 1 || !strings.Contains(plan.Exceptions[0], "notes/bot is under the policy notes/incident until") {
		t.Errorf("the plan finds %q unmet, and tells of %q", plan.Unmet, plan.Exceptions)
	}
	r.clock.Advance(time.Hour)
	r.apply(oneGrant, "remove policy notes/incident")
	if !r.runs("bot") {
		t.Errorf("after the exception the call gets %s", r.call("bot"))
	}

	r.except("bot", "", closedPolicy)
	r.apply(notes+twoPolicies, "revoke grant notes/bot", "remove policy notes/incident")
}

func TestABundlesExceptionKeepsItsPolicyAndIsPausedWithTheBundle(t *testing.T) {
	r := newRig(t)
	text := withRules(allowAll, allowAll, "notes: {policy: main}", ann)
	r.given(text)
	r.aim()
	r.except("ann", "notes", closedPolicy)
	r.apply(text)
	servers, _, _ := strings.Cut(text, "bundles:")
	r.apply(servers)

	// The rule moves from the exception's policy to the bundle's.
	moved := strings.Replace(withRules(allowAll, hiding("notes_read_note"), "notes: {policy: main}", ann), "closed: ", "incident: "+allowAll+", closed: ", 1)
	steps := r.plan(moved).Steps(Consent{})
	for _, step := range steps {
		if r.run([]Step{step}); r.runs("ann") {
			t.Fatalf("a call ran after: %s", step)
		}
	}
	if !slices.ContainsFunc(steps, func(s Step) bool { return s.Name == "incident" }) {
		t.Errorf("the steps were %v", steps)
	}
}
