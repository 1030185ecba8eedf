package policy_test

import (
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

func TestAScopePicksWhoSharesACount(t *testing.T) {
	caller := policy.Caller{Tenant: "t", Server: "s", Policy: "p", Grant: "g", Session: "x"}
	for scope, owner := range map[policy.Scope]policy.Caller{
		policy.ScopeSession: {Grant: "g", Session: "x"},
		policy.ScopeGrant:   {Grant: "g"},
		policy.ScopePolicy:  {Policy: "p"},
		policy.ScopeServer:  {Server: "s"},
		policy.ScopeGlobal:  {Tenant: "t"},
	} {
		charge := policy.Charge{Counter: "c", Scope: scope, Window: "minute", End: time.Unix(60, 0), Per: "h", Max: 9, Rule: "r"}
		want := policy.CounterKey{Caller: owner, Scope: scope, Counter: "c", Window: "minute", Per: "h", End: 60}
		if got := charge.Key(caller); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
