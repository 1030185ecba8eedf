//go:build verify

package e2e_test

import (
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestExactlyMaxOf500CallsAcrossAMinutesEdgeArrive(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		const calls, limit = 500, 30
		up := harness.NewUpstream(t, "pay")
		g := d.Guard("bank", up.URL, "version: 1\ndefault: deny\ntools: {pay: {rate_limit: {max: 30, window: minute, sliding: true}}}")
		d.Clock.Freeze()
		d.Clock.Next(time.Minute)
		// The log is full of calls that have left, so the 500 also race to remove them.
		harness.Together(limit, func(int) harness.Reply { return g.Call("pay", "") })
		before := d.Clock.Advance(119 * time.Second)

		// The minute ends while the first half are under way, and the others begin then.
		var answered atomic.Int64
		edge := make(chan struct{})
		replies := harness.Together(calls, func(i int) harness.Reply {
			if i >= calls/2 {
				<-edge
			}
			reply := g.Call("pay", "")
			if answered.Add(1) == limit/3 {
				d.Clock.Advance(2 * time.Second)
				close(edge)
			}
			return reply
		})
		passed := 0
		for _, r := range replies {
			if r.OK() {
				passed++
			} else if !r.Refused() {
				t.Fatalf("neither allowed nor refused: %s", r)
			}
		}
		if arrived := up.Count() - limit; passed != limit || arrived != limit {
			t.Errorf("%d calls passed and %d arrived, want %d", passed, arrived, limit)
		}

		d.Kill()
		d.Restart()
		l := harness.JSON[[]client.Limit](d, "grant", "limits", g.ID)
		if len(l) != 1 || !l[0].Sliding || l[0].Used != "30" || l[0].Left != "0" || !l[0].Resets.Equal(before.Add(time.Minute)) {
			t.Fatalf("after a kill the limits are %+v", l)
		}
		d.Clock.Set(l[0].Resets.Add(-time.Millisecond))
		early := g.Call("pay", "")
		d.Clock.Set(l[0].Resets)
		if due := g.Call("pay", ""); !early.Refused() || !due.OK() {
			t.Errorf("just before room returns: %s\nand then: %s", early, due)
		}
	}, harness.DynamoDB(os.Getenv("TOLLGATE_TEST_DYNAMODB")))
}
