package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"sync"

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

	// lookups is a connection of its own, so that no long read holds up calls.
	lookups               *sql.DB
	findCount, findRecord *sql.Stmt
}

// openRecent replays what the survey found.
func openRecent(ctx context.Context, s *survey, reserve *reserve) (*recent, error) {
	lookups, err := connect(s.database, readerParams)
	if err != nil {
		return nil, err
	}
	r := &recent{lookups: lookups, open: s.batch(), segment: s.stored.folded, newest: s.newest}
	r.known, _ = simplelru.NewLRU[store.Counter, count](cachedCounters, nil) // It fails only for a size below 1.
	var errs [2]error
	r.findCount, errs[0] = lookups.PrepareContext(ctx, selectCount)
	r.findRecord, errs[1] = lookups.PrepareContext(ctx, `SELECT count(*) FROM records WHERE tenant = ? AND id = ?`)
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
		n, err := r.count(charge.Counter)
		if err != nil || n.used > charge.Max-charge.Amount {
			return store.Admission{Full: i}, err
		}
		c.counts[i] = counted{charge.Counter, count{used: n.used + charge.Amount, expires: port.Seconds(charge.Expires)}}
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
			c.counts = append(c.counts, counted{refund.Counter, count{used: n.used - refund.Amount, expires: n.expires}})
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
		r.known.Add(n.Counter, n.count)
	}
}

func (r *recent) count(counter store.Counter) (count, error) {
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
