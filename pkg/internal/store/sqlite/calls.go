package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/store/internal/port"
)

const (
	insertRecord = `INSERT INTO records (tenant, id, expires, body) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING`
	upsertRecord = `INSERT INTO records (tenant, id, expires, body) VALUES (?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET expires = excluded.expires, body = excluded.body`
	selectRecords = `SELECT id, expires, body FROM records
		WHERE tenant = ? AND id > ? AND id < ? AND (expires = 0 OR expires > ?) ORDER BY id %s LIMIT ?`
)

// Admit implements store.Calls. Once queued it waits for the commit even if
// ctx ends, so that no charge is made without its caller knowing.
func (db *DB) Admit(ctx context.Context, record store.Record, charges []store.Charge) (store.Admission, error) {
	a := &admission{record: record, charges: charges}
	err := errors.Join(ctx.Err(), port.CheckAdmit(record, charges))
	if err == nil {
		err = db.queue.admit(a)
	}
	if err != nil {
		return store.Admission{}, fmt.Errorf("admitting a call: %w", err)
	}
	return a.answer, nil
}

// Settle implements store.Calls. It queues the write and returns.
func (db *DB) Settle(_ context.Context, record store.Record, refunds []store.Refund) error {
	err := port.CheckSettle(record, refunds)
	if err == nil {
		record.Body = slices.Clone(record.Body)
		err = db.queue.settle(settlement{record: record, refunds: slices.Clone(refunds)})
	}
	if err != nil {
		return fmt.Errorf("settling a call: %w", err)
	}
	return nil
}

// commit writes a batch in one transaction: settlements first, so that the
// admissions see their refunds.
func (w *writer) commit(b *batch) error {
	err := w.transact(func() error {
		for _, s := range b.settlements {
			if err := w.settle(s); err != nil {
				return err
			}
		}
		for _, a := range b.admissions {
			if err := w.admit(a); err != nil {
				return err
			}
		}
		return w.counts.write()
	})
	if err != nil {
		w.counts.forget()
	}
	return err
}

func (w *writer) settle(s settlement) error {
	if _, err := w.putRecord(upsertRecord, s.record); err != nil {
		return err
	}
	return w.counts.refund(s.refunds)
}

// admit leaves the record of a refused call to its settlement.
func (w *writer) admit(a *admission) (err error) {
	if a.answer, err = w.counts.room(a.charges); err != nil || !a.answer.Admitted {
		return err
	}
	if a.record.ID == "" {
		return w.counts.charge(a.charges)
	}
	stored, err := w.putRecord(insertRecord, a.record)
	if err != nil {
		return err
	}
	if stored == 0 {
		a.err = port.ErrDuplicate
		return nil
	}
	return w.counts.charge(a.charges)
}

func (w *writer) putRecord(query string, r store.Record) (int64, error) {
	return w.exec(query, r.Tenant, r.ID, port.Seconds(r.Expires), r.Body)
}

// Used implements store.Calls.
func (db *DB) Used(ctx context.Context, counters []store.Counter) ([]int64, error) {
	if err := db.queue.flush(); err != nil {
		return nil, fmt.Errorf("reading counters: %w", err)
	}
	used := make([]int64, len(counters))
	for i, counter := range counters {
		err := db.readers.QueryRowContext(ctx, selectCounter, counter.Tenant, counter.Name).Scan(&used[i], new(int64))
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return nil, fmt.Errorf("reading counters: %w", err)
		}
	}
	return used, nil
}

// Records implements store.Calls.
func (db *DB) Records(ctx context.Context, span store.Span) ([]store.Record, error) {
	if err := errors.Join(port.CheckSpan(span), db.queue.flush()); err != nil {
		return nil, fmt.Errorf("reading records: %w", err)
	}
	scan := func(rows *sql.Rows) (store.Record, error) {
		record := store.Record{Tenant: span.Tenant}
		var expires int64
		err := rows.Scan(&record.ID, &expires, &record.Body)
		record.Expires = port.Time(expires)
		return record, err
	}
	records, err := collect(ctx, db, scan, fmt.Sprintf(selectRecords, direction(span.Reverse)),
		span.Tenant, span.After, cmp.Or(span.Before, port.PrefixEnd("")), db.now().Unix(), span.Limit)
	if err != nil {
		return nil, fmt.Errorf("reading records: %w", err)
	}
	return records, nil
}
