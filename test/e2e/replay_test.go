//go:build verify

package e2e_test

import (
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestAReplayOfTheLivePolicyAgreesWithTheGateway(t *testing.T) {
	t.Parallel()
	const live = `version: 1
default: deny
tools:
  read: {mark: [{name: private, for: 1m}]}
  send: {deny_if: [{conditions: [{marked: private}]}]}
  test: {mark: [{name: tested, after: success, for: 1m}]}
  edit: {unmark: [tested]}
  deploy: {require: [{conditions: [{marked: tested}, {path: caller.label, op: eq, value: agent}]}]}
  save: {rate_limit: {max: 1, window: 60, sliding: true}}`
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		g := d.Guard("work", harness.NewUpstream(t, "read", "send", "test", "edit", "deploy", "save").URL, live)
		d.Clock.Freeze()
		calls := []struct {
			tool    string
			allowed bool
		}{
			{"send", true}, {"read", true}, {"send", false}, {"deploy", false}, {"send", true},
			{"test", true}, {"deploy", true}, {"edit", true}, {"deploy", false},
			{"save", true}, {"save", false}, {"save", false}, {"save", true},
		}
		for i, call := range calls {
			if r := g.Call(call.tool, `{}`); r.OK() != call.allowed {
				t.Errorf("call %d, of %s: %s", i, call.tool, r)
			}
			d.Clock.Advance(25 * time.Second)
		}
		report := harness.JSON[client.Replay](d, "policy", "replay", "work", d.File("live.yaml", live))
		if report.Calls != len(calls) || report.Same != len(calls) {
			t.Errorf("got %+v", report)
		}
	})
}
