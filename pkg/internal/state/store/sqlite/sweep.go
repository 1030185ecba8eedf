package sqlite

import (
	"context"
	"fmt"
)

const (
	// sweepBatch bounds the rows that one step deletes, and so the time for
	// which it holds the writer.
	sweepBatch = 500

	// Each reads an index by expiry, and so no row that has not expired.
	sweepDocs = `DELETE FROM docs WHERE rowid IN
		(SELECT rowid FROM docs WHERE expires > 0 AND expires <= ? LIMIT ?)`
	sweepRecords = `DELETE FROM records WHERE rowid IN
		(SELECT rowid FROM records WHERE expires > 0 AND expires <= ? LIMIT ?)`
	sweepCounters = `DELETE FROM counters WHERE (tenant, name) IN
		(SELECT tenant, name FROM counters WHERE expires > 0 AND expires <= ? LIMIT ?)`
)

// Sweep deletes expired rows in small batches, between which calls go on.
// It only frees room: an expired document or record is absent already.
func (db *DB) Sweep(ctx context.Context) error {
	_ = db.fold() // On a full disk this fails, and sweeping may be the cure.
	now := db.now().Unix()
	for _, query := range []string{sweepRecords, sweepCounters, sweepDocs} {
		for removed := int64(sweepBatch); removed == sweepBatch; {
			var err error
			if removed, err = db.remove(ctx, query, now, sweepBatch); err != nil {
				return fmt.Errorf("deleting expired rows: %w", err)
			}
		}
	}
	return nil
}

func (db *DB) remove(ctx context.Context, query string, args ...any) (int64, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	db.writer.mu.Lock()
	defer db.writer.mu.Unlock()
	removed, err := db.writer.exec(query, args...)
	if removed > 0 && query == sweepCounters {
		db.recent.locked(db.recent.known.Purge)
	}
	return removed, err
}
