package policy_test

import (
	"fmt"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// Compile a policy once, and decide each request with it.
func Example() {
	p, err := policy.Compile([]byte(`{
		"version": "1",
		"default": "deny",
		"tools": {
			"refund": {
				"approve_if": [{"conditions": [{"path": "args.amount", "op": "gt", "value": 100}]}],
				"deny_if": [{"conditions": [{"path": "args.amount", "op": "gt", "value": 1000}]}]
			}
		}
	}`))
	if err != nil {
		panic(err)
	}
	for _, args := range []string{`{"amount": 20}`, `{"amount": 500}`, `{"amount": 5000}`} {
		decision := p.Evaluate(policy.Request{Name: "refund", Args: []byte(args)}, time.Now())
		fmt.Println(args, decision.Effect)
	}
	decision := p.Evaluate(policy.Request{Name: "delete_customer"}, time.Now())
	fmt.Println("delete_customer", decision.Effect, decision.Rule)
	// Output:
	// {"amount": 20} allow
	// {"amount": 500} approval
	// {"amount": 5000} deny
	// delete_customer deny (default deny)
}

// A policy counts nothing. Its decision names the counters that the caller must charge.
func ExampleCharge() {
	p, err := policy.Compile([]byte(`{
		"version": "1",
		"default": "deny",
		"tools": {"refund": {"limits": [{"counter": "refunded", "window": "day", "max": 500, "increment_from": "args.amount"}]}}
	}`))
	if err != nil {
		panic(err)
	}
	noon := time.Date(2026, 3, 14, 12, 0, 0, 0, time.UTC)
	for _, c := range p.Evaluate(policy.Request{Name: "refund", Args: []byte(`{"amount": 19.99}`)}, noon).Charges {
		fmt.Printf("add %v to %q, which holds %v for each %s until %s\n", c.Amount, c.Counter, c.Max, c.Scope, c.End.Format(time.DateTime))
	}
	// Output: add 19.99 to "refunded", which holds 500 for each grant until 2026-03-15 00:00:00
}

// A hidden tool is left out of lists. A denied one is shown, so that the agent can learn why.
func ExamplePolicy_Lists() {
	p, err := policy.Compile([]byte(`{"version": "1", "default": "allow", "hide": ["admin_*"], "tools": {"delete_note": {"action": "deny"}}}`))
	if err != nil {
		panic(err)
	}
	for _, tool := range []string{"read_note", "delete_note", "admin_reset"} {
		fmt.Println(tool, p.Lists(policy.Tool, tool))
	}
	// Output:
	// read_note true
	// delete_note true
	// admin_reset false
}
