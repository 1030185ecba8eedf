// Package metrics counts what an operator watches. No metric is kept for each
// tenant, server or tool, so their number, and their cost, is fixed. Reporting
// cannot fail a request.
package metrics

import (
	"context"
	"log/slog"
	"time"
)

// Verdict is what the gateway did with a governed call.
type Verdict string

// The verdicts. A request that no policy governs has none.
const (
	Allowed  Verdict = "allow"
	Denied   Verdict = "deny"
	Limited  Verdict = "limited"
	Approval Verdict = "approval"
	// Failed is that of a call that the gateway could not judge or admit.
	Failed Verdict = "failed"
)

// Request is one request to /mcp/ that has ended.
type Request struct {
	// The names are for the log. They are empty where the key was not valid.
	Tenant, Server, Grant string
	Verdict               Verdict
	// Outcome is as in a record.
	Outcome string
	// GatewayError and UpstreamError say whose fault a failure was.
	GatewayError, UpstreamError bool
	// Overhead is the time until the answer, less that spent on the upstream and
	// on waiting for a person.
	Overhead time.Duration
}

// Attrs describes the request in a line of the log.
func (r *Request) Attrs() []slog.Attr {
	attrs := make([]slog.Attr, 0, 16)
	for _, text := range [][2]string{
		{"tenant", r.Tenant}, {"server", r.Server}, {"grant", r.Grant}, {"verdict", string(r.Verdict)}, {"outcome", r.Outcome},
	} {
		if text[1] != "" {
			attrs = append(attrs, slog.String(text[0], text[1]))
		}
	}
	return attrs
}

// Round is one run of the scheduled jobs.
type Round struct {
	Tenants, Failures int
	// LedgerLag is how long the latest ledger among those tenants is overdue.
	LedgerLag time.Duration
	// Broken is set when the tenants could not be listed. The lag is then not
	// known, and none is reported.
	Broken bool
}

// Sink takes the measurements of one process. It is safe for concurrent use.
type Sink interface {
	Request(ctx context.Context, r Request)
	// StoreFailure reports one operation of the store that failed for good.
	StoreFailure(ctx context.Context, operation string, err error)
	Round(ctx context.Context, r Round)
}

// Discard is a Sink that keeps nothing.
type Discard struct{}

func (Discard) Request(context.Context, Request)            {}
func (Discard) StoreFailure(context.Context, string, error) {}
func (Discard) Round(context.Context, Round)                {}
