package policy_test

import (
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

func TestPoliciesThatListAlikeShowTheSameNames(t *testing.T) {
	texts := []string{
		`"default":"deny","tools":{"a":{}}`,
		`"default":"deny","tools":{"a":{"action":"deny","rate_limit":"1/day"}}`,
		`"default":"deny","tools":{"a*":{}}`,
		`"default":"deny","tools":{"a*":{"except":["ab"]}}`,
		`"default":"deny","tools":{"a*":{}},"hide":["ab"]`,
		`"default":"deny","tools":{"a":{}},"prompts":{"allow":["a"]}`,
		`"default":"deny","tools":{"a":{}},"resources":{"allow":["a"]}`,
		`"default":"allow","tools":{"a":{}}`,
		`"default":"allow","tools":{"a":{}},"resources":{"deny":["a"]},"methods":{"deny":["a"]}`,
	}
	policies := []*policy.Policy{nil}
	for _, text := range texts {
		p, err := policy.Compile([]byte(`{"version":"1",` + text + `}`))
		if err != nil {
			t.Fatal(err)
		}
		policies = append(policies, p)
	}
	for kind := policy.Tool; kind <= policy.Method; kind++ {
		if !policies[1].ListsAlike(policies[2], kind) {
			t.Errorf("an action and a limit change lists of kind %d", kind)
		}
		for i, a := range policies {
			for j, b := range policies {
				same := a.Lists(kind, "a") == b.Lists(kind, "a") && a.Lists(kind, "ab") == b.Lists(kind, "ab")
				if alike := a.ListsAlike(b, kind); alike && !same || i == j && !alike {
					t.Errorf("policies %d and %d, kind %d: alike is %t", i, j, kind, alike)
				}
			}
		}
	}
}
