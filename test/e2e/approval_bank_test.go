package e2e_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

const (
	asksForPay = `{"version":"1","default":"allow","tools":{"pay":{"action":"require_approval"}}}`
	asksForAll = `{"version":"1","default":"allow","tools":{"*":{"action":"require_approval"}}}`
	payFive    = `{"amount":5}`
)

// heldAs is what the gateway's own answer tells programs.
type heldAs struct{ Decision, ID, ApprovalID, ApprovalStatus string }

func approvalOf(reply harness.Reply) heldAs {
	var result struct {
		Meta map[string]heldAs `json:"_meta"`
	}
	_ = json.Unmarshal(reply.Message().Result, &result) // Any other answer tells nothing.
	return result.Meta["dev.tollgate/decision"]
}

// mustBeHeld returns the id of the approval that answered a call.
func mustBeHeld(t *testing.T, reply harness.Reply, status string) string {
	t.Helper()
	held := approvalOf(reply)
	if held.Decision != "approval" || held.ApprovalStatus != status || held.ApprovalID == "" {
		t.Fatalf("got %.600v, want an approval that is %s", reply, status)
	}
	mustBeRefused(t, reply, held.ApprovalID)
	mustBeRefused(t, reply, status)
	return held.ApprovalID
}

// bank is a tenant of its own, with a server that asks before it pays.
type bank struct {
	harness.CLI
	t     *testing.T
	d     *harness.Deployment
	token string
	api   *client.Client
	up    *harness.Upstream
	agent harness.Grant
}

func newBank(t *testing.T, d *harness.Deployment, name string) *bank {
	t.Helper()
	token := harness.JSON[client.CreatedTenant](d.In(t), "tenant", "create", name).Token
	b := &bank{CLI: d.In(t).As(token), t: t, d: d, token: token, api: apiClient(t, d, token), up: harness.NewUpstream(t, "pay", "refund")}
	b.agent = b.Guard("bank", b.up.URL, asksForPay, "--approval-wait", "0")
	return b
}

// onBanks runs checks in turn on one deployment, each for a tenant of its own.
func onBanks(t *testing.T, d *harness.Deployment, checks []bankCheck) {
	t.Helper()
	for _, check := range checks {
		t.Run(check.name, func(t *testing.T) { check.run(t, newBank(t, d, check.name)) })
	}
}

type bankCheck struct {
	name string
	run  func(*testing.T, *bank)
}

func (b *bank) ask(arguments string) string {
	b.t.Helper()
	return mustBeHeld(b.t, b.agent.Call("pay", arguments), "pending")
}

func (b *bank) approved(arguments string) string {
	b.t.Helper()
	id := b.ask(arguments)
	b.Must("approval", "approve", id)
	return id
}

func (b *bank) approvals(status string) []client.Approval {
	b.t.Helper()
	all, err := client.Collect(b.api.Approvals(b.t.Context(), status))
	if err != nil {
		b.t.Fatal(err)
	}
	return all
}

func (b *bank) mustBe(id, status string) client.ApprovalDetail {
	b.t.Helper()
	found, err := b.api.Approval(b.t.Context(), id)
	if err != nil || found.Status != status {
		b.t.Fatalf("got %+v, %v; want %s", found.Approval, err, status)
	}
	return found
}

// hold makes a call that waits for a person, and returns once it does.
func (b *bank) hold(agent harness.Grant, arguments string) (id string, reply <-chan harness.Reply) {
	b.t.Helper()
	replies := make(chan harness.Reply, 1)
	go func() { replies <- agent.Call("pay", arguments) }()
	return b.awaitPending(), replies
}

func (b *bank) awaitPending() string {
	b.t.Helper()
	harness.Eventually(b.t, "an approval", func() bool { return len(b.approvals("pending")) == 1 })
	return b.approvals("pending")[0].ID
}

func mustNotHold(t *testing.T, d *harness.Deployment, secrets ...string) {
	t.Helper()
	places := d.Stored()
	places["the log"] = []byte(d.Log())
	for place, content := range places {
		for _, secret := range secrets {
			if bytes.Contains(content, []byte(secret)) {
				t.Errorf("%s holds %s", place, secret)
			}
		}
	}
}
