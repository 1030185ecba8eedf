package control_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/catalog"
)

func TestAKeyIsNotStoredForAnAddressThatCameDuringItsScan(t *testing.T) {
	t.Parallel()
	f, ctx := admintest.New(t, nil), t.Context()
	elsewhere := serve(t, http.NotFoundHandler())
	move := sync.OnceFunc(func() {
		if _, err := f.Control.UpdateServer(ctx, f.Operator, "shop", client.ServerChange{URL: elsewhere}); err != nil {
			t.Error(err)
		}
	})
	address := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		move()
		fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,"result":{"tools":[]}}`)
	}))
	admintest.Must(f.Control.AddServer(ctx, f.Operator, client.NewServer{Name: "shop", URL: address}))(t)
	_, err := f.Control.UpdateServer(ctx, f.Operator, "shop", client.ServerChange{Headers: map[string]string{"X-Key": "secret"}, Scan: true})
	admintest.Refused(t, err, problem.Conflict, "while it was being scanned")
	admintest.Equal(t, "the headers", admintest.Must(f.Control.Server(ctx, f.Operator, "shop"))(t).Headers, nil)
}

func TestADryRunContactsNoServer(t *testing.T) {
	t.Parallel()
	f, ctx := admintest.New(t, nil), t.Context()
	address := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s got a request", r.URL) }))
	admintest.Must(f.Control.AddServer(ctx, f.Operator, client.NewServer{Name: "shop", URL: address, Headers: map[string]string{"X-Key": "secret"}}))(t)
	admintest.Must(f.Control.UpdateServer(ctx, f.Operator, "shop", client.ServerChange{URL: address + "/other", Scan: true, DryRun: true}))(t)
}

func TestAScanThatAChangeOvertookIsNotKept(t *testing.T) {
	t.Parallel()
	for _, answer := range []string{`"result":{"tools":[]}`, `"error":{"code":1,"message":"gone"}`} {
		f, ctx := admintest.New(t, nil), t.Context()
		elsewhere := serve(t, http.NotFoundHandler())
		address := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if _, err := f.Control.UpdateServer(ctx, f.Operator, "shop", client.ServerChange{URL: elsewhere}); err != nil {
				t.Error(err)
			}
			fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,`+answer+`}`)
		}))
		admintest.Must(f.Control.AddServer(ctx, f.Operator, client.NewServer{Name: "shop", URL: address}))(t)
		_, err := f.Control.ScanServer(ctx, f.Operator, "shop", "")
		admintest.Equal(t, "the scan", admintest.Must(f.Control.ServerDetail(ctx, f.Operator, "shop"))(t).Scan, client.ScanSummary{Server: "shop"})
		admintest.Refused(t, err, problem.Conflict, "while it was being scanned")
	}
}

func TestAFailureThatTheReleaseStoredNamesNoCommandOrGoType(t *testing.T) {
	t.Parallel()
	f, ctx := admintest.New(t, nil), t.Context()
	server := admintest.Must(f.Control.AddServer(ctx, f.Operator, client.NewServer{Name: "shop", URL: "https://shop.example/mcp"}))(t)
	tenant := admintest.Must(f.Directory().Default(ctx, f.Now()))(t)
	for kept, dropped := range map[string]string{
		"the server needs credentials (HTTP 401)":                 "; give them with --header 'Authorization: Bearer KEY'",
		"the server's answer to initialize is malformed":          ": json: cannot unmarshal JSON array into Go scan.greeting",
		"the server is not available (HTTP 503); try again later": "",
	} {
		admintest.OK(t, catalog.New(f.Store).Fail(ctx, tenant.ID, server.ID, kept+dropped, f.Now()))
		admintest.Equal(t, "the failure", admintest.Must(f.Control.ServerDetail(ctx, f.Operator, "shop"))(t).Scan.Failure, kept)
	}
}
