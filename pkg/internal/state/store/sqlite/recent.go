package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/internal/port"
)

const (
	cachedCounters = 8192
	// A batch is folded once it has foldBytes, and takes no more at maxBacklog.
	foldBytes  = 1 << 20
	maxBacklog = 4 << 20

	selectCount = `SELECT used, expires FROM counters WHERE tenant = ? AND name = ?`
)

// recent decides admissions, one at a time, and holds what calls have changed
// until the database does. Its methods need mu to be held.
type recent struct {
	mu      sync.Mutex
	closed  bool
	journal *journal
	// open takes changes, while folding, unless nil, is being written.
	open, folding *batch
	// failure is that of the last fold, or nil.
	failure error
	// The database holds the journal through segment, and no id above newest.
	segment int64
	newest  string
	// known holds present counts, whether or not they are folded.
	known *simplelru.LRU[store.Counter, count]
	// logs does so for sliding counts. A log in it is replaced, and never changed.
	logs *simplelru.LRU[logKey, store.Log]
	now  func() time.Time

	// lookups is a connection of its own, so that no long read holds up calls.
	lookups                            *sql.DB
	findCount, findEntries, findRecord *sql.Stmt
}

// openRecent replays what the survey found.
func openRecent(ctx context.Context, s *survey, reserve *reserve, now func() time.Time) (*recent, error) {
	lookups, err := connect(s.database, readerParams)
	if err != nil {
		return nil, err
	}
	r := &recent{lookups: lookups, open: s.batch(), segment: s.stored.folded, newest: s.newest, now: now}
	r.known, _ = simplelru.NewLRU[store.Counter, count](cachedCounters, nil) // It fails only for a size below 1.
	r.logs, _ = simplelru.NewLRU[logKey, store.Log](cachedLogs, nil)
	var errs [3]error
	r.findCount, errs[0] = lookups.PrepareContext(ctx, selectCount)
	r.findRecord, errs[1] = lookups.PrepareContext(ctx, `SELECT count(*) FROM records WHERE tenant = ? AND id = ?`)
	r.findEntries, errs[2] = lookups.PrepareContext(ctx, selectEntries)
	if err = errors.Join(errs[:]...); err == nil {
		r.journal, err = openJournal(s, reserve)
	}
	if err != nil {
		return nil, errors.Join(err, lookups.Close())
	}
	return r, nil
}

func (r *recent) admit(record store.Record, charges []store.Charge) (store.Admission, error) {
	c := change{record: record, counts: make([]counted, len(charges))}
	for i, charge := range charges {
		if charge.Counter.Log != "" {
			entry, room, err := r.enter(charge)
			if err != nil || !room.IsZero() {
				return store.Admission{Full: i, Room: room}, err
			}
			c.counts = append(c.counts, entry)
		}
		n, err := r.count(charge.Counter)
		if err != nil || n.used > charge.Max-charge.Amount {
			return store.Admission{Full: i}, err
		}
		c.counts[i] = counted{withoutLog(charge.Counter), count{used: n.used + charge.Amount, expires: port.Seconds(charge.Expires)}}
	}
	if err := r.checkNew(record); err != nil {
		return store.Admission{}, err
	}
	if err := r.journal.append(c); err != nil {
		return store.Admission{}, err
	}
	r.apply(c)
	return store.Admission{Admitted: true}, nil
}

func (r *recent) settle(record store.Record, refunds []store.Refund) error {
	c := change{record: record}
	for _, refund := range refunds {
		n, err := r.count(refund.Counter)
		if err != nil {
			return err
		}
		if refund.Amount > 0 && n.used >= refund.Amount {
			c.counts = append(c.counts, counted{withoutLog(refund.Counter), count{used: n.used - refund.Amount, expires: n.expires}})
		}
		if c.counts, err = r.withdraw(c.counts, refund); err != nil {
			return err
		}
	}
	// On a full disk the outcome waits in memory. Were it lost, the record would
	// read as unknown and the refund would not be made: neither lets more through.
	_ = r.journal.append(c)
	r.apply(c)
	return nil
}

func (r *recent) apply(c change) {
	r.open.apply(c)
	for _, n := range c.counts {
		key, e, isEntry := n.entry()
		if !isEntry {
			r.known.Add(n.Counter, n.count)
		} else if log, ok := r.logs.Peek(key); ok {
			r.logs.Add(key, log.With(e))
		}
	}
}

func (r *recent) count(counter store.Counter) (count, error) {
	counter = withoutLog(counter)
	n, ok := r.known.Get(counter)
	if ok {
		return n, nil
	}
	if n, ok = r.open.counts[counter]; !ok && r.folding != nil {
		n, ok = r.folding.counts[counter]
	}
	if !ok {
		err := r.findCount.QueryRowContext(context.Background(), counter.Tenant, counter.Name).Scan(&n.used, &n.expires)
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return count{}, err
		}
	}
	r.known.Add(counter, n)
	return n, nil
}

// checkNew seldom asks the database, since ids rise with time.
func (r *recent) checkNew(record store.Record) error {
	if record.ID == "" {
		return nil
	}
	key := recordKey{record.Tenant, record.ID}
	_, taken := r.open.places[key]
	if !taken && r.folding != nil {
		_, taken = r.folding.places[key]
	}
	if !taken && record.ID <= r.newest {
		if err := r.findRecord.QueryRowContext(context.Background(), record.Tenant, record.ID).Scan(&taken); err != nil {
			return err
		}
	}
	if taken {
		return port.ErrDuplicate
	}
	return nil
}
