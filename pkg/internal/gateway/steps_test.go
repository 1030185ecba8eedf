package gateway

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

type step struct {
	name string
	run  func() refusal
}

// upTo returns a request that has passed the steps before the named one, and that step.
func (r *rig) upTo(name, body string, headers ...string) (*request, func() refusal) {
	r.t.Helper()
	req := r.newRequest(r.incoming(body, headers...), "notes", "")
	l := req.leg
	for _, s := range []step{
		{"parse", req.parse}, {"identify", req.identify}, {"route", req.route}, {"countAgainstPlan", req.countAgainstPlan},
		{"openSession", l.openSession}, {"decide", l.decide}, {"approve", l.approve}, {"admit", l.admit}, {"keepValues", l.keepValues},
		{"exchange", func() refusal {
			out := relay.NewDelivery(&agent{httptest.NewRecorder(), &r.trace})
			defer l.closeExchange(out)
			_, refused := l.exchange(out)
			return refused
		}},
	} {
		if s.name == name {
			r.trace.take()
			return req, s.run
		}
		if refused := s.run(); refused != nil {
			r.t.Fatalf("%s refused with %#v", s.name, refused)
		}
	}
	return req, nil
}

func describe(refused refusal) string {
	switch refused := refused.(type) {
	case nil:
		return "passes"
	case denial:
		return string(refused.disposition) + " " + refused.rule
	case fault:
		return "fault " + refused.activity
	}
	return strings.TrimPrefix(fmt.Sprintf("%T", refused), "gateway.")
}

// No step answers or settles, so neither is ever in a step's trace.
func TestEachStepAlone(t *testing.T) {
	asking := func(r *rig) { r.setPolicy(deploys) }
	capped := withStanding(account.Standing{RequestsPerMinute: 1})
	tests := []struct {
		step        string
		before      func(*rig)
		body        string
		headers     []string
		breaks      string
		want, trace string
	}{
		{step: "parse", body: read, want: "passes"},
		{step: "parse", body: `{"id":1,"id":2}`, want: "malformed"},
		{step: "identify", body: read, want: "passes"},
		{step: "identify", body: read, headers: []string{"Authorization: Bearer tg_wrong"}, want: "noAccess"},
		{step: "identify", body: read, breaks: "get", want: "fault reading the key"},
		{step: "route", body: read, want: "passes"},
		{step: "route", body: read, breaks: "open", want: "fault reading the policy"},
		{step: "countAgainstPlan", body: read, want: "passes"},
		{step: "countAgainstPlan", before: capped, body: read, want: "passes", trace: "count"},
		{step: "countAgainstPlan", before: all(capped, sending(read)), body: read, want: "overCap", trace: "count"},
		{step: "openSession", body: read, want: "passes"},
		{step: "openSession", body: read, headers: []string{"Mcp-Session-Id: forged"}, want: "unknownSession"},
		{step: "decide", body: save, want: "passes"},
		{step: "decide", body: toolCall("drop", `{}`), want: "deny /tools/drop/action"},
		{step: "decide", before: inShadow, body: toolCall("drop", `{}`), want: "passes"},
		{step: "decide", before: all(inShadow, func(r *rig) { r.pinTools("read") }), body: save, want: "deny (pinned)"},
		{step: "approve", body: save, want: "passes"},
		{step: "approve", before: asking, body: deploy, want: "approval /tools/deploy/action"},
		{step: "approve", before: all(asking, sending(deploy), approving), body: deploy, want: "passes"},
		{step: "admit", body: rpc("ping", `{}`), want: "passes"},
		{step: "admit", body: save, want: "passes", trace: "admit"},
		{step: "admit", before: sending(save), body: save, want: "limited /tools/save/rate_limit", trace: "admit"},
		{step: "admit", body: save, breaks: "admit", want: "fault admitting the call", trace: "admit"},
		{step: "keepValues", body: save, breaks: "put", want: "passes"},
		{step: "keepValues", before: func(r *rig) { r.setPolicy(`"record":["args"],` + notes) }, body: save, breaks: "put", want: "fault recording the call"},
		{step: "exchange", body: save, want: "passes", trace: "relay"},
		{step: "exchange", before: func(r *rig) { r.editServer(func(s *account.Server) { s.Address = "damaged" }) }, body: save, want: "fault preparing the call"},
	}
	for _, tt := range tests {
		t.Run(tt.step+" "+tt.want, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, lambda, notes)
			if tt.before != nil {
				tt.before(r)
			}
			_, run := r.upTo(tt.step, tt.body, tt.headers...)
			r.trace.breaks(tt.breaks)
			if got, trace := describe(run()), r.trace.take(); got != tt.want || trace != tt.trace {
				t.Errorf("got %q after %q; want %q after %q", got, trace, tt.want, tt.trace)
			}
		})
	}
}

