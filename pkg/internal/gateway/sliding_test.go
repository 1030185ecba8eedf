package gateway

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

func payLimit(most int, window string, sliding bool) string {
	return fmt.Sprintf(`"default":"deny","tools":{"pay":{"rate_limit":{"max":%d,"window":%q,"sliding":%v}}}`, most, window, sliding)
}

// pays makes one call for each answer, which is "ran" or a part of a refusal.
func (r *rig) pays(arguments string, answers ...string) {
	r.t.Helper()
	for i, answer := range answers {
		if got := r.send(toolCall("pay", arguments)); !strings.Contains(got.Body.String(), answer) {
			r.t.Fatalf("call %d at %v: got %s, want %q", i+1, r.Now(), got.Body, answer)
		}
	}
}

func TestASlidingLimitSaysWhenRoomReturns(t *testing.T) {
	t.Parallel()
	r := newRig(t, lambda, payLimit(2, "hour", true))
	r.advance(40*time.Minute + 300*time.Millisecond)
	r.pays(`{}`, `"ran"`)
	r.advance(30 * time.Minute)
	r.pays(`{}`, `"ran"`, "retry in 1800 s, at 2030-01-01 01:40:11 UTC.")
	r.advance(30*time.Minute - time.Millisecond)
	r.pays(`{}`, "retry in 1 s.")
	r.advance(time.Millisecond)
	r.pays(`{}`, `"ran"`, "retry in 1800 s")
	r.editGrant(func(g *account.Grant) { g.Reset++ })
	r.pays(`{}`, `"ran"`, `"ran"`, "retry in 3600 s")
}

func TestEditingASlidingLimitRefillsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, lambda, payLimit(3, "minute", false))
	r.pays(`{}`, `"ran"`, `"ran"`)
	r.setPolicy(payLimit(3, "minute", true))
	r.pays(`{}`, `"ran"`, "retry in 50 s")
	r.setPolicy(payLimit(3, "minute", false))
	r.pays(`{}`, "retry in 50 s")

	// In the next minute only the log knows of the one call that was made while it slid.
	r.advance(50 * time.Second)
	r.setPolicy(payLimit(101, "minute", true))
	r.pays(`{}`, `"ran"`)
	r.setPolicy(payLimit(2, "minute", true))
	r.pays(`{}`, "retry in 10 s")
}

func TestASlidingLimitGetsBackWhatDidNotRun(t *testing.T) {
	t.Parallel()
	r := newRig(t, lambda, `"default":"deny","tools":{"pay":{"limits":[{"counter":"calls","window":"minute","max":3,"sliding":true},
		{"counter":"spend","window":"minute","max":10,"sliding":true,"increment_from":"args.amount"}]}}`)
	r.answerWith(func(w http.ResponseWriter, _ *http.Request) {
		r.advance(time.Second)
		w.WriteHeader(http.StatusTooManyRequests)
	})
	r.send(toolCall("pay", `{"amount":10}`))
	r.answers(http.StatusOK, ran, "Connection: close") // A call on a kept connection would count as sent.
	r.pays(`{"amount":10}`, `"ran"`, "retry in 61 s")
	r.upstream.Close()
	for range 2 {
		if got := r.send(toolCall("pay", `{"amount":0}`)); got.record.Outcome != "unreachable" {
			t.Fatalf("a call that never left stayed counted: %s", got.Body)
		}
	}
}

func TestShadowModeHasASlidingCountOfItsOwn(t *testing.T) {
	t.Parallel()
	r := newRig(t, lambda, `"mode":"shadow",`+payLimit(1, "minute", true))
	r.pays(`{}`, `"ran"`)
	r.advance(55 * time.Second)
	if got := r.send(toolCall("pay", `{}`)); got.record.Decision != "limited" || !got.record.Shadow || got.record.Outcome != "ok" {
		t.Errorf("the record is %+v", got.record)
	}
	r.setPolicy(payLimit(1, "minute", true))
	r.pays(`{}`, `"ran"`, "retry in 60 s")
}

func TestAPersonsGrantsShareACountThatNoResetRenews(t *testing.T) {
	t.Parallel()
	r := newRig(t, lambda, `"default":"deny","tools":{"pay":{"limits":[{"counter":"c","window":"hour","max":2,"scope":"person","sliding":true}]}}`)
	r.pays(`{}`, `"ran"`, `"ran"`, "was not run")
	r.addGrant("another of no person")
	r.pays(`{}`, `"ran"`)

	ann := r.admitStaff("ann@example.com")
	r.connectClient(ann)
	r.pays(`{}`, `"ran"`)
	grant := account.Grant{ID: secret.NewID(), Server: r.server, Label: "script", Policy: "policy"}
	grant.BelongTo(ann)
	r.grant, r.key = grant.ID, grant.NewKey(r.tenant)
	r.check(r.Directory().CreateGrant(t.Context(), r.tenant, grant))
	r.pays(`{}`, `"ran"`, "was not run")
	r.editGrant(func(g *account.Grant) { g.Reset++ })
	r.pays(`{}`, "was not run")

	r.connectClient(r.admitStaff("bo@example.com"))
	r.pays(`{}`, `"ran"`)
}
