package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

const (
	bundled = 32
	// listStep is how much longer each server takes for its list than the one before.
	listStep = 5 * time.Millisecond
	// lastServer is the one that is called, and the slowest to list.
	lastServer = "s32"
)

// way is one way to a server of the bundle.
type way struct {
	target
	exchange
	// yardstick is the place of the direct way that it is compared with.
	yardstick int
}

// bundles compares a bundle of 32 servers with a direct grant, under serve and on the stack.
func (b *bench) bundles(ctx context.Context) error {
	local, err := b.startServe(ctx)
	if err != nil {
		return err
	}
	if err := b.compareBundle(ctx, "serve", local, 1, 32); err != nil {
		return err
	}
	b.stopAfter(1)
	admin, err := b.build(ctx, "functions/admin", false)
	if err != nil {
		return err
	}
	s := &starter{pkg: "functions/gateway"}
	if err := b.deploy(ctx, s, admin); err != nil {
		return err
	}
	defer s.stack.Close()
	hosted, err := setUp(ctx, s.stack.URL, s.stack.Token, 0, b.upstreamURL())
	if err != nil {
		return err
	}
	return b.compareBundle(ctx, "the local stack", hosted, 1)
}

func (b *bench) compareBundle(ctx context.Context, where string, g *tollgate, connections ...int) error {
	direct, merged, err := g.makeBundle(ctx, b.upstreamURL())
	if err != nil {
		return err
	}
	alias := merged
	alias.name, alias.url = "its alias's URL", merged.url+"/"+lastServer
	directSession, err := inSession(ctx, direct)
	if err != nil {
		return err
	}
	mergedSession, err := inSession(ctx, merged)
	if err != nil {
		return err
	}
	call := usualCall()
	renamed := exchange{strings.Replace(call.body, `"pay"`, `"`+lastServer+`_pay"`, 1), call.want}
	calls := []way{{direct, call, 0}, {alias, call, 0}, {merged, renamed, 0}, {directSession, call, 3}, {mergedSession, renamed, 3}}
	for _, n := range connections {
		if err := b.compareWays(ctx, fmt.Sprintf("A call on %s, connections: %d", where, n), n, calls); err != nil {
			return err
		}
	}
	const list = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	title := fmt.Sprintf("A list on %s; the slowest server takes %v, and all together %v", where, bundled*listStep, bundled*(bundled+1)/2*listStep)
	return b.compareWays(ctx, title, 1, []way{{direct, exchange{list, `"pay"`}, 0}, {merged, exchange{list, `"` + lastServer + `_pay"`}, 0}})
}

// makeBundle returns a direct grant of the last server, and a grant of the bundle.
func (g *tollgate) makeBundle(ctx context.Context, upstream string) (direct, merged target, err error) {
	bundle := client.NewBundle{Name: "all"}
	for i := 1; i <= bundled; i++ {
		name := fmt.Sprintf("s%02d", i)
		if direct, _, err = g.guard(ctx, name, fmt.Sprint(upstream, "?delay=", time.Duration(i)*listStep)); err != nil {
			return direct, merged, err
		}
		bundle.Servers = append(bundle.Servers, client.BundleEntry{Server: name, Policy: "main"})
	}
	if _, err := g.admin.CreateBundle(ctx, bundle); err != nil {
		return direct, merged, err
	}
	grant, err := g.admin.CreateGrant(ctx, client.NewGrant{Server: bundle.Name, Label: "agent"})
	direct.name = "the server's URL"
	return direct, target{name: "the bundle's URL", url: grant.URL, header: bearer(grant.Key), pid: g.pid}, err
}

// inSession returns the target in a new legacy session.
func inSession(ctx context.Context, t target) (target, error) {
	r, _, err := t.request(exchange{body: `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{}}}`})
	if err != nil {
		return t, err
	}
	r.Body, _ = r.GetBody() // It reads a string.
	response, err := http.DefaultClient.Do(r.WithContext(ctx))
	if err != nil {
		return t, err
	}
	defer response.Body.Close()
	session := response.Header.Get("Mcp-Session-Id")
	if session == "" {
		return t, fmt.Errorf("%s opened no session: HTTP %d", t.name, response.StatusCode)
	}
	t.name, t.header = t.name+", in a session", t.header.Clone()
	t.header.Set("Mcp-Session-Id", session)
	t.header.Set("Mcp-Protocol-Version", "2025-06-18")
	return t, nil
}

func (b *bench) compareWays(ctx context.Context, title string, connections int, ways []way) error {
	results, err := b.rounds(len(ways), func(i int) (result, error) {
		return load{exchange: ways[i].exchange, connections: connections, duration: b.duration}.against(ctx, ways[i].target)
	})
	if err != nil {
		return err
	}
	heading(title, "At", "A second", "Time × direct (range)", "p50 µs", "p99 µs", "CPU µs each")
	for i, w := range ways {
		ratios := make([]float64, len(results[i]))
		for round, r := range results[i] {
			ratios[round] = results[w.yardstick][round].rate / r.rate
		}
		m := medians(results[i])
		row(w.name, figure(m.rate, 0), fmt.Sprintf("%.2f (%.2f–%.2f)", median(ratios), slices.Min(ratios), slices.Max(ratios)), figure(m.p50, 0), figure(m.p99, 0), figure(m.cpu, 0))
	}
	return nil
}