func TestSettlingRefundsOnceWhatDidNotRun(t *testing.T) {
	const both = `"default":"deny","tools":{"pay":{"rate_limit":"5/minute","limits":[{"counter":"spend","window":"day","max":100,"increment_from":"args.amount"}]}}`
	for name, tt := range map[string]struct {
		outcome relay.Outcome
		// left is the calls and the amount that stay counted, of two calls.
		left []int64
	}{
		"it ran":             {relay.Outcome{Left: true, Status: 200, Class: relay.OK}, []int64{2e6, 20e6}},
		"it may have run":    {relay.Outcome{Left: true, Class: relay.Timeout}, []int64{2e6, 20e6}},
		"it was declined":    {relay.Outcome{Left: true, Status: 429, Class: relay.Rejected}, []int64{2e6, 10e6}},
		"it needs more":      {relay.Outcome{Left: true, Status: 200, Class: relay.InputRequired}, []int64{2e6, 10e6}},
		"it never left":      {relay.Outcome{Class: relay.Unreachable}, []int64{1e6, 10e6}},
		"it was never tried": {relay.Outcome{}, []int64{1e6, 10e6}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, lambda, both)
			r.send(pay)
			req, _ := r.upTo("exchange", pay)
			l := req.leg
			l.noteOutcome(tt.outcome)
			l.settle()
			l.settle()
			used, err := r.Store.Calls.Used(t.Context(), []store.Counter{l.owner().Counter(l.decision.Charges[0]), l.owner().Counter(l.decision.Charges[1])})
			if err != nil || !slices.Equal(used, tt.left) {
				t.Errorf("got %v, %v; want %v", used, err, tt.left)
			}
		})
	}
}

func TestTheDeadlineLeavesTimeToAnswer(t *testing.T) {
	for name, tt := range map[string]struct {
		can                     deployment.Capabilities
		maxWait, frontEnd, want time.Duration
	}{
		"the server's timeout, after the wait": {can: deployment.Capabilities{TakeAnyTime: true}, want: 61 * time.Second},
		"the server's timeout, with the wait":  {frontEnd: 5 * time.Minute, want: time.Minute},
		"the operator's cap":                   {maxWait: 25 * time.Second, want: 25 * time.Second},
		"a time limit, less the reserve":       {frontEnd: 40 * time.Second, want: 32 * time.Second},
		"a short time limit, less its quarter": {frontEnd: 4 * time.Second, want: 3 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			in := httptest.NewRequest(http.MethodPost, "/mcp/notes", nil)
			if tt.frontEnd > 0 {
				ctx, cancel := context.WithTimeout(t.Context(), tt.frontEnd)
				defer cancel()
				in = in.WithContext(ctx)
			}
			g := &Gateway{Deployment: &deployment.Deployment{Platform: deployment.Platform{Can: tt.can}, MaxWait: tt.maxWait}}
			l := &leg{request: &request{gateway: g, in: in, began: time.Now()}, access: account.Access{Server: &account.Server{Timeout: account.InMillis(time.Minute)}}}
			time.Sleep(time.Second)
			if got := l.deadline().Sub(l.began); got != tt.want {
				t.Errorf("%s: %v; want %v", name, got, tt.want)
			}
		})
	}
}
