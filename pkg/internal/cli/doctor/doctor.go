// Package doctor checks a live deployment from outside, as its clients meet it,
// and says what to fix. It calls no tool. To reach each upstream it makes a grant
// with no policy, which can only connect, and revokes it again. A check that
// could not be made is reported as skipped, never as passed.
package doctor

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

// Status is a check's verdict.
type Status string

// The verdicts.
const (
	Passed  Status = "ok"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// Check is one finding.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Detail is what was seen. It may quote an upstream.
	Detail string `json:"detail"`
	// Fix says what to do about a check that did not pass.
	Fix string `json:"fix,omitempty"`
}

func passed(format string, args ...any) Check {
	return Check{Status: Passed, Detail: fmt.Sprintf(format, args...)}
}

func failed(fix, format string, args ...any) Check {
	return Check{Status: Failed, Detail: fmt.Sprintf(format, args...), Fix: fix}
}

// patience is longer than API Gateway waits for a function that does not stream.
const patience = 35 * time.Second

type doctor struct {
	admin *client.Client
	http  *http.Client
}

// Run checks the deployment that admin talks to, and gives report each finding
// as it is made. With names, it checks only those servers.
func Run(ctx context.Context, admin *client.Client, names []string, report func(Check)) {
	d := doctor{admin: admin, http: &http.Client{
		Timeout:       patience,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	note := func(name string, c Check) bool {
		c.Name = name
		report(c)
		return c.Status == Passed
	}
	if !note("health", d.health(ctx)) {
		return
	}
	servers, listed := d.servers(ctx, names)
	note("store", listed)
	note("ready", d.ready(ctx))
	note("bad key", d.badKey(ctx))
	note("empty 202", d.emptyAnswer(ctx))
	note("streaming", d.streaming(ctx))
	for _, server := range servers {
		if ctx.Err() != nil {
			note("server "+server.Name, failed("Run doctor again.", "the run was interrupted"))
			return
		}
		note("server "+server.Name, d.upstream(ctx, server))
		if len(server.Policies) > 0 {
			d.policies(ctx, server, note)
		}
		if server.Pinned {
			note("pin of "+server.Name, d.pin(ctx, server))
		}
	}
}
