package e2e_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

const policyOfThreeScopes = `
version: 1
default: deny
tools:
  pay:
    limits:
      - {counter: calls, window: minute, max: 30, scope: grant}
      - {counter: each, window: hour, max: 120.5, scope: policy, increment_from: args.amount, per: args.to}
      - {counter: all, window: day, max: 300, scope: server, increment_from: args.amount}
`

func TestPolicyBudgetsHoldUnderConcurrency(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		up := harness.NewUpstream(t, "pay")
		grants := []harness.Grant{d.Guard("bank", up.URL, policyOfThreeScopes), d.Grant("bank", "second")}
		d.Clock.Freeze()
		replies := harness.Together(200, func(i int) harness.Reply {
			// Quarters add up exactly as floats.
			return grants[i%2].Call("pay", fmt.Sprintf(`{"by":%d,"to":"c%d","amount":%v}`, i%2, i%3, 0.25+float64(i*7%53)/4))
		})
		passed := 0
		for _, r := range replies {
			if r.OK() {
				passed++
			} else if !r.Refused() {
				t.Fatalf("neither allowed nor refused: %s", r)
			}
		}
		total, byPayee, byGrant := sumOfPayments(t, up)
		if passed != up.Count() || total > 300 || total < 100 || max(byGrant[0], byGrant[1]) > 30 || max(byPayee["c0"], byPayee["c1"], byPayee["c2"]) > 120.5 {
			t.Fatalf("%d passed and %d arrived: %v in all, %v, %v", passed, up.Count(), total, byPayee, byGrant)
		}
		for i, g := range grants {
			if used := usedBy(d, g); used["calls"] != strconv.Itoa(byGrant[i]) || used["all"] != fmt.Sprint(total) {
				t.Errorf("refused calls left a charge: the counters say %v, the upstream %d calls and %v", used, byGrant[i], total)
			}
		}
		// Exactly what is left for each payee must pass.
		d.Push("bank", strings.Replace(policyOfThreeScopes, "max: 300", "max: 9000", 1))
		fresh := d.Grant("bank", "third")
		for payee, paid := range byPayee {
			if used := usedBy(d, fresh, "--per", payee)["each"]; used != fmt.Sprint(paid) {
				t.Errorf("%s has had %v, and the counter says %q", payee, paid, used)
			}
			if r := fresh.Call("pay", fmt.Sprintf(`{"to":%q,"amount":%v}`, payee, 120.5-paid)); !r.OK() {
				t.Errorf("%s has had %v, and the rest is refused: %s", payee, paid, r)
			}
			if r := fresh.Call("pay", fmt.Sprintf(`{"to":%q,"amount":1e-9}`, strings.ToUpper(payee))); !r.Refused() {
				t.Errorf("%s got more than the limit: %s", payee, r)
			}
		}
	})
}

func usedBy(d *harness.Deployment, g harness.Grant, flags ...string) map[string]string {
	used := map[string]string{}
	for _, l := range harness.JSON[[]client.Limit](d, append([]string{"grant", "limits", g.ID}, flags...)...) {
		used[l.Counter] = l.Used
	}
	return used
}

func sumOfPayments(t *testing.T, up *harness.Upstream) (total float64, byPayee map[string]float64, byGrant [2]int) {
	t.Helper()
	byPayee = map[string]float64{}
	for _, call := range up.Calls() {
		var p struct {
			By     int
			To     string
			Amount float64
		}
		if err := json.Unmarshal(call.Arguments, &p); err != nil {
			t.Fatal(err)
		}
		total += p.Amount
		byPayee[p.To] += p.Amount
		byGrant[p.By]++
	}
	return total, byPayee, byGrant
}

func TestPolicyVersions(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		const name, first = harness.PolicyName, "# café\nversion: 1\ndefault: deny\ntools: {save: {}}\n"
		g := d.Guard("notes", harness.NewUpstream(t, "save").URL, first)
		allowed := func(want bool, after string) {
			t.Helper()
			if r := g.Call("save", ""); r.OK() != want {
				t.Fatalf("after %s: %s", after, r)
			}
		}
		d.File("base.yaml", "hide: [save]")
		second := d.File("second.yaml", first+"include: [base.yaml]")
		d.Fails(1, `bad.yaml:3:1: error: unknown key "tool"`, "policy", "push", "notes", name, d.File("bad.yaml", "version: 1\ndefault: deny\ntool: {}"))
		allowed(true, "an invalid push")
		d.Must("policy", "push", "notes", name, second, "--base", "1")
		allowed(false, "an include hid the tool")
		d.Fails(1, "version 2, by", "policy", "push", "notes", name, d.File("stale.yaml", first+"mode: shadow"), "--base", "1")
		if again := harness.JSON[client.PushedPolicy](d, "policy", "push", "notes", name, second); again.Changed || again.Version != 2 {
			t.Errorf("pushing the live text gave %+v", again)
		}
		if diff := d.Must("policy", "diff", "notes", name); !strings.Contains(diff, `+      "name": "base.yaml"`) {
			t.Errorf("diff:\n%s", diff)
		}
		d.Must("policy", "rollback", "notes", name)
		allowed(true, "a rollback")
		if text := d.Must("policy", "show", "notes", name); text != first {
			t.Errorf("show printed %q", text)
		}
		if h := harness.JSON[[]client.Policy](d, "policy", "history", "notes", name); len(h) != 3 || h[0].Restores != 1 || h[0].Hash != h[2].Hash || h[1].Version != 2 {
			t.Errorf("history: %+v", h)
		}
		d.Fails(1, "no version 9", "policy", "rollback", "notes", name, "9")
		d.Fails(1, `"agent"`, "policy", "delete", "notes", name)
		d.Must("policy", "delete", "notes", name, "--force")
		d.Push("notes", first)
		allowed(false, "its policy was deleted and the name taken again")
		if all := harness.JSON[[]client.Policy](d, "policy", "list", "notes"); len(all) != 1 || all[0].Version != 1 {
			t.Errorf("list: %+v", all)
		}
		if accepted := editAtOnce(d, first); accepted != 1 {
			t.Errorf("%d simultaneous edits of one version were accepted", accepted)
		}
	})
}

