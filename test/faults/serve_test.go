//go:build unix

package faults

import (
	"context"
	"encoding/json"
	"syscall"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestServeUnderKills(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, harness.Serve(t))
	tr.run(func(int) {})
	tr.check()
}

func TestServeDrainsOnSIGTERM(t *testing.T) {
	t.Parallel()
	const inFlight = 5
	d, upstream, release := harness.Serve(t), harness.NewUpstream(t), make(chan struct{})
	upstream.Handle("note_slowly", func(context.Context, json.RawMessage) string {
		select {
		case <-release:
		case <-t.Context().Done():
		}
		return "finished"
	})
	grant := d.Guard("bank", upstream.URL, policy())
	replies := make(chan []harness.Reply)
	go func() {
		replies <- harness.Together(inFlight, func(int) harness.Reply { return grant.Call("note_slowly", "") })
	}()
	harness.Eventually(t, "the calls to arrive", func() bool { return upstream.Count() == inFlight })

	d.Process().Signal(syscall.SIGTERM)
	harness.Eventually(t, "new requests to be turned away", func() bool { return grant.Post("{").Err != nil })
	if d.Process().Exited() {
		t.Fatal("serve exited with calls in flight")
	}
	close(release)
	for _, reply := range <-replies {
		if !reply.OK() || reply.Text() != "finished" {
			t.Errorf("a call in flight got %v", reply)
		}
	}
	if code := d.Process().Wait(); code != 0 {
		t.Errorf("exit status %d", code)
	}

	d.Restart()
	if settled := harness.Lines[client.Record](d, "logs", "--decision", "allow"); len(settled) != inFlight {
		t.Errorf("%d calls were settled, want %d", len(settled), inFlight)
	}
}
