package console_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
)

const openPolicy = `{"version":"1","default":"allow"}`

// push saves the policy main of a server or bundle, and returns its hash.
func (v visit) push(holder, text string) string {
	v.t.Helper()
	return admintest.Must(v.Control.PushPolicy(v.t.Context(), v.Operator, holder, "main", client.PolicyPush{PolicySource: client.PolicySource{Text: text}}))(v.t).Hash
}

// bundle makes one of servers that have the policy main.
func (v visit) bundle(name string, servers ...string) {
	v.t.Helper()
	in := client.NewBundle{Name: name}
	for _, server := range servers {
		in.Servers = append(in.Servers, client.BundleEntry{Server: server, Policy: "main"})
	}
	admintest.Must(v.Control.CreateBundle(v.t.Context(), v.Operator, in))(v.t)
}

func TestAGrantsPageSaysWhichLimitsItCannotShow(t *testing.T) {
	v, ctx := newVisit(t), t.Context()
	hash := v.push("shop", `{"version":"1","default":"allow","all_tools":{"rate_limit":"1/day"}}`)
	admintest.Must(v.Control.AttachPolicy(ctx, v.Operator, v.grant.ID, "main"))(t)
	v.bundle("team", "shop")
	bundled := "grants/" + admintest.Must(v.Control.CreateGrant(ctx, v.Operator, client.NewGrant{Server: "team", Label: "bot"}))(t).ID
	admintest.OK(t, v.Store.Blobs.Delete(ctx, v.tenant.ID+"/policies/"+hash))
	for _, page := range []string{"grants/" + v.grant.ID, bundled} {
		v.expect(page, nil, http.StatusOK, "A policy that judges its calls is damaged")
	}

	var tools []string
	for i := range 1001 {
		tools = append(tools, fmt.Sprintf(`"t%04d":{"rate_limit":"1/day"}`, i))
	}
	v.push("shop", `{"version":"1","default":"deny","tools":{`+strings.Join(tools, ",")+`}}`)
	v.expect(bundled, nil, http.StatusOK, "shop / t0999", "It has more limits than these")
}

func TestTheMenuOfNewGrantsLeadsToThoseThatItLacks(t *testing.T) {
	v := newVisit(t)
	v.push("shop", openPolicy)
	for i := range 26 {
		v.bundle(fmt.Sprintf("b%02d", i), "shop")
	}
	for i := range 100 {
		admintest.Must(v.Control.AddServer(t.Context(), v.Operator, client.NewServer{Name: fmt.Sprintf("s%02d", i), URL: "https://shop.example/mcp"}))(t)
	}
	v.expect("grants", nil, http.StatusOK, "to the bundle b24", `href="bundles?cursor=b24">to another bundle`, `href="servers?cursor=s99">to another server`)
	v.expect("bundles?cursor=b24", nil, http.StatusOK, "bundles/b25")
	v.expect("servers?cursor=s99", nil, http.StatusOK, "servers/shop")
}

func TestABundlesEditorReadsOnlySoManyTools(t *testing.T) {
	v, ctx := newVisit(t), t.Context()
	many := mcp.NewServer(&mcp.Implementation{Name: "many"}, nil)
	for i := range 2000 {
		many.AddTool(&mcp.Tool{Name: fmt.Sprintf("t%04d", i), InputSchema: map[string]string{"type": "object"}},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{}, nil
			})
	}
	upstream := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return many }, nil))
	t.Cleanup(upstream.Close)
	servers := []string{"a", "b", "c", "d", "e"}
	for _, name := range servers {
		admintest.Must(v.Control.AddServer(ctx, v.Operator, client.NewServer{Name: name, URL: upstream.URL}))(t)
		v.push(name, openPolicy)
		if name != "a" {
			admintest.Must(v.Control.ScanServer(ctx, v.Operator, name, ""))(t)
		}
	}
	v.bundle("team", servers...)
	v.expect("servers/team/new-policy", url.Values{"do": {"check"}, "text": {openPolicy}}, http.StatusOK, "5850 more are not listed",
		"The tools of a are neither listed nor checked, because they have not been scanned",
		"The tools of e are neither listed nor checked, because the bundle has too many")
}
