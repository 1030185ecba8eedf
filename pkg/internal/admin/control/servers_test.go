package control_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

func TestCredentialsStayWithTheirOrigin(t *testing.T) {
	s := newShop(t)
	update := func(in client.ServerChange) client.ChangedServer {
		return admintest.Must(s.UpdateServer(s.ctx, s.Operator, "shop", in))(t)
	}
	admintest.Equal(t, "what changed", update(client.ServerChange{URL: s.url + "/v2", Headers: map[string]string{"x-env": " test "}}).Changed, []string{"headers", "url"})
	kept := account.Address{URL: s.url + "/v2", Headers: map[string]string{"X-Key": sentinel, "X-Env": "test"}}
	admintest.Equal(t, "at the same origin", s.address("shop"), kept)

	elsewhere, before := serve(t, http.NotFoundHandler()), s.newestChange()
	admintest.Equal(t, "a dry run warns", update(client.ServerChange{URL: elsewhere, DryRun: true}).CredentialsDropped, true)
	admintest.Equal(t, "after a dry run", s.address("shop"), kept)
	admintest.Equal(t, "the audit trail after a dry run", s.newestChange(), before)

	update(client.ServerChange{URL: elsewhere})
	admintest.Equal(t, "at another origin", s.address("shop"), account.Address{URL: elsewhere})
	admintest.Equal(t, "the entry", s.newestChange().Detail, "headers: []; url: "+elsewhere+"; credentials dropped")
}

func TestRemovingAServerTakesItsGrantsAndPolicies(t *testing.T) {
	s := newShop(t)
	admintest.Must(s.PinServer(s.ctx, s.Operator, "shop", client.PinRequest{}))(t)
	admintest.Refused(t, admintest.Err(s.RemoveServer(s.ctx, s.Operator, "shop", false)), problem.Conflict, `used by the grants "bot"`)

	// With less than its reserve of time left, a removal stops after one step.
	hurried, cancel := context.WithTimeout(s.ctx, 6*time.Second)
	defer cancel()
	admintest.Equal(t, "done in a hurry", admintest.Must(s.RemoveServer(hurried, s.Operator, "shop", true))(t).Done, false)
	admintest.Equal(t, "the status meanwhile", admintest.Must(s.Server(s.ctx, s.Operator, "shop"))(t).Status, "disabled")
	admintest.Equal(t, "done", admintest.Must(s.RemoveServer(s.ctx, s.Operator, "shop", true))(t).Done, true)

	admintest.Refused(t, admintest.Err(s.Grant(s.ctx, s.Operator, s.grant.ID)), problem.NotFound, "no grant")
	for _, folder := range []string{"/scans/", "/pins/"} {
		admintest.Equal(t, folder, admintest.Must(s.Store.Blobs.List(s.ctx, s.tenant.ID+folder, "", 10))(t), nil)
	}
	admintest.Equal(t, "the policies of its namesake", admintest.Must(s.AddServer(s.ctx, s.Operator, client.NewServer{Name: "shop", URL: s.url}))(t).Policies, nil)
}

func TestRotatingTheRootSecretResealsCredentials(t *testing.T) {
	s := newShop(t)
	address, old := s.address("shop"), admintest.Must(s.Ring.Current(s.ctx))(t)
	sealed := func() secret.Box { return admintest.Must(s.Directory().Server(s.ctx, s.tenant.ID, "shop"))(t).Address }
	rotated := admintest.Must(s.RotateSecret(s.ctx, s.Operator, client.SecretRotationRequest{}))(t)
	if rotated.Key == old || rotated.Resealed != 1 || !strings.Contains(string(sealed()), rotated.Key) {
		t.Errorf("after the key %s came %+v, and the address is %s", old, rotated, sealed())
	}
	admintest.Equal(t, "the address", s.address("shop"), address)
}

