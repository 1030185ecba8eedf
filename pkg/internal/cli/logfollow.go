package cli

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

const (
	followPause = time.Second
	// reread is how far back each poll looks, since records are not stored in order.
	reread = billing.Lateness
	// clockSlack bounds a poll when no record has matched for long, allowing for
	// a clock that differs from the deployment's.
	clockSlack = 2 * time.Minute
	// settleTime is how long past its server's timeout a record may still be settled.
	settleTime = 6 * time.Minute
)

// follower prints each record once, when it is settled.
type follower struct {
	client *client.Client
	query  client.RecordQuery
	now    func() time.Time
	// decision, outcome and found are matched here, because a call in flight has none of them for good.
	decision, outcome, found string
	write                    recordWriter
	// ended holds the records that are yet to be printed.
	ended []client.Record

	newest time.Time
	// done holds the times of the records that a poll may meet again.
	done     map[string]time.Time
	inFlight map[string]client.Record
}

func (a *app) followRecords(ctx context.Context, c *client.Client, run logsRun, write recordWriter) error {
	f := &follower{
		client: c, now: a.now, query: run.query, decision: run.query.Decision, outcome: run.query.Outcome, found: run.query.Found, write: write,
		done: map[string]time.Time{}, inFlight: map[string]client.Record{},
	}
	f.query.Decision, f.query.Outcome, f.query.Found, f.query.OldestFirst, f.query.PageSize = "", "", "", true, largestPage
	shown := 0
	for record, err := range a.selectRecords(ctx, c, run) {
		if err == nil {
			err = f.take(ctx, record)
		}
		if err != nil {
			return err
		}
		// What --limit left out is not to appear with the first poll.
		shown++
		if shown == 1 {
			f.query.Cursor = record.ID
		}
	}
	if run.limit == 0 || shown < run.limit {
		f.query.Cursor = ""
	}
	if shown == 0 {
		a.adviseUnknownNames(ctx, c, run.query)
	}
	for failing := false; ; {
		if err := f.flush(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(followPause):
		}
		err := f.poll(ctx)
		switch {
		case err == nil || ctx.Err() != nil:
		case !isTransient(err):
			return err
		case !failing:
			a.advise("tollgate: %s; trying on", err)
		}
		failing = err != nil
	}
}

// errOutput marks an error of standard output.
var errOutput = errors.New("writing the output")

// isTransient reports whether a later request may succeed where this one failed.
func isTransient(err error) bool {
	if problem, ok := errors.AsType[*client.Problem](err); ok {
		return problem.Status >= http.StatusInternalServerError || problem.Status == http.StatusTooManyRequests
	}
	return !errors.Is(err, errOutput)
}

func (f *follower) poll(ctx context.Context) error {
	began, q := f.now(), f.query
	q.Since = slices.MaxFunc([]time.Time{q.Since, f.newest.Add(-reread)}, time.Time.Compare)
	if f.newest.IsZero() && f.query.Since.IsZero() {
		q.Since = began.Add(-reread - clockSlack)
	}
	for record, err := range f.client.Records(ctx, q) {
		if err == nil {
			err = f.take(ctx, record)
		}
		if err != nil {
			return err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(f.inFlight)) {
		if !f.inFlight[id].Time.Before(q.Since) {
			continue
		}
		detail, err := f.client.Record(ctx, id)
		if err == nil {
			err = f.take(ctx, detail.Record)
		}
		if err != nil {
			return err
		}
	}
	maps.DeleteFunc(f.done, func(_ string, at time.Time) bool { return at.Before(q.Since) })
	f.advance(began.Add(-clockSlack))
	return nil
}

func (f *follower) advance(to time.Time) {
	if to.After(f.newest) {
		f.newest = to
	}
}

// mayBeSettled reports whether a record's call can still be running.
func (f *follower) mayBeSettled(ctx context.Context, record client.Record) bool {
	overdue := f.now().Sub(record.Time) - settleTime
	if record.Decision != "pending" || overdue < 0 {
		return record.Decision == "pending"
	}
	server, err := f.client.Server(ctx, record.Server)
	if err != nil {
		return isTransient(err)
	}
	return overdue.Milliseconds() < server.TimeoutMs
}

// take has a record printed, unless it was before or its call is still running.
func (f *follower) take(ctx context.Context, record client.Record) error {
	if _, seen := f.done[record.ID]; seen {
		return nil
	}
	f.advance(record.Time)
	if f.mayBeSettled(ctx, record) {
		f.inFlight[record.ID] = record
		return nil
	}
	delete(f.inFlight, record.ID)
	f.done[record.ID] = record.Time
	if f.wants(record) {
		f.ended = append(f.ended, record)
	}
	if len(f.ended) < largestPage {
		return nil
	}
	return f.flush()
}

func (f *follower) wants(r client.Record) bool {
	return cmp.Or(f.decision, r.Decision) == r.Decision && cmp.Or(f.outcome, r.Outcome) == r.Outcome && audit.HasFind(r.Found, f.found)
}

func (f *follower) flush() error {
	batch := f.ended
	f.ended = nil
	if err := f.write(batch); err != nil {
		return errors.Join(errOutput, err)
	}
	return nil
}
