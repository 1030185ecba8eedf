package gateway

import (
	"cmp"
	"net/http"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// The rules that the guide has as its examples, as the insides of "tools".
const (
	readsPrivate = `"read_private":{"mark":[{"name":"private","for":"1h"}]}`
	sendsMail    = `"send_mail":{"deny_if":[{"conditions":[{"marked":"private"}]}]}`
	testsFirst   = `"run_tests":{"mark":[{"name":"tested","after":"success","for":"30m"}]},"edit":{"unmark":["tested"]},` +
		`"deploy":{"require":[{"conditions":[{"marked":"tested"}]}]}`
	refundsFound = `"find":{"mark":[{"name":"seen","after":"success","for":"10m","per":["result.orders[*].id"]}]},` +
		`"refund":{"require":[{"conditions":[{"marked":"seen","per":["args.order"]}]}]}`

	succeeds = `{"content":[{"type":"text","text":"ran"}]}`
	fails    = `{"content":[{"type":"text","text":"ran"}],"isError":true}`
)

func withTools(rules ...string) string {
	return allowAll + `,"tools":{` + strings.Join(rules, ",") + `}`
}

// onBoth runs a test as serve does over SQLite, and as Lambda does over DynamoDB.
func onBoth(t *testing.T, test func(t *testing.T, r *rig)) {
	t.Helper()
	t.Run("serve", func(t *testing.T) {
		t.Parallel()
		test(t, newRig(t, serve, ""))
	})
	t.Run("lambda", func(t *testing.T) {
		t.Parallel()
		test(t, newRigOn(t, lambda, "", true))
	})
}

// returns has the upstream answer every request with this result.
func (r *rig) returns(result string) {
	r.answers(http.StatusOK, `{"jsonrpc":"2.0","id":1,"result":`+result+`}`)
}

// meanwhile has the upstream do something before it answers its next request.
func (r *rig) meanwhile(result string, do func()) {
	r.answerWith(func(w http.ResponseWriter, _ *http.Request) {
		r.returns(succeeds)
		do()
		respond(w, &mcp.Message{ID: []byte("1")}, result)
	})
}

// use calls a tool, with any arguments.
func (r *rig) use(tool string, arguments ...string) result {
	return r.send(toolCall(tool, cmp.Or(strings.Join(arguments, ""), `{}`)))
}

// anotherInstance has requests go to a gateway that shares only the deployment.
func (r *rig) anotherInstance() {
	r.Gateway = New(r.Deployment)
	r.t.Cleanup(r.Close)
}

func (got result) ran(t *testing.T) {
	t.Helper()
	if got.record.Decision != "allow" || got.record.Outcome != "ok" {
		t.Errorf("the call was not run: %s, with the record %+v", got.Body, got.record)
	}
}

// stoppedBy expects a refusal that names a mark.
func (got result) stoppedBy(t *testing.T, mark string) {
	t.Helper()
	if got.has(t, mark); got.record.Decision != "deny" || got.record.Relayed || !strings.HasPrefix(got.record.Rule, "/") {
		t.Errorf("no rule stopped the call: %s, with the record %+v", got.Body, got.record)
	}
}
