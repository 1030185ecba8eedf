package sqlite

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/internal/port"
)

// Each entry of a log is a count of its own, named by entryMark, the log and the moment at
// which it leaves. So the journal carries it, and the sweep deletes it, like any other.
const (
	entryMark    = "~"
	momentDigits = 12
	cachedLogs   = 2048

	selectEntries = `SELECT name, used FROM counters WHERE tenant = ? AND name > ? AND name <= ? AND used > 0`
	lastMoment    = 1<<(4*momentDigits) - 1
)

type logKey struct{ tenant, name string }

func logOf(c store.Counter) logKey { return logKey{c.Tenant, c.Log} }

// withoutLog returns the counter as the table and the journal name it.
func withoutLog(c store.Counter) store.Counter { return store.Counter{Tenant: c.Tenant, Name: c.Name} }

// row names an entry. The names of a log's entries sort by their moments.
func (k logKey) row(leaves int64) store.Counter {
	return store.Counter{Tenant: k.tenant, Name: fmt.Sprintf("%s%s%0*x", entryMark, k.name, momentDigits, leaves)}
}

// count is the stored form of an entry. One of no amount goes at the next sweep.
func (k logKey) count(e store.Entry) counted {
	n := counted{k.row(e.Leaves), count{used: e.Amount, expires: e.Leaves/1000 + 1}}
	if e.Amount == 0 {
		n.expires = 1
	}
	return n
}

// entry reads a count as an entry of a log, if it is one.
func (n counted) entry() (logKey, store.Entry, bool) {
	name, marked := strings.CutPrefix(n.Name, entryMark)
	if !marked || len(name) <= momentDigits {
		return logKey{}, store.Entry{}, false
	}
	end := len(name) - momentDigits
	leaves, err := strconv.ParseInt(name[end:], 16, 64)
	return logKey{n.Tenant, name[:end]}, store.Entry{Leaves: leaves, Amount: n.used}, err == nil
}

// Logs implements store.Calls.
func (db *DB) Logs(_ context.Context, counters []store.Counter) (logs []store.Log, err error) {
	logs = make([]store.Log, len(counters))
	for i, counter := range counters {
		db.recent.locked(func() { logs[i], err = db.recent.log(counter) })
		if err != nil {
			return nil, fmt.Errorf("reading counters: %w", err)
		}
	}
	return logs, nil
}

// enter returns the entry that a sliding charge leaves behind or, if it has no room, when it will.
func (r *recent) enter(c store.Charge) (n counted, room time.Time, err error) {
	if now := r.now(); port.Late(c, now) {
		return counted{}, now, nil
	}
	log, err := r.log(c.Counter)
	leaves := c.Leaves.UnixMilli()
	return logOf(c.Counter).count(store.Entry{Leaves: leaves, Amount: log.Amount(leaves) + c.Amount}), log.FallsTo(c.Max - c.Amount), err
}

// withdraw appends the entry that a refund leaves behind, if it has one that covers it.
func (r *recent) withdraw(counts []counted, refund store.Refund) ([]counted, error) {
	log, err := r.log(refund.Counter)
	leaves := refund.Leaves.UnixMilli()
	if left := log.Amount(leaves) - refund.Amount; refund.Amount > 0 && left >= 0 {
		counts = append(counts, logOf(refund.Counter).count(store.Entry{Leaves: leaves, Amount: left}))
	}
	return counts, err
}

// log returns the entries that have not left. It is empty for a counter that does not slide.
func (r *recent) log(counter store.Counter) (log store.Log, err error) {
	if counter.Log == "" {
		return nil, nil
	}
	key, now := logOf(counter), r.now()
	log, ok := r.logs.Get(key)
	if !ok {
		if log, err = r.storedLog(key, now); err != nil {
			return nil, err
		}
		for _, b := range []*batch{r.folding, r.open} {
			log = b.over(key, log)
		}
	}
	log = log.After(now)
	r.logs.Add(key, log)
	return log, nil
}

func (r *recent) storedLog(key logKey, now time.Time) (log store.Log, err error) {
	rows, err := r.findEntries.QueryContext(context.Background(), key.tenant, key.row(now.UnixMilli()).Name, key.row(lastMoment).Name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		n := counted{Counter: store.Counter{Tenant: key.tenant}}
		if err := rows.Scan(&n.Name, &n.used); err != nil {
			return nil, err
		}
		// The range may take in a log whose name starts with this one's.
		if of, e, ok := n.entry(); ok && of == key {
			log = log.With(e)
		}
	}
	return log, rows.Err()
}

// over returns a log as the batch, unless nil, leaves it.
func (b *batch) over(key logKey, log store.Log) store.Log {
	if b != nil {
		for _, e := range b.entries[key] {
			log = log.With(e)
		}
	}
	return log
}
