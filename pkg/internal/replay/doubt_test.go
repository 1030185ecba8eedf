package replay_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/replay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

// One run is told everything about random calls that overlap, and another only a part.
func TestWhatIsLeftOutOfRecordsNeverChangesAVerdict(t *testing.T) {
	draft := draftOf(t, remembering)
	tools := []string{"read", "peek", "wash", "send", "send", "test", "edit", "risky", "deploy", "deploy", "get", "refund", "refund", "pay"}
	outcomes := []audit.Outcome{"ok", "ok", "ok", "tool_error"}
	settled := 0
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 19))
		whole, partial := replay.New(time.Time{}, time.Time{}), replay.New(time.Time{}, time.Time{})
		for i, second := 0, 0; i < 60; i, second = i+1, second+random.IntN(12) {
			args := fmt.Sprintf(`{"id":"%c","repo":%q,"n":%d}`, "aAb"[random.IntN(3)], []string{"a", "public"}[random.IntN(2)], random.IntN(8))
			c := at(second, tools[random.IntN(len(tools))], "", kept(args), takes(random.Int64N(30)), ends(outcomes[random.IntN(len(outcomes))])).recorded(i)
			want, _ := whole.Judge(draft, c)
			switch random.IntN(40) {
			case 0:
				c.Outcome, c.UpstreamMs, c.DurationMs = audit.Unknown, 0, 0
			case 1, 2:
				c.Outcome = audit.Failed
			case 3, 4, 5, 6, 7, 8, 9:
				c.Kept = nil
			}
			got, _ := partial.Judge(draft, c)
			if want == "undetermined" || got != want && got != "undetermined" {
				t.Fatalf("seed %d, call %d, of %s: %s with everything, and %s with a part", seed, i, c.Tool, want, got)
			}
			if got == want {
				settled++
			}
		}
	}
	if settled < 1200 || settled == 1800 {
		t.Errorf("%d of 1800 calls were settled, where most but not all should be", settled)
	}
}
