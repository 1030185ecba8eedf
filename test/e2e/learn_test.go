//go:build verify

package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestALearntPolicyAllowsItsTrafficAndNoMore(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		up := harness.NewUpstream(t, "read", "fetch", "pay", "drop", "unused")
		g := d.Guard("work", up.URL, `version: 1
default: deny
mode: shadow
record: [args]
tools:
  drop: {action: deny}
  pay: {approve_if: [{conditions: [{path: args.amount, op: gt, value: 15, if_absent: true}]}]}`, "--approval-wait", "0")
		d.Fails(1, "nothing to learn from", "policy", "learn", "work")
		d.Clock.Freeze()
		for i := range 10 {
			g.Call("read", fmt.Sprintf(`{"path":"/w/src/%d.go"}`, i))
			g.Call("pay", fmt.Sprintf(`{"amount":%d}`, i+1))
		}
		g.Call("fetch", `{"url":"https://docs.example.com/a"}`)
		g.Call("drop", "")

		file := filepath.Join(d.Home, "learnt.yaml")
		said := d.Run("policy", "learn", "work", "--grant", "agent", "--since", "7d", "-o", file)
		if said.Code != 0 || !strings.Contains(said.Stderr, "too little traffic") || !strings.Contains(said.Stderr, "/tools/drop/action") {
			t.Fatalf("%+v", said)
		}
		if text, _ := os.ReadFile(file); string(text) != d.Must("policy", "learn", "work") {
			t.Errorf("the file is not what is printed:\n%s", text)
		}
		d.Fails(1, "--force", "policy", "learn", "work", "-o", d.File("mine.yaml", "version: 1"))
		d.Must("policy", "learn", "work", "-o", "learnt.json")
		for _, name := range []string{"learnt.yaml", "learnt.json"} {
			d.Must("policy", "check", name, "--strict")
			// Only the default's refusals change, which shadow mode had recorded.
			report := harness.JSON[client.Replay](d, "policy", "replay", "work", name, "--since", "7d")
			for _, row := range report.Differences {
				if row.Now != "allow" {
					t.Errorf("%s: %+v", name, row)
				}
			}
			if report.Same != 11 || report.Changed != 11 {
				t.Errorf("%s: %+v", name, report)
			}
		}

		d.Must("policy", "push", "work", harness.PolicyName, file)
		for _, c := range []struct {
			tool, args string
			passes     bool
		}{
			{"read", `{"path":"/w/src/new/a.go"}`, true}, {"read", `{"path":"/w/.env"}`, false},
			{"fetch", `{"url":"https://docs.example.com/b"}`, true}, {"fetch", `{"url":"https://example.org"}`, false},
			{"pay", `{"amount":15}`, true}, {"pay", `{"amount":16}`, false}, {"drop", "", false}, {"unused", "", false},
		} {
			if reply := g.Call(c.tool, c.args); reply.OK() != c.passes {
				t.Errorf("%s %s: %s", c.tool, c.args, reply)
			}
		}
		passed := 0
		for range 6 {
			if g.Call("fetch", `{"url":"https://docs.example.com/c"}`).OK() {
				passed++
			}
		}
		if passed != 4 {
			t.Errorf("%d more calls passed a limit of 5", passed)
		}
	})
}
