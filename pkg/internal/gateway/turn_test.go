package gateway

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/budget"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

const costly = `"default":"deny","tools":{"send":{"deny_if":[{"conditions":[{"path":"args.text","op":"regex","value":"\\w{1,200}@example\\.com","if_absent":false}]}]}}`

var noisy = budget.Owner{Tenant: "noisy", Caller: "1"}

// busyBudget returns a budget of which noisy has taken its one turn.
func busyBudget(t *testing.T) *budget.Budget {
	t.Helper()
	b := budget.New(budget.Options{MB: budget.DefaultMB, Requests: 1600, Cores: 2})
	if err := b.Open(noisy).BeginWork(t.Context(), 0); err != nil {
		t.Fatal(err)
	}
	return b
}

// The client has left in all these cases, so a call that would wait ends at once.
func TestLargeAndCostlyCallsNeedATurnAndOthersDoNot(t *testing.T) {
	const judged, unjudged = "deny refused /tools/send/deny_if/args.text-regex", "deny cancelled (not judged)"
	send := func(size int) string { return toolCall("send", `{"text":"`+strings.Repeat("a", size)+`@example.com"}`) }
	tests := []struct {
		name, mode, body string
		want             want
	}{
		{"cheap", "enforce", send(10), want{says: "isError", record: judged}},
		{"costly", "enforce", send(40_000), want{status: 503, says: "busy judging", record: unjudged, trace: "settle answer"}},
		{"costly, in shadow", "shadow", send(40_000), want{status: 503, says: "busy judging", record: unjudged, trace: "settle answer"}},
		{"large", "enforce", send(mcp.SmallRequestBytes), want{status: 503, says: "busy judging", trace: "answer"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, serve, `"mode":"`+tt.mode+`",`+costly)
			gone, leave := context.WithCancel(budget.With(t.Context(), busyBudget(t).Open(noisy)))
			leave()
			r.do(r.incoming(tt.body).WithContext(gone)).expect(t, tt.want)
		})
	}
}

func TestOtherGrantsAreJudgedBesideABusyOneAndGiveTheirTurnsBack(t *testing.T) {
	t.Parallel()
	r, b := newRig(t, serve, `"record":["args"],`+costly), busyBudget(t)
	var members strings.Builder
	for i := range 420_000 {
		fmt.Fprintf(&members, `"%x":0,`, i)
	}
	for _, owner := range []budget.Owner{{Tenant: "noisy", Caller: "2"}, {Tenant: "quiet", Caller: "1"}} {
		for _, arguments := range []string{`{"text":"` + strings.Repeat("a ", 50_000) + `"}`, `{"text":"` + strings.Repeat("a", 5000) + `@"}`} {
			in := r.incoming(toolCall("send", arguments))
			r.do(in.WithContext(budget.With(t.Context(), b.Open(owner)))).expect(t, want{says: `"ran"`, record: "allow ok /tools/send"})
		}
	}
	in := r.incoming(toolCall("send", `{`+members.String()+`"text":""}`))
	r.do(in.WithContext(budget.With(t.Context(), b.Open(budget.Owner{Tenant: "quiet"})))).expect(t, want{says: `"ran"`, record: "allow ok /tools/send"})
}

func TestTheWaitForATurnHasADeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := budget.With(t.Context(), busyBudget(t).Open(noisy))
		r, began := &request{ctx: ctx, in: httptest.NewRequestWithContext(ctx, http.MethodPost, "/mcp/notes", nil)}, time.Now()
		if refused := describe(r.beginTurn(0)); refused != "notJudged" || time.Since(began) != turnTime {
			t.Errorf("after %v the request %s", time.Since(began), refused)
		}
	})
}

func TestAListOrASubscriptionSharesOneDecisionsWork(t *testing.T) {
	t.Parallel()
	quoted := func(n int, format string) string {
		parts := make([]string, n)
		for i := range parts {
			parts[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(parts, ",")
	}
	long, patterns := strings.Repeat("a", 2000), quoted(3000, `"*ab%d*"`)
	r := newRig(t, serve, `"default":"allow","hide":[`+patterns+`],"resources":{"allow":["*"],"deny":[`+patterns+`]}`)
	list := func(n int) result {
		r.answers(http.StatusOK, `{"jsonrpc":"2.0","id":1,"result":{"tools":[`+quoted(n, `{"name":"`+long+`%d"}`)+`]}}`)
		return r.send(rpc("tools/list", `{}`))
	}
	listen := func(n int) result {
		r.answers(http.StatusOK, ran)
		return r.send(rpc("subscriptions/listen", `{"notifications":{"resourceSubscriptions":[`+quoted(n, `"file:///`+long+`%d"`)+`]}}`))
	}
	list(1).expect(t, want{says: long + "0"})
	list(1000).expect(t, want{says: "could not filter its list within the work that a policy may take"})
	if one, many := listen(1).record, listen(1000).record; one.Decision != "allow" || many.Rule != "(too costly)" || many.Relayed {
		t.Errorf("one URI has the record %+v, and 1,000 have %.200v", one, many)
	}
}

func TestADamagedPolicyIsNamedAsThat(t *testing.T) {
	t.Parallel()
	r := newRig(t, serve, notes)
	r.editServer(func(s *account.Server) { s.Policies[0].Hash = strings.Repeat("0", 64) })
	r.send(read).expect(t, want{status: 503, says: "the stored policy is damaged; push it again.", record: "deny gateway_error (gateway error)"})
}
