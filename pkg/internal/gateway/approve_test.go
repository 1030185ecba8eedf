package gateway

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/approval"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

const (
	deploys      = `"default":"deny","tools":{"deploy":{"action":"require_approval","rate_limit":"1/minute"}}`
	neverDeploys = `"default":"deny","tools":{"deploy":{"action":"require_approval","rate_limit":"0/minute"}}`
	tooMuch      = `"default":"deny","tools":{"deploy":{"action":"require_approval","limits":[{"counter":"c","window":"day","max":1,"increment":2}]}}`
	unapproved   = "approval refused /tools/deploy/action"
	deployedRan  = "allow ok /tools/deploy/action"
)

var deploy = toolCall("deploy", `{"to":"production"}`)

// decideLatest answers the pending approval, waiting for one to be opened.
func (r *rig) decideLatest(approve bool) {
	r.t.Helper()
	approvals := approval.For(r.Deployment, r.tenant)
	_, err := approvals.Decide(r.t.Context(), r.pending(), approval.Review{Approve: approve, By: "reviewer", Reason: "Not on a Friday"})
	r.check(err)
}

// pending returns the id of a pending approval, as soon as there is one.
func (r *rig) pending() string {
	r.t.Helper()
	for range 30_000 {
		page, err := approval.For(r.Deployment, r.tenant).List(r.t.Context(), approval.Pending, "", 1)
		r.check(err)
		if len(page.Items) > 0 {
			return page.Items[0].Facts.ID
		}
		time.Sleep(time.Millisecond)
	}
	r.t.Fatal("no approval was opened")
	return ""
}

func approving(r *rig) { r.decideLatest(true) }

func TestARepeatedCallMeetsItsApproval(t *testing.T) {
	asked := sending(deploy)
	tests := []struct {
		name   string
		before func(*rig)
		want   want
	}{
		{"the first", all(), want{says: `"approvalStatus":"pending"`, record: unapproved, trace: "settle answer"}},
		{"approved", all(asked, approving), want{says: `"ran"`, record: deployedRan, trace: "admit relay settle answer"}},
		{"approved and used", all(asked, approving, asked, func(r *rig) { r.advance(time.Minute) }), want{says: `"approvalStatus":"pending"`, record: unapproved}},
		{"approved for other arguments", all(sending(toolCall("deploy", `{"to":"staging"}`)), approving), want{says: `"approvalStatus":"pending"`, record: unapproved}},
		{"denied", all(asked, func(r *rig) { r.decideLatest(false) }), want{says: "Their reason: Not on a Friday. Do not repeat it.", record: unapproved, trace: "settle answer"}},
		{"expired", all(asked, func(r *rig) { r.advance(time.Hour) }), want{says: `"approvalStatus":"expired"`, record: unapproved}},
		{"given back by a fault", all(asked, approving, breaking("admit"), asked, breaking()), want{says: `"ran"`, record: deployedRan}},
		{"given back by a full limit", all(asked, approving, asked, func(r *rig) { r.advance(time.Second) }, asked, approving, asked, func(r *rig) { r.advance(time.Minute) }),
			want{says: `"ran"`, record: deployedRan}},
		{"spent by an upstream's fault", all(asked, approving, answering(500, ""), asked, func(r *rig) { r.advance(time.Minute) }), want{says: `"approvalStatus":"pending"`, record: unapproved}},
		{"in shadow", func(r *rig) { r.setPolicy(`"mode":"shadow",` + deploys) }, want{says: `"ran"`, record: "approval ok /tools/deploy/action", trace: "record relay answer settle"}},
		{"under a limit of 0", func(r *rig) { r.setPolicy(neverDeploys) }, want{says: "the limit allows none", record: "limited refused /tools/deploy/rate_limit", trace: "settle answer"}},
		{"above a whole limit", func(r *rig) { r.setPolicy(tooMuch) }, want{says: "it needs 2, and the whole limit is 1", record: "limited refused /tools/deploy/limits/c"}},
		{"above a whole limit in shadow", func(r *rig) { r.setPolicy(`"mode":"shadow",` + tooMuch) }, want{says: `"ran"`, record: "limited ok /tools/deploy/limits/c"}},
		{"not asked for a fault", breaking("put"), want{status: 503, says: "asking for approval", record: "deny gateway_error (gateway error)"}},
		{"not claimed for a fault", all(asked, approving, breaking("put approvals/")), want{status: 503, says: "claiming the approval", record: "deny gateway_error (gateway error)"}},
		{"one too many", func(r *rig) {
			for i := range approval.MaxPending {
				r.send(toolCall("deploy", `{"n":`+strconv.Itoa(i)+`}`))
			}
		}, want{says: "nobody was asked", record: "limited refused (too many approvals)"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, lambda, deploys)
			tt.before(r)
			r.send(deploy).expect(t, tt.want)
		})
	}
}

func TestWhatNobodyCanReadIsNotPutToAPerson(t *testing.T) {
	t.Parallel()
	long := toolCall("deploy", `{"to":"`+strings.Repeat("x", approval.MaxArguments)+`"}`)
	newRig(t, serve, deploys).send(long).expect(t, want{says: "too much for a person", record: "deny refused (not reviewable)", trace: "settle answer"})
}

func TestACallThatWaitedIsJudgedAgain(t *testing.T) {
	tests := []struct {
		name      string
		meanwhile func(*rig)
		want      want
	}{
		{"approved", approving, want{says: `"ran"`, record: deployedRan}},
		{"denied", func(r *rig) { r.decideLatest(false) }, want{says: "A person denied", record: unapproved}},
		{"the gateway stops", func(r *rig) { r.Drain() }, want{says: `"approvalStatus":"pending"`, record: unapproved}},
		{"the key is revoked", all(func(r *rig) { r.editGrant(func(g *account.Grant) { g.Revoked = r.Now() }) }, approving),
			want{status: http.StatusUnauthorized, says: "revoked", record: "deny refused (no access)"}},
		{"the policy denies", all(func(r *rig) { r.setPolicy(notes) }, approving), want{says: `"isError":true`, record: "deny refused (default deny)"}},
		{"the server is pinned", all(func(r *rig) { r.pinTools("read") }, approving), want{says: `"isError":true`, record: "deny refused (pinned)"}},
		{"the policy stops asking", all(func(r *rig) { r.setPolicy(`"default":"allow"`) }, approving), want{says: `"ran"`, record: "allow ok (default allow)"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, serve, deploys)
			r.editServer(func(s *account.Server) { s.ApprovalWait = account.InMillis(account.MaxApprovalWait) })
			answered := make(chan result)
			go func() { answered <- r.send(deploy) }()
			r.pending()
			tt.meanwhile(r)
			got := <-answered
			got.expect(t, tt.want)
			if relayed := strings.Contains(got.trace, "relay"); relayed != (tt.want.says == `"ran"`) {
				t.Errorf("the order was %q", got.trace)
			}
		})
	}
}
