package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"strconv"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

// policy has an argument rule and a limit. The limit is a total, so that its
// count can be checked afterwards.
const policy = `{
  "version": "1",
  "default": "deny",
  "tools": {
    "pay": {
      "deny_if": [{"conditions": [{"path": "args.amount", "op": "gt", "value": 10000, "if_absent": true}]}],
      "limits": [{"counter": "payments", "window": "total", "max": 1000000000, "scope": "grant"}]
    },
    "get_*": {}
  }
}`

// tollgate is a deployment, with a server "bench" and a grant to call it.
type tollgate struct {
	target
	admin *client.Client
	token string
	grant string
	// data is the data folder, under serve.
	data string
}

// startServe starts `tollgate serve`, with its usual settings and these arguments, on a new folder.
func (b *bench) startServe(ctx context.Context, args ...string) (*tollgate, error) {
	if b.cli == "" {
		var err error
		if b.cli, err = b.build(ctx, "pkg/cmd/tollgate", false); err != nil {
			return nil, err
		}
	}
	address, err := freeAddress("")
	if err != nil {
		return nil, err
	}
	data, err := os.MkdirTemp(b.dir, "data")
	if err != nil {
		return nil, err
	}
	token := rand.Text()
	env := []string{"TOLLGATE_TOKEN=" + token, "TOLLGATE_EGRESS_ALLOW=127.0.0.1"}
	pid, err := b.start(ctx, address, env, b.cli, append([]string{"serve", "--data", data, "--listen", address}, args...)...)
	if err != nil {
		return nil, err
	}
	g, err := setUp(ctx, "http://"+address, token, pid, b.upstreamURL())
	if err == nil {
		g.data = data
	}
	return g, err
}

func setUp(ctx context.Context, url, token string, pid int, upstream string) (g *tollgate, err error) {
	g = &tollgate{token: token, target: target{pid: pid}}
	if g.admin, err = client.New(url, token, client.Options{}); err != nil {
		return nil, err
	}
	g.target, g.grant, err = g.guard(ctx, "bench", upstream)
	return g, err
}

// guard adds a server with a credential, the policy and a grant.
func (g *tollgate) guard(ctx context.Context, server, upstream string) (t target, grantID string, err error) {
	if _, err := g.admin.AddServer(ctx, client.NewServer{Name: server, URL: upstream, Headers: map[string]string{"Authorization": "Bearer " + rand.Text()}}); err != nil {
		return t, "", err
	}
	return g.grantUnder(ctx, server, "main", policy)
}

// grantUnder pushes a policy, and makes a grant that has it.
func (g *tollgate) grantUnder(ctx context.Context, server, name, text string) (t target, grantID string, err error) {
	if _, err := g.admin.PushPolicy(ctx, server, name, client.PolicyPush{PolicySource: client.PolicySource{Text: text}}); err != nil {
		return t, "", err
	}
	grant, err := g.admin.CreateGrant(ctx, client.NewGrant{Server: server, Label: name + "-agent", Policy: name})
	return target{name: "Tollgate", url: grant.URL, header: bearer(grant.Key), pid: g.pid}, grant.ID, err
}

// route returns a route of the admin API as a target.
func (g *tollgate) route(path string) target {
	return target{name: path, url: g.admin.URL() + path, header: bearer(g.token), pid: g.pid}
}

func bearer(secret string) http.Header { return http.Header{"Authorization": {"Bearer " + secret}} }

// check shows that everything was on: the limit has counted these calls, each
// has a settled record, and the argument rule refuses.
func (g *tollgate) check(ctx context.Context, calls int) error {
	limits, err := client.Collect(g.admin.GrantLimits(ctx, g.grant))
	if err != nil {
		return err
	}
	if len(limits) != 1 || limits[0].Used != strconv.Itoa(calls) {
		return fmt.Errorf("after %d calls the limits are %+v", calls, limits)
	}
	recorded := 0
	for record, err := range g.admin.Records(ctx, client.RecordQuery{PageSize: 1000}) {
		if err != nil {
			return err
		}
		if record.Decision == "allow" && record.Outcome == "ok" {
			recorded++
		}
	}
	if recorded != calls {
		return fmt.Errorf("%d calls have %d settled records", calls, recorded)
	}
	tooMuch := exchange{`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"pay","arguments":{"amount":10001}}}`, `"decision":"deny"`}
	_, err = load{exchange: tooMuch, connections: 1, calls: 1}.against(ctx, g.target)
	return err
}
