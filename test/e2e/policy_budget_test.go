package e2e_test

import (
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

const policyOfRefunds = `
version: 1
default: deny
all_tools:
  limits:
    - {counter: calls, window: total, max: 100}
    - {counter: spent, window: total, max: 1000, scope: global, increment_from: args.amount}
tools: {"*": {}}
`

// upstreamOfAnswers answers a call with the HTTP status or the JSON-RPC member that is listed for its tool.
func upstreamOfAnswers(t *testing.T, answers map[string]string) *httptest.Server {
	t.Helper()
	up := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		for tool, answer := range answers {
			if !strings.Contains(string(body), strconv.Quote(tool)) {
				continue
			}
			if status, err := strconv.Atoi(answer); err == nil {
				w.WriteHeader(status)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,%s}`, answer)
		}
	}))
	t.Cleanup(up.Close)
	return up
}

func TestPolicyBudgetsRefillOnlyAsDocumented(t *testing.T) {
	t.Parallel()
	kept := map[string]string{
		"done": `"result":{"content":[]}`, "failed": `"result":{"content":[],"isError":true}`,
		"invalid": `"error":{"code":-32602,"message":"invalid"}`, "http400": "400", "http500": "500",
	}
	declined := map[string]string{
		"http401": "401", "http403": "403", "http429": "429", "asks": `"result":{"resultType":"input_required","requestState":"s"}`,
	}
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		answers := maps.Clone(kept)
		maps.Copy(answers, declined)
		g := d.Guard("bank", upstreamOfAnswers(t, answers).URL, policyOfRefunds)
		expect := func(g harness.Grant, after string, calls, spent int) {
			t.Helper()
			if used := usedBy(d, g); used["calls"] != strconv.Itoa(calls) || used["spent"] != strconv.Itoa(spent) {
				t.Fatalf("after %s: got %v, want %d calls and %d spent", after, used, calls, spent)
			}
		}
		for tool := range kept {
			g.Call(tool, `{"amount":10}`)
		}
		expect(g, "calls that may have run", 5, 50)
		for tool := range declined {
			g.Call(tool, `{"amount":10}`)
		}
		expect(g, "calls that the upstream declined", 9, 50)
		for _, args := range []string{`{"amount":-5}`, `{"amount":"-5"}`, `{"amount":[5]}`, `{"Amount":5}`, `{"amount":1,"Amount":5}`, `{"amount":950.0000001}`, `{"amount":"951"}`, `{}`} {
			if r := g.Call("done", args); !r.Refused() {
				t.Errorf("%s: %s", args, r)
			}
		}
		expect(g, "refused calls", 9, 50)

		// The tenant's budget is shared with a server whose certificate is not trusted.
		untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
		untrusted.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
		untrusted.StartTLS()
		defer untrusted.Close()
		other := d.Guard("untrusted", untrusted.URL, policyOfRefunds)
		if r := other.Call("done", `{"amount":10}`); !strings.Contains(r.Body, "certificate") {
			t.Errorf("got %s", r)
		}
		expect(other, "a call that never left", 0, 50)

		d.Must("policy", "push", "bank", "second", d.File("second.yaml", policyOfRefunds))
		d.Must("grant", "attach", g.ID, "second")
		expect(g, "another policy was attached", 9, 50)
		d.Push("bank", policyOfRefunds+"mode: shadow")
		d.Must("grant", "attach", g.ID, harness.PolicyName)
		g.Call("done", `{"amount":7}`)
		expect(g, "a call in shadow mode", 1, 7)
		d.Must("grant", "attach", g.ID, "second")
		d.Must("grant", "reset", g.ID)
		expect(g, "a reset", 0, 50)

		viewer := d.As(harness.JSON[client.MemberToken](d, "member", "add", "watcher").Token)
		viewer.Must("grant", "limits", g.ID)
		viewer.Fails(1, "policy_manager", "grant", "limits", g.ID, "--per", "someone")
	})
}