func editAtOnce(d *harness.Deployment, text string) int32 {
	var accepted atomic.Int32
	var editors sync.WaitGroup
	for i := range 4 {
		file := d.File(fmt.Sprint("edit", i, ".yaml"), fmt.Sprint(text, "description: edit ", i))
		editors.Go(func() {
			if d.Run("policy", "push", "notes", harness.PolicyName, file, "--base", "1").Code == 0 {
				accepted.Add(1)
			}
		})
	}
	editors.Wait()
	return accepted.Load()
}

func TestPolicyShadowThenReplay(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		up := harness.NewUpstream(t, "pay", "mail")
		g := d.Guard("bank", up.URL, "version: 1\ndefault: deny\nmode: shadow\nrecord: [args.amount]\ntools: {pay: {}}")
		d.Clock.Freeze()
		for _, call := range [][2]string{{"pay", `{"amount":60}`}, {"pay", `{"amount":90}`}, {"pay", `{"amount":500}`}, {"pay", `{"amount":60}`}, {"mail", `{"to":"x"}`}, {"mail", `{}`}} {
			if r := g.Call(call[0], call[1]); !r.OK() {
				t.Fatalf("shadow mode refused a call: %s", r)
			}
		}
		draft := d.File("draft.yaml", `
version: 1
default: deny
tools:
  mial: {}
  mail: {require: [{conditions: [{path: args.to, op: eq, value: me}]}]}
  pay:
    approve_if: [{conditions: [{path: args.amount, op: gt, value: 80, if_absent: true}]}]
    limits: [{counter: spent, window: day, max: 100, increment_from: args.amount}]`)
		report := harness.JSON[client.Replay](d, "policy", "replay", "bank", draft, "--since", "24h")
		got := map[string]int{"same": report.Same}
		for _, row := range report.Differences {
			got[strings.Join([]string{row.Label, row.Tool, row.Was, row.Now}, " ")] = row.Calls
		}
		want := map[string]int{"same": 2, "agent pay allow approval": 1, "agent pay allow limited": 2, "agent mail deny undetermined": 1}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
		d.Fails(1, `matches "mial"; did you mean "mail"?`, "policy", "check", draft, "--server", "bank", "--strict")
		d.Fails(1, `"amount", which is not declared by "pay"`, "policy", "check", draft, "--server", "bank", "--strict")
	})
}

func TestPolicyCommandsNeedNoDeployment(t *testing.T) {
	t.Parallel()
	c := harness.NewCLI(t)
	file := c.File("p.yaml", policyOfThreeScopes)
	c.Must("policy", "check", file, "--strict")
	c.Stdin(c.Must("policy", "convert", file)).Must("policy", "check", "-")
	c.Stdin("version: 1\ndefault: dney").Fails(1, `"line": 2`, "policy", "check", "-", "--json")
	for args, want := range map[string]string{`{"to":1,"amount":5}`: "allow", `{"to":1,"Amount":5}`: "deny", `{"to":1,"amount":121}`: "deny"} {
		if got := harness.JSON[struct{ Decision, Rule string }](c, "policy", "eval", file, "--tool", "pay", "--args", args); got.Decision != want || got.Rule == "" {
			t.Errorf("%s: %+v", args, got)
		}
	}
	c.Fails(2, "JSON object", "policy", "eval", file, "--tool", "pay", "--args", "[1]")
	c.Fails(1, "p.test.yaml", "policy", "test", file)
	c.File("p.test.yaml", "cases:\n- {tool: other, expect: deny}\n- {tool: pay, expect: allow}")
	c.Fails(1, "p.test.yaml:3: FAIL pay: expected allow, got deny", "policy", "test", file)
}
