package client_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

const allowAll = `{"version":"1","default":"allow"}`

func push(text string) client.PolicyPush {
	return client.PolicyPush{PolicySource: client.PolicySource{Text: text}}
}

func addTool(server *mcp.Server, name string) {
	server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{}, nil
		})
}

// addNotes registers an upstream with the tool read_note as the server "notes".
func addNotes(t *testing.T, c *client.Client) *mcp.Server {
	t.Helper()
	server := mcp.NewServer(&mcp.Implementation{Name: "notes"}, nil)
	addTool(server, "read_note")
	upstream := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(upstream.Close)
	must(c.AddServer(t.Context(), client.NewServer{Name: "notes", URL: upstream.URL, ServerSettings: client.ServerSettings{ApprovalWaitMs: new(int64(0))}}))(t)
	return server
}

// grantUnder returns a grant of the server "notes" under this policy.
func grantUnder(t *testing.T, c *client.Client, policy string) client.GrantKey {
	t.Helper()
	addNotes(t, c)
	must(c.PushPolicy(t.Context(), "notes", "main", push(policy)))(t)
	return must(c.CreateGrant(t.Context(), client.NewGrant{Server: "notes", Label: "agent", Policy: "main"}))(t)
}

// readNote calls the tool as the agent does, and returns the reply.
func readNote(t *testing.T, grant client.GrantKey, args string) string {
	t.Helper()
	body := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read_note","arguments":` + args + `}}`
	req := must(http.NewRequestWithContext(t.Context(), http.MethodPost, grant.URL, strings.NewReader(body)))(t)
	req.Header = http.Header{"Authorization": {"Bearer " + grant.Key}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	resp := must(http.DefaultClient.Do(req))(t)
	defer resp.Body.Close()
	return string(must(io.ReadAll(resp.Body))(t))
}

func TestAServersSecretsNeverComeBack(t *testing.T) {
	c, ctx := operator(t), t.Context()
	added := must(c.AddServer(ctx, client.NewServer{Name: "notes", URL: "http://127.0.0.1:1/hunter2", Headers: map[string]string{"X-Key": "hunter2"}}))(t)
	equal(t, "the origin and headers", append(added.Headers, added.Origin), []string{"X-Key", "http://127.0.0.1:1"})
	equal(t, "the credentials sealed anew", must(c.RotateSecret(ctx))(t).Resealed, 1)
	changed := must(c.UpdateServer(ctx, "notes", client.ServerChange{Headers: map[string]string{"X-Key": "hunter2-new"}}))(t)
	equal(t, "the listed server", only(t, c.Servers(ctx)), changed.Server)
	equal(t, "the server", must(c.Server(ctx, "notes"))(t), changed.Server)
	changes := append(all(t, c.Changes(ctx)), all(t, c.OperatorChanges(ctx))...)
	if shown := string(must(json.Marshal(changed))(t)) + string(must(json.Marshal(changes))(t)); len(changes) < 3 || strings.Contains(shown, "hunter2") {
		t.Errorf("the server and its trail are %s", shown)
	}
	succeeds(t, c.RemoveServer(ctx, "notes", false))
	refused(t, errorOf(c.Server(ctx, "notes")), 404, "notes")
}

func TestAPolicysVersions(t *testing.T) {
	c, ctx := operator(t), t.Context()
	grantUnder(t, c, allowAll)
	edit := push("version: 1\ndefault: deny\n")
	edit.Base = new(0)
	refused(t, errorOf(c.PushPolicy(ctx, "notes", "main", edit)), 409, "")
	edit.Base = new(1)
	equal(t, "the version pushed", must(c.PushPolicy(ctx, "notes", "main", edit))(t).Version, 2)
	equal(t, "the live text", must(c.Policy(ctx, "notes", "main", 0))(t).Text, edit.Text)
	equal(t, "the first text", must(c.Policy(ctx, "notes", "main", 1))(t).Text, allowAll)
	equal(t, "the version restored", must(c.RollbackPolicy(ctx, "notes", "main", client.PolicyRollback{}))(t).Restores, 1)
	equal(t, "the live version", only(t, c.Policies(ctx, "notes")).Version, 3)
	equal(t, "the number of versions", len(all(t, c.PolicyHistory(ctx, "notes", "main"))), 3)
	refused(t, c.DeletePolicy(ctx, "notes", "main", false), 409, "")
	succeeds(t, c.DeletePolicy(ctx, "notes", "main", true))
	equal(t, "the policies left", len(all(t, c.Policies(ctx, "notes"))), 0)
}

func TestAGrantsLife(t *testing.T) {
	c, ctx := operator(t), t.Context()
	grant := grantUnder(t, c, allowAll)
	equal(t, "the listed grant", only(t, c.Grants(ctx, "notes")), grant.Grant)
	rotated := must(c.RotateGrant(ctx, grant.ID, time.Hour))(t)
	if overlap := rotated.OldKeyUntil.Sub(grant.Created); rotated.Key == grant.Key || overlap.Round(time.Hour) != time.Hour {
		t.Errorf("the rotation gave %+v", rotated)
	}
	equal(t, "the policy", must(c.AttachPolicy(ctx, grant.ID, ""))(t).Policy, "")
	equal(t, "the resets", must(c.ResetGrant(ctx, grant.ID))(t).Resets, 1)
	equal(t, "the status", must(c.UpdateGrant(ctx, grant.ID, client.GrantChange{Disabled: new(true)}))(t).Status, "disabled")
	equal(t, "the status", must(c.UpdateGrant(ctx, grant.ID, client.GrantChange{Disabled: new(false)}))(t).Status, "active")
	must(c.RevokeGrant(ctx, grant.ID))(t)
	equal(t, "the status", must(c.Grant(ctx, grant.ID))(t).Status, "revoked")
}

func TestRecordsComeInPages(t *testing.T) {
	c, ctx := operator(t), t.Context()
	grant := grantUnder(t, c, `{"version":"1","default":"deny","record":"args.n"}`)
	for _, n := range []string{"1", "2", "3"} {
		readNote(t, grant, `{"n":`+n+`}`)
	}
	records := all(t, c.Records(ctx, client.RecordQuery{Grant: "agent", Decision: "deny", OldestFirst: true, PageSize: 2}))
	if len(records) != 3 {
		t.Fatalf("got %+v", records)
	}
	equal(t, "what follows the second", only(t, c.Records(ctx, client.RecordQuery{OldestFirst: true, Cursor: records[1].ID})).ID, records[2].ID)
	if kept := string(must(c.Record(ctx, records[2].ID))(t).Kept); !strings.Contains(kept, `"n":3`) {
		t.Errorf("the kept values are %s", kept)
	}
}

func TestAnApprovalIsDecidedOnce(t *testing.T) {
	c, ctx := operator(t), t.Context()
	grant := grantUnder(t, c, `{"version":"1","default":"deny","tools":{"read_note":{"action":"require_approval","rate_limit":"5/total"}}}`)
	readNote(t, grant, `{"n":1}`)
	asked := only(t, c.Approvals(ctx, "pending"))
	equal(t, "the tool", must(c.Approval(ctx, asked.ID))(t).Tool, "read_note")
	must(c.Deny(ctx, asked.ID, client.ApprovalVerdict{Reason: "Not that note"}))(t)
	refused(t, errorOf(c.Approve(ctx, asked.ID, client.ApprovalVerdict{})), 409, "")
	if reply := readNote(t, grant, `{"n":1}`); !strings.Contains(reply, "Not that note") {
		t.Errorf("the agent got %s", reply)
	}
	readNote(t, grant, `{"n":2}`)
	must(c.Approve(ctx, only(t, c.Approvals(ctx, "pending")).ID, client.ApprovalVerdict{}))(t)
	readNote(t, grant, `{"n":2}`)
	equal(t, "the calls counted", only(t, c.GrantLimits(ctx, grant.ID)).Used, "1")
}

func TestScansAndPins(t *testing.T) {
	c, ctx := operator(t), t.Context()
	upstream := addNotes(t, c)
	scan := must(c.ScanServer(ctx, "notes", "strict"))(t)
	equal(t, "the kept scan", must(c.KeptScan(ctx, "notes", "strict"))(t), scan)
	equal(t, "the number of tools", only(t, c.Scans(ctx)).Tools, 1)
	equal(t, "the tool found", only(t, c.SearchCatalog(ctx, client.CatalogQuery{Text: "read", Server: "notes"})).Name, "read_note")
	equal(t, "the kept tool", must(c.KeptTool(ctx, "notes", "read_note", "strict"))(t).Name, "read_note")
	equal(t, "the tools pinned", must(c.PinServer(ctx, "notes", client.PinRequest{}))(t).Tools, 1)
	addTool(upstream, "delete_note")
	must(c.ScanServer(ctx, "notes", ""))(t)
	review := must(c.DiffServer(ctx, "notes"))(t).Review
	addTool(upstream, "share_note")
	must(c.ScanServer(ctx, "notes", ""))(t)
	refused(t, errorOf(c.PinServer(ctx, "notes", client.PinRequest{Review: review})), 409, "")
	succeeds(t, c.UnpinServer(ctx, "notes"))
	equal(t, "pinned", must(c.Server(ctx, "notes"))(t).Pinned, false)
}

func TestTenantsAndMembers(t *testing.T) {
	op, ctx := operator(t), t.Context()
	as := func(token, tenant string) *client.Client {
		return must(client.New(op.URL(), token, client.Options{Tenant: tenant}))(t)
	}
	admin := as(must(op.CreateTenant(ctx, client.NewTenant{Name: "acme"}))(t).Token, "")
	equal(t, "the operator's tenant", must(as(operatorToken, "acme").Identity(ctx))(t).Tenant, "acme")
	refused(t, errorOf(client.Collect(admin.Tenants(ctx))), 403, "")

	ann := as(must(admin.AddMember(ctx, client.NewMember{Name: "ann", Role: "viewer"}))(t).Token, "")
	must(admin.UpdateMember(ctx, "ann", client.MemberChange{Role: new("approver")}))(t)
	equal(t, "the identity", must(ann.Identity(ctx))(t), client.Identity{Tenant: "acme", Name: "ann", Role: "approver"})
	if link := must(ann.SignInLink(ctx))(t); !strings.HasPrefix(link.URL, op.URL()+"/console/") {
		t.Errorf("the link is %s", link.URL)
	}
	must(admin.RotateMember(ctx, "ann"))(t)
	refused(t, errorOf(ann.Identity(ctx)), 401, "")
	succeeds(t, admin.RemoveMember(ctx, "ann"))
	equal(t, "the member left", only(t, admin.Members(ctx)).Name, "admin")

	equal(t, "the status", must(op.SuspendTenant(ctx, "acme"))(t).Status, "suspended")
	equal(t, "the status", must(op.ResumeTenant(ctx, "acme"))(t).Status, "active")
	succeeds(t, op.DeleteTenant(ctx, "acme", true))
	equal(t, "the tenant left", only(t, op.Tenants(ctx)).Name, "default")
}

func TestCreditIsGivenOnceForAKey(t *testing.T) {
	c, ctx := operator(t), t.Context()
	plan := must(c.SetPlan(ctx, "metered", client.PlanChange{CallPrice: new(int64(100))}))(t)
	equal(t, "the listed plan", only(t, c.Plans(ctx)), plan)
	equal(t, "the account's plan", must(c.SetTenantPlan(ctx, "default", "metered"))(t).Plan.Name, "metered")
	for _, repeated := range []bool{false, true} {
		equal(t, "repeated", must(c.AddCredit(ctx, "default", client.NewCredit{Amount: 5e6, Key: "welcome"}))(t).Repeated, repeated)
	}
	equal(t, "the balance", must(c.Account(ctx))(t).Balance, 5e6)
	equal(t, "the newest entry", all(t, c.Ledger(ctx))[0].Amount, 5e6)
	refused(t, errorOf(c.Statement(ctx, "soon")), 422, "month")
}

func TestAWebhooksSecretIsShownOnce(t *testing.T) {
	c, ctx := operator(t), t.Context()
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer hook.Close()
	if set := must(c.SetNotificationChannel(ctx, "webhook", client.NotificationChange{URL: hook.URL}))(t); set.Secret == "" {
		t.Errorf("the new channel is %+v", set)
	}
	equal(t, "the listed secret", only(t, c.NotificationChannels(ctx)).Secret, "")
	equal(t, "delivered", must(c.TestNotificationChannel(ctx, "webhook"))(t).Delivered, true)
	succeeds(t, c.RemoveNotificationChannel(ctx, "webhook"))
	equal(t, "the channels left", len(all(t, c.NotificationChannels(ctx))), 0)
}
