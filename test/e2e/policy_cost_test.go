package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestPolicyCostIsBounded(t *testing.T) {
	t.Parallel()
	forbidding := func(op, value string) string {
		return fmt.Sprintf("version: 1\ndefault: deny\ntools:\n  done:\n    deny_if: [{conditions: [{path: args.a, op: %s, value: '%s', if_absent: false}]}]\n", op, value)
	}
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		costly := forbidding("glob", "/*"+strings.Repeat("a", 2000)+"b")
		g := d.Guard("notes", upstreamOfAnswers(t, map[string]string{"done": `"result":{"content":[]}`}).URL, costly)
		huge := d.File("huge.yaml", forbidding("regex", "(?:"+strings.Repeat("ab", 1500)+"){1000}"))
		d.Fails(1, `the rule "/tools/done" is too costly`, "policy", "push", "notes", harness.PolicyName, huge)

		long := `{"a":"/` + strings.Repeat("a", 100_000) + `"}`
		if r := g.Call("done", `{"a":"/short"}`); r.Refused() {
			t.Errorf("a short path: %s", r)
		}
		if r := g.Call("done", long); !r.Refused() || !strings.Contains(r.Body, "more work than the gateway allows") {
			t.Errorf("a long path: %s", r)
		}
		d.Push("notes", costly+"mode: shadow")
		if r := g.Call("done", long); r.Refused() {
			t.Errorf("in shadow mode: %s", r)
		}
	})
}
