package sqlite

import (
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/internal/port"
)

const (
	// rowSize is what a record or count is taken to need beyond a body.
	rowSize = 256
	// rowsAtOnce is how many records share the cost of running a statement.
	rowsAtOnce = 16

	upsertCounter = `INSERT INTO counters (tenant, name, used, expires) VALUES (?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET used = excluded.used, expires = excluded.expires`
	updateFolded = `UPDATE folded SET segment = ?, newest = max(newest, ?)`
)

type recordKey struct{ tenant, id string }

// batch is the net effect of some changes. A call that is admitted and settled
// within one costs the database a single row, and a counter one update.
type batch struct {
	records []store.Record
	places  map[recordKey]int
	counts  map[store.Counter]count
	// entries has, for each log, the changes among those counts, in order.
	entries map[logKey][]store.Entry
	newest  string
	bytes   int
	// segment is the last one that holds its changes, set when it is complete.
	segment int64
}

func newBatch(records int) *batch {
	return &batch{
		records: make([]store.Record, 0, records), places: make(map[recordKey]int, records),
		counts: map[store.Counter]count{}, entries: map[logKey][]store.Entry{},
	}
}

func (b *batch) apply(c change) {
	for _, n := range c.counts {
		b.counts[n.Counter] = n.count
		if key, e, ok := n.entry(); ok {
			b.entries[key] = append(b.entries[key], e)
		}
	}
	// This counts what the journal holds too, and so bounds both.
	b.bytes += len(c.record.Body) + rowSize*(1+len(c.counts))
	if c.record.ID == "" {
		return
	}
	key := recordKey{c.record.Tenant, c.record.ID}
	if place, ok := b.places[key]; ok {
		b.records[place] = c.record
		return
	}
	b.places[key], b.records = len(b.records), append(b.records, c.record)
	b.newest = max(b.newest, c.record.ID)
}

// write stores the batch, and how far the journal is folded, in one transaction.
func (b *batch) write(w *writer) error {
	return w.transact(func() error {
		if err := b.writeRecords(w); err != nil {
			return err
		}
		for counter, n := range b.counts {
			if _, err := w.exec(upsertCounter, counter.Tenant, counter.Name, n.used, n.expires); err != nil {
				return err
			}
		}
		_, err := w.exec(updateFolded, b.segment, b.newest)
		return err
	})
}

func (b *batch) writeRecords(w *writer) error {
	var query string
	var args []any
	for records := range slices.Chunk(b.records, rowsAtOnce) {
		if len(args) != 4*len(records) {
			query = upsertRecords(len(records))
		}
		args = args[:0]
		for _, r := range records {
			args = append(args, r.Tenant, r.ID, port.Seconds(r.Expires), r.Body)
		}
		if _, err := w.exec(query, args...); err != nil {
			return err
		}
	}
	return nil
}

// upsertRecords has OR FAIL, which spares SQLite a journal for the statement:
// after an error the whole transaction is rolled back anyway.
func upsertRecords(rows int) string {
	return `INSERT OR FAIL INTO records (tenant, id, expires, body) VALUES (?, ?, ?, ?)` + strings.Repeat(`, (?, ?, ?, ?)`, rows-1) +
		` ON CONFLICT DO UPDATE SET expires = excluded.expires, body = excluded.body`
}
