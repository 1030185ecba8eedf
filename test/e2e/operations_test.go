package e2e_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/test/harness"
	"github.com/tollgate-mcp/tollgate/test/stack"
)

// roundTrips holds each call to AWS back until the others of its expected round
// have been sent too, which they never are if one waits for another. So calls are
// shown to be concurrent without measuring a time.
func roundTrips(t *testing.T, rounds [][]string) func(stack.Call) stack.Fault {
	t.Helper()
	arrivals := make(chan chan struct{})
	go func() {
		for _, round := range rounds {
			release := make(chan struct{})
			for range round {
				select {
				case arrivals <- release:
				case <-t.Context().Done():
					return
				}
			}
			close(release)
		}
		close(arrivals)
	}()
	return func(stack.Call) stack.Fault {
		if release, expected := <-arrivals; expected {
			select {
			case <-release:
			case <-t.Context().Done():
			}
		}
		return stack.Pass
	}
}

func operationNames(calls []stack.Call) []string {
	var names []string
	for _, call := range calls {
		names = append(names, strings.TrimPrefix(call.Action, "dynamodb:"))
	}
	slices.Sort(names)
	return names
}

func TestStoreOperationsOfAWarmCall(t *testing.T) {
	t.Parallel()
	const (
		limit   = `{"counter":"calls","window":"minute","max":30}`
		further = `,{"counter":"daily","window":"day","max":99,"scope":"server"},{"counter":"all","window":"day","max":99,"scope":"global"}`

		reads  = `"deny_if":[{"conditions":[{"marked":"private"},{"marked":"seen","per":["args.tags[*]"]}]}]`
		sets   = `"mark":[{"name":"private","for":"1h"}]`
		earns  = `"mark":[{"name":"tested","after":"success","for":"1h"}]`
		clears = `"unmark":["tested"]`
	)
	read, admit, record, change := []string{"BatchGetItem"}, []string{"PutItem", "UpdateItem"}, []string{"PutItem"}, []string{"UpdateItem"}
	// Beside a mark that forbids, its generation is read again.
	set := slices.Concat(read, change)
	for name, c := range map[string]struct {
		rule string
		// before and after are the round trips on either side of the relay, but for the settling.
		before, after [][]string
		writeUnits    int
	}{
		"no limit":           {`"limits":[]`, [][]string{read, record}, nil, 2},
		"one limit":          {`"limits":[` + limit + `]`, [][]string{read, admit}, nil, 3},
		"a total":            {`"limits":[{"counter":"ever","window":"total","max":30}]`, [][]string{read, admit}, nil, 3},
		"three limits":       {`"limits":[` + limit + further + `]`, [][]string{read, admit, {"UpdateItem", "UpdateItem"}}, nil, 5},
		"two marks are read": {reads, [][]string{read, read, record}, nil, 2},
		"a mark is set":      {sets, [][]string{read, read, record, set}, [][]string{set}, 4},
		"a success sets one": {earns, [][]string{read, read, record}, [][]string{change}, 3},
		"a mark is cleared":  {clears, [][]string{read, read, record, change}, [][]string{change}, 4},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d, upstream := harness.Stack(t), harness.NewUpstream(t, "save_session")
			grant := d.Guard("notes", upstream.URL, `{"version":"1","default":"deny","tools":{"save_session":{`+c.rule+`}}}`,
				"--header", "Authorization: Bearer upstream-credential")
			d.Clock.Freeze()
			const arguments = `{"name":"monday","notes":"text","tags":["a"]}`
			if reply := grant.Call("save_session", arguments); !reply.OK() {
				t.Fatal(reply)
			}

			recording, before := d.Stack.Record(), make(chan []stack.Call, 1)
			upstream.Handle("save_session", func(context.Context, json.RawMessage) string {
				before <- recording.Answered()
				return "saved"
			})
			d.Stack.Intercept(roundTrips(t, slices.Concat(c.before, c.after)))
			if reply := grant.Call("save_session", arguments); !reply.OK() {
				t.Fatal(reply)
			}

			want := slices.Sorted(slices.Values(slices.Concat(c.before...)))
			if got := operationNames(<-before); !slices.Equal(got, want) {
				t.Errorf("before the relay: %v, want %v", got, c.before)
			}
			calls := recording.Calls()
			var writeUnits int
			for _, call := range calls {
				writeUnits += call.WriteUnits()
			}
			wantAfter := slices.Sorted(slices.Values(append(slices.Concat(c.after...), record...)))
			if after := operationNames(calls[len(want):]); !slices.Equal(after, wantAfter) || writeUnits != c.writeUnits {
				t.Errorf("after the relay: %v; %d write units in all, want %d", after, writeUnits, c.writeUnits)
			}
			if first := calls[0]; len(first.Partitions) > 4 || len(first.Reply) > 4<<10 {
				t.Errorf("authentication read %d items of %d bytes together", len(first.Partitions), len(first.Reply))
			}
		})
	}
}
