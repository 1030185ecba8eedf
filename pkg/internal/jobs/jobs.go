// Package jobs runs the scheduled work, every minute, for every tenant.
//
// Each job must be safe to run twice, at the same time, and after a crash. One
// that fails or panics for a tenant is logged and stops nothing else.
package jobs

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/metrics"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// Interval is how often the jobs are meant to run.
const Interval = time.Minute

// Job is one kind of scheduled work. Run is given a context with a deadline; a
// job with more to do than fits stops early, without an error, and goes on in
// the next round.
type Job struct {
	Name string
	Run  func(ctx context.Context, d *deployment.Deployment, tenant account.Tenant) error
}

// All returns the jobs, those that wait on other people's servers last.
func All() []Job { return all(new(ledgerLag)) }

func all(ledgers *ledgerLag) []Job {
	return []Job{{"ledger", ledgers.runLedger}, {"notify", runNotify}, {"rescan", runRescan}}
}

// ledgerLag is the longest that a ledger of one round was left overdue.
type ledgerLag struct {
	mu      sync.Mutex
	longest time.Duration
}

func (l *ledgerLag) observe(overdue time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.longest = max(l.longest, overdue)
}

// Failure is one job's error for one tenant.
type Failure struct {
	Job, Tenant string
	Err         error
}

// Round is what one Run did.
type Round struct {
	Tenants  int
	Failures []Failure
	// Next, unless empty, is the cursor of the tenants that time did not allow.
	Next string
}

const (
	tenantsAtOnce = 8
	// leastTime is what must be left of the deadline to begin more tenants.
	leastTime = 15 * time.Second
)

// Run runs jobs for the tenants behind cursor, while ctx has time.
func Run(ctx context.Context, d *deployment.Deployment, jobs []Job, cursor string) (Round, error) {
	round := Round{Next: cursor}
	for {
		page, err := d.Directory().Tenants(ctx, round.Next, tenantsAtOnce)
		if err != nil {
			return round, fmt.Errorf("listing the tenants: %w", err)
		}
		failures := make([][]Failure, len(page.Items))
		var running sync.WaitGroup
		for i, tenant := range page.Items {
			running.Go(func() { failures[i] = runFor(ctx, d, jobs, tenant) })
		}
		running.Wait()
		for _, failed := range failures {
			round.Failures = append(round.Failures, failed...)
		}
		round.Tenants, round.Next = round.Tenants+len(page.Items), page.Next
		if deadline, ok := ctx.Deadline(); round.Next == "" || ok && time.Until(deadline) < leastTime {
			return round, nil
		}
	}
}

func runFor(ctx context.Context, d *deployment.Deployment, jobs []Job, tenant account.Tenant) []Failure {
	if tenant.Deleting {
		return nil
	}
	var failures []Failure
	for _, job := range jobs {
		if err := job.runSafely(ctx, d, tenant); err != nil {
			d.Log.ErrorContext(ctx, "a job failed", "job", job.Name, "tenant", tenant.Name, "error", err)
			failures = append(failures, Failure{Job: job.Name, Tenant: tenant.Name, Err: err})
		}
	}
	return failures
}

func (j Job) runSafely(ctx context.Context, d *deployment.Deployment, tenant account.Tenant) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return j.Run(ctx, d, tenant)
}

// bookmark is where the last scheduled round stopped.
type bookmark struct {
	Cursor string `json:"cursor"`
}

// Scheduled runs one round of all jobs, and reports it to the metrics.
func Scheduled(ctx context.Context, d *deployment.Deployment) (Round, error) {
	var ledgers ledgerLag
	round, err := resume(ctx, d, all(&ledgers))
	report := metrics.Round{Tenants: round.Tenants, Failures: len(round.Failures), LedgerLag: ledgers.longest, Broken: err != nil}
	if report.Broken {
		report.Failures++
	}
	d.Metrics.Round(ctx, report)
	return round, err
}

// resume takes up a round that ran out of time where it stopped, so that the
// last tenants are not starved by the first.
func resume(ctx context.Context, d *deployment.Deployment, jobs []Job) (Round, error) {
	mark, err := store.Load[bookmark](ctx, d.Store.Docs, store.Key{Partition: store.System, Sort: "jobs"})
	if err != nil {
		return Round{}, err
	}
	// The margin leaves time to save the bookmark.
	const roundTime = Interval - 10*time.Second
	working, cancel := context.WithTimeout(ctx, roundTime)
	defer cancel()
	round, err := Run(working, d, jobs, mark.Value.Cursor)
	if round.Next != mark.Value.Cursor {
		mark.Value.Cursor = round.Next
		if _, saveErr := store.Save(ctx, d.Store.Docs, mark); saveErr != nil {
			d.Log.WarnContext(ctx, "saving the jobs' place", "error", saveErr)
		}
	}
	return round, err
}
