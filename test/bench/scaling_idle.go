package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	_ "modernc.org/sqlite" // The driver.
)

// addCounters stores counters that do not expire during the run. Half are totals.
const addCounters = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
	INSERT INTO counters (tenant, name, used, expires) SELECT 'bench', printf('%032x', i), 1, i % 2 * (unixepoch() + 86400) FROM n`

// idleMinute measures what serve spends in a minute without requests, which holds one
// round of jobs and one sweep. It does other work meanwhile, to keep the run short.
func (b *bench) idleMinute(ctx context.Context, meanwhile func() error) error {
	sizes := []int{90_000, 900_000}
	pids, seconds := make([]int, len(sizes)), make([]float64, len(sizes))
	for i, counters := range sizes {
		g, err := b.startServe(ctx)
		if err == nil {
			pids[i], err = g.pid, fillCounters(ctx, g.data, counters)
		}
		if err != nil {
			return err
		}
	}
	for i, pid := range pids {
		seconds[i] = -exactCPU(pid)
	}
	measured := make(chan struct{})
	defer time.AfterFunc(time.Minute, func() {
		for i, pid := range pids {
			seconds[i] += exactCPU(pid)
		}
		close(measured)
	}).Stop()
	if err := meanwhile(); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-measured:
	}
	cpuRows("an idle minute, by counters", sizes, seconds)
	return nil
}

// fillCounters writes beside the running serve, since so many calls would take minutes.
func fillCounters(ctx context.Context, data string, counters int) error {
	db, err := sql.Open("sqlite", filepath.Join(data, "tollgate.db")+"?_pragma=busy_timeout(10000)")
	if err != nil {
		return err
	}
	if _, err = db.ExecContext(ctx, addCounters, counters); err != nil {
		err = fmt.Errorf("storing counters: %w", err)
	}
	return errors.Join(err, db.Close())
}
