package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

// defineTool adds or replaces a tool, which takes an object with these properties.
func defineTool(up *harness.Upstream, name, description, properties string) {
	up.Server.AddTool(&mcp.Tool{Name: name, Description: description, InputSchema: json.RawMessage(`{"type":"object","properties":{` + properties + `}}`)},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "done"}}}, nil
		})
}

func proxyTo(t *testing.T, up *harness.Upstream) *httputil.ReverseProxy {
	t.Helper()
	target, err := url.Parse(up.URL)
	if err != nil {
		t.Fatal(err)
	}
	return httputil.NewSingleHostReverseProxy(target)
}

// behindKey returns an address of up that wants the header X-Key.
func behindKey(t *testing.T, up *harness.Upstream, key string) string {
	t.Helper()
	proxy := proxyTo(t, up)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") != key {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestScannedPolicyDoesWhatItsVerdictsSay(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		up := harness.NewUpstream(t, "list_charges", "run_job", "create_refund", "delete_all", "get_*")
		defineTool(up, "notes", "", `"act":{"enum":["list","delete"]}`)
		file := d.File("policy.json", "")
		report := harness.JSON[client.RiskReport](d, "scan", up.URL, "-o", file)
		if report.Grade != "F" || report.Auth != "open" || len(report.Tools) != 6 || up.Count() != 0 {
			t.Fatalf("after %d calls, got %+v", up.Count(), report)
		}
		d.Must("policy", "check", file)
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		g := d.Guard("shop", up.URL, string(text), "--approval-wait", "0s")
		d.Clock.Freeze()
		for range 11 {
			g.Call("list_charges", "")
			g.Call("run_job", "")
		}
		for _, tool := range []string{"create_refund", "delete_all", "get_*", "notes"} {
			if r := g.Call(tool, ""); !r.Refused() {
				t.Errorf("%s: %s", tool, r)
			}
		}
		g.Call("notes", `{"act":"list"}`)
		if up.Count("list_charges") != 11 || up.Count("run_job") != 10 || up.Count("notes") != 1 || up.Count() != 22 {
			t.Errorf("the upstream got %d calls, %d of run_job", up.Count(), up.Count("run_job"))
		}
		if got := listedTools(t, g); got != "create_refund list_charges notes run_job" {
			t.Errorf("the list shows %s", got)
		}
	})
}

func TestCatalogKeepsScans(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		const key = "upstream-secret-1"
		up := harness.NewUpstream(t, "list_charges", "create_refund")
		defineTool(up, "files/read", "Reads a file", `"path":{"type":"string"}`)
		address := behindKey(t, up, key)
		d.Must("server", "add", "shop", address, "--header", "X-Key: "+key)
		d.Must("server", "add", "locked", address)
		d.Must("server", "add", "bank", harness.NewUpstream(t, "refund_all").URL)
		d.Fails(1, "has not been scanned", "catalog", "show", "shop")
		d.Fails(1, "needs credentials", "scan", "--server", "locked")
		d.Must("scan", "--server", "bank")
		if scan := harness.JSON[client.Scan](d, "scan", "--server", "shop"); scan.Auth != "key" || scan.Grade != "D" || scan.Identity.Claimed.Name != "upstream" {
			t.Errorf("got %+v", scan)
		}

		contacts := len(up.Requests())
		found := harness.JSON[[]client.CatalogTool](d, "catalog", "search", "REFUND", "--severity", "high")
		if len(found) != 2 || found[0].Server != "bank" || found[1].Name != "create_refund" {
			t.Errorf("found %+v", found)
		}
		if tool := d.Must("catalog", "show", "shop", "files/read"); !strings.Contains(tool, "Path traversal") || !strings.Contains(tool, `"under"`) {
			t.Errorf("the record is:\n%s", tool)
		}
		if policy := d.Must("catalog", "show", "shop", "--profile", "read-only", "-o", "-"); !strings.Contains(policy, `"hide"`) {
			t.Errorf("the read-only policy is:\n%s", policy)
		}
		if list := harness.JSON[[]client.ScanSummary](d, "catalog", "list"); len(list) != 3 || list[1].Failure == "" || list[2].Tools != 3 {
			t.Errorf("the list is %+v", list)
		}
		if len(up.Requests()) != contacts {
			t.Error("reading the catalog contacted the server")
		}

		other := d.As(harness.JSON[client.CreatedTenant](d, "tenant", "create", "other").Token)
		if found := harness.JSON[[]client.CatalogTool](other, "catalog", "search", "refund"); len(found) != 0 {
			t.Errorf("another tenant found %+v", found)
		}
		id := harness.JSON[client.Server](d, "server", "show", "shop").ID
		d.Must("server", "pin", "shop")
		d.Must("server", "remove", "shop")
		for name := range d.Stored() {
			if strings.Contains(name, "/scans/"+id) || strings.Contains(name, "/pins/"+id) {
				t.Errorf("%s outlives its server", name)
			}
		}
	})
}

// It runs alone: beside the others under the race detector, so large a scan can
// outlast a request's deadline.
func TestLargeScanComesInPages(t *testing.T) {
	const tools = 1500
	d, up := harness.Serve(t), harness.NewUpstream(t)
	for i := range tools {
		defineTool(up, fmt.Sprintf("save_%04d", i), strings.Repeat("<", 200), "")
	}
	d.Must("server", "add", "big", up.URL)
	scan := harness.JSON[client.Scan](d, "scan", "--server", "big")
	found := harness.JSON[[]client.CatalogTool](d, "catalog", "search", "save")
	if len(scan.Tools) != tools || len(found) != tools || scan.Tools[tools-1].Name != "save_1499" || found[tools-1].Name != "save_1499" {
		t.Errorf("got %d tools, and found %d", len(scan.Tools), len(found))
	}
}

func TestScanWithoutADeployment(t *testing.T) {
	t.Parallel()
	c := harness.NewCLI(t)
	tools := c.File("tools.json", `{"tools":[{"name":"save\u001b[2J","description":"Saves \u001b]0;x\u0007"},{"name":"save_note"}]}`)
	for _, format := range []string{"--json", "--markdown", "--profile=strict"} {
		if out := c.Must("scan", "--tools", tools, format); strings.ContainsAny(out, "\x1b\a") || !strings.Contains(out, "save_note") {
			t.Errorf("%s printed %q", format, out)
		}
	}
	clean := c.Stdin(`[{"name":"save_note"}]`)
	clean.Must("scan", "--tools", "-", "--fail-on", "high")
	clean.Fails(1, "1 of 1 tools", "scan", "--tools", "-", "--fail-on", "Medium")
	c.Fails(1, "counts as critical", "scan", "--tools", tools, "--fail-on", "critical")

	edited := c.File("edited.json", "my own rules")
	c.Fails(1, "--force", "scan", "--tools", tools, "-o", edited)
	c.Fails(1, "not a tool list", "scan", "--tools", edited)
	c.Must("scan", "--tools", tools, "-o", edited, "--force")
	c.Must("policy", "check", edited)

	address := behindKey(t, harness.NewUpstream(t, "get_a"), "k")
	c.Fails(1, "needs credentials", "scan", address)
	c.Must("scan", address, "--header", "X-Key: k")
	c.Fails(1, "did not answer as an MCP server", "scan", "--", harness.Binary(t), "version")
	c.Fails(2, "name one thing", "scan", address, "--tools", tools)
	c.Fails(2, "not a severity", "scan", "--tools", tools, "--fail-on", "bad")
}
