//go:build unix

package operating_test

import (
	"context"
	"encoding/json"
	"strings"
	"syscall"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

// The running call finishes only after the held one has its answer, so a hold
// that lasted until calls are cut off would fail it.
func TestSIGTERMAnswersAHeldCallAndWaitsForARunningOne(t *testing.T) {
	t.Parallel()
	d, upstream, release := harness.Serve(t), harness.NewUpstream(t), make(chan struct{})
	upstream.Handle("read", func(context.Context, json.RawMessage) string {
		select {
		case <-release:
		case <-t.Context().Done():
		}
		return "finished"
	})
	grant := d.Guard("notes", upstream.URL, notesPolicy, "--approval-wait", "50s")
	held, running := make(chan harness.Reply, 1), make(chan harness.Reply, 1)
	go func() { held <- grant.Call("buy", "") }()
	go func() { running <- grant.Call("read", `{"text":"`+strings.Repeat("large ", 100_000)+`"}`) }()
	harness.Eventually(t, "both calls to arrive", func() bool {
		return upstream.Count() == 1 && len(harness.JSON[[]client.Approval](d, "approval", "list")) == 1
	})

	d.Process().Signal(syscall.SIGTERM)
	if reply := <-held; !strings.Contains(reply.Body, `"approvalStatus":"pending"`) {
		t.Errorf("the held call got %v", reply)
	}
	close(release)
	passes(t, <-running)
	if code := d.Process().Wait(); code != 0 {
		t.Errorf("exit status %d", code)
	}
}
