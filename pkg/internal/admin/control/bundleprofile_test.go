package control_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/scan"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// allowed returns which of the shop's tools one of a server's policies lets through.
func (s bundled) allowed(server, name string) (tools []string) {
	s.t.Helper()
	compiled := admintest.Must(policy.Compile(admintest.Must(s.Policy(s.ctx, s.Operator, server, name, 0))(s.t).Document))(s.t)
	for _, tool := range []string{"list_orders", "get_order", "delete_customer"} {
		if compiled.Evaluate(policy.Request{Name: tool}, s.Now()).Effect == policy.Allow {
			tools = append(tools, tool)
		}
	}
	return tools
}

func TestAProfileChangesNoPolicyThatExists(t *testing.T) {
	s := newBundled(t)
	s.pushTo("b", "read-only", denyAll)
	for _, name := range []string{"first", "again"} {
		made := admintest.Must(s.create(name, "read-only", "a b shop=main"))(t)
		admintest.Equal(t, name, placesOf(made), "a=read-only@a b=read-only-2@b shop=main@shop")
	}
	s.offer("get_order", "Get an order")
	admintest.OK(t, s.update(client.BundleChange{Add: placed("a"), Profile: "read-only"}))
	admintest.Equal(t, "the servers", placesOf(s.team()), "a=read-only-2@a b=main@b")
	admintest.Equal(t, "a's first", s.allowed("a", "read-only"), []string{"list_orders"})
	admintest.Equal(t, "a's second", s.allowed("a", "read-only-2"), []string{"list_orders", "get_order"})
	admintest.Equal(t, "the one that a person wrote", s.allowed("b", "read-only"), nil)
}

func TestARefusedProfileLeavesNothing(t *testing.T) {
	s := newBundled(t)
	s.addServers(serve(t, http.NotFoundHandler()), "down")
	admintest.Refused(t, admintest.Err(s.create("new", "read-only", "a down")), problem.Upstream, "name a policy as down=POLICY")
	admintest.Refused(t, admintest.Err(s.create("new", "read-only", "a b@a")), problem.Invalid, "both have the alias")
	admintest.Refused(t, admintest.Err(s.create("shop", "read-only", "a")), problem.Conflict, "exists already")
	admintest.Refused(t, admintest.Err(s.create("new", "readonly", "a")), problem.Invalid, "read-only")
	admintest.OK(t, s.update(client.BundleChange{Add: placed("a"), Profile: "read-only", DryRun: true}))
	admintest.Refused(t, admintest.Err(s.Bundle(s.ctx, s.Operator, "new")), problem.NotFound, "no bundle")
	admintest.Equal(t, "a's policies", len(s.stored("a").Policies), 1)
}

func TestAProfilesServersAreScannedTogether(t *testing.T) {
	const count = 32
	s := newBundled(t)
	var (
		waiting sync.WaitGroup
		arrived sync.Map
		names   []string
	)
	waiting.Add(count)
	all := make(chan struct{})
	go func() { waiting.Wait(); close(all) }()
	large := mcp.NewServer(&mcp.Implementation{Name: "large"}, nil)
	large.AddTool(&mcp.Tool{Name: "get_order", InputSchema: map[string]string{"type": "object", "$comment": strings.Repeat("x", scan.MaxBytes/count)}},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{}, nil
		})
	// No server answers until all have been asked. The list of the first outgrows its share.
	url := serve(t, mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server {
		if _, again := arrived.LoadOrStore(r.URL.Path, true); !again {
			waiting.Done()
		}
		select {
		case <-all:
		case <-r.Context().Done():
		}
		if r.URL.Path == "/s0" {
			return large
		}
		return s.upstream
	}, &mcp.StreamableHTTPOptions{Stateless: true}))
	for i := range count {
		names = append(names, fmt.Sprint("s", i))
		s.addServers(url+"/"+names[i], names[i])
	}
	admintest.Must(s.create("new", "read-only", strings.Join(names, " ")))(t)
	admintest.Equal(t, "the large one's", s.allowed("s0", "read-only"), []string{"get_order"})
	admintest.Equal(t, "the last one's", s.allowed("s31", "read-only"), []string{"list_orders"})
}
