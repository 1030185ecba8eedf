package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

const allowAll = `{"version":"1","default":"allow","hide":["drop_*"]}`

// harm is something that the noisy tenant does over and over, many times at once.
type harm struct {
	name   string
	atOnce int
	// once does it once, and says what came of it.
	once func(context.Context) string
	seen tally
}

// tally counts what came of a harm.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(what string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[what]++
}

func (t *tally) String() string {
	var parts []string
	for _, what := range slices.Sorted(maps.Keys(t.counts)) {
		parts = append(parts, count(t.counts[what])+" × "+what)
	}
	return strings.Join(parts, ", ")
}

func startHarms(ctx context.Context, harms []*harm) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, h := range harms {
		for range h.atOnce {
			running.Go(func() {
				for ctx.Err() == nil {
					what := h.once(ctx)
					if ctx.Err() != nil {
						what = "still open"
					}
					h.seen.add(what)
					time.Sleep(50 * time.Millisecond)
				}
			})
		}
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// startNoisy starts serve with a command server, which only the default tenant can have.
func (b *bench) startNoisy(ctx context.Context) (*tollgate, error) {
	file := filepath.Join(b.dir, "allow.json")
	if err := os.WriteFile(file, []byte(allowAll), 0o600); err != nil {
		return nil, err
	}
	return b.startServe(ctx, "--log-level", "error", "--name", "command", "--policy", file, "--", b.upstreamBinary, "stdio")
}

// harms gives each harm a grant of its own, which is the worst that a tenant can do.
func (b *bench) harms(ctx context.Context, g *tollgate) ([]*harm, error) {
	postgres, err := os.ReadFile("policies/postgres.json")
	errs := []error{err}
	under := func(server, name, text string) target {
		t, _, err := g.grantUnder(ctx, server, name, text)
		errs = append(errs, err)
		return t
	}
	for server, query := range map[string]string{"lists": "?tools=100000", "results": "?bytes=16000000"} {
		_, _, err := g.guard(ctx, server, b.upstreamURL()+query)
		errs = append(errs, err)
	}
	member, err := g.admin.AddMember(ctx, client.NewMember{Name: "noisy", Role: "admin"})
	errs = append(errs, err)
	push := func(op, value string) func(context.Context) string {
		text, err := json.Marshal(client.PolicyPush{PolicySource: client.PolicySource{Text: forbidding(op, value)}})
		errs = append(errs, err)
		return sending(target{url: g.admin.URL() + "/v1/servers/bench/policies/huge", header: bearer(member.Token), method: "PUT"}, string(text))
	}
	costly := under("bench", "costly", forbidding("regex", `\w{1,1000}@example\.com`))
	return []*harm{
		{name: "pushes a 3 KB regex that expands a thousandfold", atOnce: 2, once: push("regex", "(?:"+strings.Repeat("ab", 1500)+"){1000}")},
		{name: "pushes a glob of 23 groups", atOnce: 2, once: push("path_glob", "/"+strings.Repeat("{a,a}", 23)+"b")},
		{name: "sends 40 KB to a costly regex", atOnce: 8, once: sending(costly, callOf("send", `{"text":"`+strings.Repeat("a", 40_000)+`@example.org"}`))},
		{name: "sends 4 MB to a costly regex", atOnce: 2, once: sending(costly, callOf("send", `{"text":"`+strings.Repeat("a", 4_000_000)+`@example.com"}`))},
		{name: "sends a 4 MB query to `postgres.json`", atOnce: 2,
			once: sending(under("bench", "postgres", string(postgres)), callOf("query", `{"sql":"select `+strings.Repeat("1 ", 2_000_000)+`into t"}`))},
		{name: "leaves a 16 MB tool list unread", atOnce: 40, once: ignoring(under("lists", "all", allowAll), `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)},
		{name: "leaves a 16 MB result unread", atOnce: 50, once: ignoring(under("results", "all", allowAll), usualCall().body)},
		{name: "sends 420,000 members", atOnce: 200, once: sending(under("bench", "members", policy), toolCall(members(420_000)).body)},
		{name: "opens a connection and sends nothing", atOnce: 3000, once: ignoring(g.target, "")},
		{name: "calls a command that never answers", atOnce: 32, once: sending(under("command", "all", allowAll), usualCall().body)},
		{name: "repeats a refused call of 60 KB under `record`", atOnce: 4, once: sending(
			under("bench", "loop", `{"version":"1","default":"deny","record":["args"],"tools":{"t":{"rate_limit":"1/day"}}}`),
			callOf("t", `{"q":"`+strings.Repeat(rand.Text(), 2300)+`"}`))},
	}, errors.Join(errs...)
}

func forbidding(op, value string) string {
	return fmt.Sprintf(`{"version":"1","default":"deny","tools":{"send":{"deny_if":[{"conditions":[{"path":"args.text","op":%q,"value":%q,"if_absent":false}]}]}}}`, op, value)
}

func callOf(tool, arguments string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + tool + `","arguments":` + arguments + `}}`
}

func members(n int) string {
	var text []byte
	for i := range n {
		text = fmt.Appendf(text, `"%x":0,`, i)
	}
	return strings.TrimSuffix(string(text), ",")
}

// sending sends a request and reads its answer, on a connection that it keeps for the next.
func sending(t target, body string) func(context.Context) string {
	request, wire, wireErr := t.request(exchange{body: body})
	kept := make(chan *connection, 1000)
	return func(ctx context.Context) string {
		if wireErr != nil {
			return wireErr.Error()
		}
		c := &connection{request: request}
		select {
		case c = <-kept:
		default:
		}
		defer func() { kept <- c }()
		status, err := c.exchange(ctx, wire)
		if err != nil {
			c.close()
			return "cut off"
		}
		return statusOf(status, c.body.Bytes())
	}
}

// ignoring sends a request and never reads its answer. With no body it sends nothing,
// and waits for the connection to be closed.
func ignoring(t target, body string) func(context.Context) string {
	_, wire, wireErr := t.request(exchange{body: body})
	at, urlErr := url.Parse(t.url)
	return func(ctx context.Context) string {
		if err := errors.Join(wireErr, urlErr); err != nil {
			return err.Error()
		}
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", at.Host)
		if err != nil {
			return "not connected"
		}
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		if body == "" {
			_, _ = conn.Read(make([]byte, 1))
		} else if _, err := conn.Write(wire); err == nil {
			<-ctx.Done()
		}
		return "cut off"
	}
}
