package sqlite

import (
	"context"
	"database/sql"
	"errors"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/tollgate-mcp/tollgate/pkg/internal/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/store/internal/port"
)

const (
	cachedCounters = 8192
	selectCounter  = `SELECT used, expires FROM counters WHERE tenant = ? AND name = ?`
	upsertCounter  = `INSERT INTO counters (tenant, name, used, expires) VALUES (?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET used = excluded.used, expires = excluded.expires`
)

type count struct{ used, expires int64 }

// counts is the writer's view of the counters. A batch does its sums in memory
// and writes each counter once, however many calls charged it.
type counts struct {
	writer  *writer
	known   *simplelru.LRU[store.Counter, count]
	changed map[store.Counter]count // by the open transaction
}

func newCounts(w *writer) *counts {
	known, _ := simplelru.NewLRU[store.Counter, count](cachedCounters, nil) // Fails only for a size below 1.
	return &counts{writer: w, known: known, changed: map[store.Counter]count{}}
}

func (c *counts) get(counter store.Counter) (count, error) {
	if n, ok := c.changed[counter]; ok {
		return n, nil
	}
	if n, ok := c.known.Get(counter); ok {
		return n, nil
	}
	stmt, err := c.writer.prepared(selectCounter)
	if err != nil {
		return count{}, err
	}
	var n count
	err = stmt.QueryRowContext(context.Background(), counter.Tenant, counter.Name).Scan(&n.used, &n.expires)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return count{}, err
	}
	c.known.Add(counter, n)
	return n, nil
}

// room says whether every charge fits, and changes nothing.
func (c *counts) room(charges []store.Charge) (store.Admission, error) {
	for i, charge := range charges {
		n, err := c.get(charge.Counter)
		if err != nil {
			return store.Admission{}, err
		}
		if n.used > charge.Max-charge.Amount {
			return store.Admission{Full: i}, nil
		}
	}
	return store.Admission{Admitted: true}, nil
}

func (c *counts) charge(charges []store.Charge) error {
	for _, charge := range charges {
		n, err := c.get(charge.Counter)
		if err != nil {
			return err
		}
		c.changed[charge.Counter] = count{used: n.used + charge.Amount, expires: port.Seconds(charge.Expires)}
	}
	return nil
}

func (c *counts) refund(refunds []store.Refund) error {
	for _, refund := range refunds {
		n, err := c.get(refund.Counter)
		if err != nil {
			return err
		}
		if refund.Amount > 0 && n.used >= refund.Amount {
			n.used -= refund.Amount
			c.changed[refund.Counter] = n
		}
	}
	return nil
}

// write stores the changed counters in the open transaction.
func (c *counts) write() error {
	defer clear(c.changed)
	for counter, n := range c.changed {
		if _, err := c.writer.exec(upsertCounter, counter.Tenant, counter.Name, n.used, n.expires); err != nil {
			return err
		}
		c.known.Add(counter, n)
	}
	return nil
}

// forget makes the file the only authority again.
func (c *counts) forget() {
	clear(c.changed)
	c.known.Purge()
}
