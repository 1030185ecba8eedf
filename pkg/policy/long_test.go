package policy_test

import (
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

func TestALongListIsJudgedToItsEndAndNotKept(t *testing.T) {
	const elements = 200_000
	p, err := policy.Compile([]byte(`{"version":"1","default":"deny","record":["args.items[*].a"],"tools":{
		"every":  {"require":[{"conditions":[{"path":"args.items[*]","op":"lte","value":1}]}]},
		"last":   {"deny_if":[{"conditions":[{"path":"args.items[199999]","op":"eq","value":2}]}]},
		"beyond": {"deny_if":[{"conditions":[{"path":"args.items[200000]","op":"exists","value":true}]}]},
		"fits":   {"require":[{"conditions":[{"path":"args.items","op":"max_len","value":200000}]}]},
		"over":   {"require":[{"conditions":[{"path":"args.items","op":"max_len","value":199999}]}]},
		"sum":    {"limits":[{"counter":"sum","window":"day","max":1000000,"increment_from":"args.items[*]"}]}}}`))
	if err != nil {
		t.Fatal(err)
	}
	args := []byte(`{"items":[ ` + strings.Repeat("1,", elements-1) + ` 2 ]}`)
	decide := func(tool string) policy.Decision {
		return p.Evaluate(policy.Request{Name: tool, Args: args}, time.Now())
	}
	for tool, want := range map[string]policy.Effect{"every": policy.Deny, "last": policy.Deny, "beyond": policy.Allow, "fits": policy.Allow, "over": policy.Deny} {
		if got := decide(tool); got.Effect != want {
			t.Errorf("%s: got %+v, want %s", tool, got, want)
		}
	}
	if got := decide("sum"); len(got.Charges) != 1 || got.Charges[0].Amount.String() != "200001" {
		t.Errorf("sum: got %+v", got)
	}

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	decide("fits")
	decide("beyond")
	recorded := p.Recorded(args)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 40*elements || !strings.Contains(string(recorded), `"not_kept":["args.items"]`) {
		t.Errorf("%d bytes were allocated, and %s was recorded", used, recorded)
	}
}
