package gateway

import (
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/counter"
)

const recorded = `"default":"deny","record":["args"],"tools":{"read":{},"save":{"rate_limit":"0/day"},"once":{"rate_limit":"1/day"},"send":{"action":"require_approval"}}`

// kept sends a call n times, and returns how many have their values stored.
func (r *rig) kept(n int, tool string, size int) (kept int) {
	r.t.Helper()
	for range n {
		record := r.send(toolCall(tool, `{"q":"`+strings.Repeat("x", size)+`"}`)).record
		values, err := r.Values().Get(r.t.Context(), r.tenant, record.ID)
		r.check(err)
		if record.ID == "" || record.Values != (values[0] != nil) {
			r.t.Fatalf("the record is %+v, beside %d bytes of values", record, len(values[0]))
		}
		if record.Values {
			kept++
		}
	}
	return kept
}

func TestOnlyAGrantsFirstRefusalsInAMinuteKeepTheirValues(t *testing.T) {
	const few = counter.RefusalsKeptAMinute
	for tool, first := range map[string]int{"unknown": few, "save": few, "once": 1 + few, "send": few} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, lambda, recorded)
			got := [4]int{r.kept(20, tool, 60_000), r.kept(20, "read", 100)}
			r.advance(time.Minute)
			got[2] = r.kept(20, tool, 100)
			r.addGrant("another")
			got[3] = r.kept(20, "unknown", 100)
			if want := [4]int{first, 20, few, few}; got != want {
				t.Errorf("of 20 refused calls, allowed ones, refused ones a minute later and another grant's, %v kept their values; want %v", got, want)
			}
		})
	}
}

func TestRefusalsKeepABoundedSizeOfValuesADay(t *testing.T) {
	t.Parallel()
	r, kept := newRig(t, serve, recorded), 0
	for range 20 {
		kept += r.kept(counter.RefusalsKeptAMinute, "unknown", 60_000)
		r.advance(time.Minute)
	}
	r.advance(24 * time.Hour)
	if next := r.kept(1, "unknown", 60_000); kept != counter.RefusedBytesKeptADay/60_020 || next != 1 {
		t.Errorf("%d refusals of 60 KB kept their values in a day, and %d of 1 on the next", kept, next)
	}
}

func TestShadowModeKeepsTheValuesOfEveryCallThatItLetsThrough(t *testing.T) {
	t.Parallel()
	if kept := newRig(t, serve, `"mode":"shadow",`+recorded).kept(20, "unknown", 100); kept != 20 {
		t.Errorf("%d of 20 kept their values", kept)
	}
}

func TestARefusalStandsWhenItsValuesCannotBeKept(t *testing.T) {
	for _, operation := range []string{"count", "put"} {
		r := newRig(t, lambda, recorded)
		r.trace.breaks(operation)
		got := r.send(toolCall("unknown", `{"q":1}`))
		got.expect(t, want{says: `"decision":"deny"`, record: "deny refused (default deny)"})
		if got.record.Values {
			t.Errorf("with %s broken, the record says that it has values", operation)
		}
	}
}