func TestScanningAndPinning(t *testing.T) {
	s := newShop(t)
	ctx, who := s.ctx, s.Operator
	admintest.Refused(t, admintest.Err(s.KeptScan(ctx, who, "shop", "", "")), problem.NotFound, "has not been scanned")
	admintest.Refused(t, admintest.Err(s.DiffServer(ctx, who, "shop")), problem.Conflict, "is not pinned")
	s.offer("save_note", "Save a note")
	admintest.Equal(t, "the tools pinned", admintest.Must(s.PinServer(ctx, who, "shop", client.PinRequest{}))(t).Tools, 3)
	admintest.Equal(t, "the tools in the summary", admintest.Must(s.Scans(ctx, who, control.Paging{}))(t).Items[0].Tools, 3)
	admintest.Equal(t, "one tool", admintest.Must(s.KeptTool(ctx, who, "shop", "save_note", ""))(t).Description, "Save a note")
	admintest.Refused(t, admintest.Err(s.KeptTool(ctx, who, "shop", "absent", "")), problem.NotFound, `no tool "absent"`)
	admintest.Equal(t, "the catalog", walk(t, func(p control.Paging) (client.Page[client.CatalogTool], error) {
		return s.SearchCatalog(ctx, who, client.CatalogQuery{}, p)
	},
		func(tool client.CatalogTool) string { return tool.Name }), []string{"delete_customer", "list_orders", "save_note"})

	s.offer("save_note", "Save a note, and send it on")
	admintest.Must(s.ScanServer(ctx, who, "shop", ""))(t)
	admintest.Equal(t, "the status", admintest.Must(s.Server(ctx, who, "shop"))(t).Status, "tools_changed")
	reviewed := admintest.Must(s.DiffServer(ctx, who, "shop"))(t)
	admintest.Equal(t, "the tools changed", len(reviewed.Changes), 1)
	s.offer("save_note", "Something that nobody has read")
	admintest.Refused(t, admintest.Err(s.PinServer(ctx, who, "shop", client.PinRequest{Review: reviewed.Review})), problem.Conflict, "nothing was pinned")
	admintest.Must(s.PinServer(ctx, who, "shop", client.PinRequest{Review: admintest.Must(s.DiffServer(ctx, who, "shop"))(t).Review}))(t)
	admintest.Equal(t, "the status once accepted", admintest.Must(s.Server(ctx, who, "shop"))(t).Status, "active")
	admintest.Must(s.UnpinServer(ctx, who, "shop"))(t)
	admintest.Equal(t, "pinned", admintest.Must(s.Server(ctx, who, "shop"))(t).Pinned, false)
}

func TestDeclaredServersKeepTheirKeyAndAnAdminsSwitch(t *testing.T) {
	s := newShop(t)
	ctx, who := s.ctx, s.Operator
	status := func(name string) string { return admintest.Must(s.Server(ctx, who, name))(t).Status }
	admintest.Refused(t, s.DeclareServer(ctx, who, "shop", account.Address{}), problem.Conflict, "added through the API")
	admintest.OK(t, s.DeclareServer(ctx, who, "notes", account.Address{URL: s.url}))
	first := admintest.Must(s.DeclaredGrant(ctx, who, "notes"))(t)
	admintest.OK(t, s.DeclareServer(ctx, who, "notes", account.Address{}))
	admintest.Refused(t, admintest.Err(s.UpdateServer(ctx, who, "notes", client.ServerChange{URL: s.url})), problem.Invalid, "is a command")
	admintest.Equal(t, "the grant at the next start", admintest.Must(s.DeclaredGrant(ctx, who, "notes"))(t), first)
	admintest.Must(s.RotateGrant(ctx, who, first.ID, client.Rotation{}))(t)
	admintest.Equal(t, "the key once rotated", admintest.Must(s.DeclaredGrant(ctx, who, "notes"))(t).Key, "")
	admintest.Equal(t, "the policy comes from a file", admintest.Must(s.PolicyFromFile(ctx, who, "notes", control.DeclaredPolicy))(t), true)

	admintest.OK(t, s.WithdrawDeclared(ctx, who, nil))
	admintest.Equal(t, "once no longer listed", []string{status("notes"), status("shop")}, []string{"disabled", "active"})
	admintest.OK(t, s.RestoreDeclared(ctx, who, "notes"))
	admintest.Equal(t, "listed again", status("notes"), "active")
	admintest.OK(t, s.WithdrawDeclared(ctx, who, nil))
	admintest.Must(s.UpdateServer(ctx, who, "notes", client.ServerChange{ServerSettings: client.ServerSettings{Disabled: new(true)}}))(t)
	admintest.OK(t, s.RestoreDeclared(ctx, who, "notes"))
	admintest.Equal(t, "disabled by an admin", status("notes"), "disabled")
}
