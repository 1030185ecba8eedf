package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/internal/port"
)

const selectRecords = `SELECT id, expires, body FROM records
	WHERE tenant = ? AND id > ? AND id < ? AND (expires = 0 OR expires > ?) ORDER BY id %s LIMIT ?`

// Records implements store.Calls. It writes nothing, so it works on a full disk.
func (db *DB) Records(ctx context.Context, span store.Span) ([]store.Record, error) {
	if err := port.CheckSpan(span); err != nil {
		return nil, fmt.Errorf("reading records: %w", err)
	}
	span.Before = cmp.Or(span.Before, port.PrefixEnd(""))
	// These are taken first: whatever a fold has taken away is in the table by then.
	now, unfolded := db.now(), db.recent.records(span)
	limit := span.Limit
	for _, record := range unfolded {
		if port.Expired(record.Expires, now) {
			span.Limit = max(span.Limit, span.Limit+1) // It may hide a row.
		}
	}
	stored, err := db.storedRecords(ctx, span, now)
	if err != nil {
		return nil, fmt.Errorf("reading records: %w", err)
	}
	if len(unfolded) == 0 {
		return stored, nil
	}
	records := merge(stored, unfolded, now)
	if span.Reverse {
		slices.Reverse(records)
	}
	return records[:min(len(records), limit)], nil
}

func (db *DB) storedRecords(ctx context.Context, span store.Span, now time.Time) ([]store.Record, error) {
	scan := func(rows *sql.Rows) (store.Record, error) {
		record := store.Record{Tenant: span.Tenant}
		var expires int64
		err := rows.Scan(&record.ID, &expires, &record.Body)
		record.Expires = port.Time(expires)
		return record, err
	}
	return collect(ctx, db, scan, fmt.Sprintf(selectRecords, direction(span.Reverse)),
		span.Tenant, span.After, span.Before, now.Unix(), span.Limit)
}

// records returns the records in span that are not folded yet, by their ids.
func (r *recent) records(span store.Span) map[string]store.Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	found := map[string]store.Record{}
	for _, b := range []*batch{r.folding, r.open} {
		if b == nil {
			continue
		}
		for _, record := range b.records {
			if record.Tenant == span.Tenant && span.After < record.ID && record.ID < span.Before {
				record.Body, record.Expires = slices.Clip(record.Body), port.Time(port.Seconds(record.Expires))
				found[record.ID] = record
			}
		}
	}
	return found
}

// merge returns the unexpired records in order, an unfolded one in place of its row.
func merge(stored []store.Record, unfolded map[string]store.Record, now time.Time) []store.Record {
	records := slices.DeleteFunc(stored, func(r store.Record) bool { return unfolded[r.ID].ID != "" })
	records = slices.AppendSeq(records, maps.Values(unfolded))
	records = slices.DeleteFunc(records, func(r store.Record) bool { return port.Expired(r.Expires, now) })
	slices.SortFunc(records, func(a, b store.Record) int { return cmp.Compare(a.ID, b.ID) })
	return records
}
