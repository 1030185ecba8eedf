package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/internal/port"
)

const (
	selectOwned   = `SELECT name FROM counters WHERE tenant = ? AND name >= ? AND name < ? LIMIT ?`
	deleteCounter = `DELETE FROM counters WHERE tenant = ? AND name = ?`
)

// withOwners adds, for each charge that has an owner, a count of nothing under the
// owner's path and the counter's name. So the journal carries it with the charge.
func withOwners(charges []store.Charge) []store.Charge {
	all := slices.Clip(charges)
	for _, c := range charges {
		if c.Owner != "" {
			all = append(all, store.Charge{Counter: store.Counter{Tenant: c.Counter.Tenant, Name: c.Owner + c.Counter.Name}})
		}
	}
	return all
}

// Forget implements store.Calls. For a whole tenant it also finds the counters that
// were charged without an owner.
func (db *DB) Forget(ctx context.Context, tenant, owner string, limit int) (more bool, err error) {
	if err := errors.Join(port.CheckForget(tenant, owner, limit), db.fold()); err != nil {
		return false, fmt.Errorf("deleting counters: %w", err)
	}
	if owner == "/" {
		owner = ""
	}
	scan := func(rows *sql.Rows) (name string, err error) {
		err = rows.Scan(&name)
		return name, err
	}
	names, err := collect(ctx, db, scan, selectOwned, tenant, owner, port.PrefixEnd(owner), limit)
	if err == nil && len(names) > 0 {
		err = db.deleteOwned(tenant, names)
	}
	if err != nil {
		return false, fmt.Errorf("deleting counters: %w", err)
	}
	return len(names) == limit, nil
}

// deleteOwned deletes the rows with these names, and the counter that each name ends in.
func (db *DB) deleteOwned(tenant string, names []string) error {
	for _, name := range names {
		names = append(names, name[strings.LastIndexByte(name, '/')+1:])
	}
	db.writer.mu.Lock()
	defer db.writer.mu.Unlock()
	defer db.recent.locked(func() {
		for _, name := range names {
			row := counted{Counter: store.Counter{Tenant: tenant, Name: name}}
			db.recent.known.Remove(row.Counter)
			if key, _, ok := row.entry(); ok {
				db.recent.logs.Remove(key)
			}
		}
	})
	return db.writer.transact(func() error {
		for _, name := range names {
			if _, err := db.writer.exec(deleteCounter, tenant, name); err != nil {
				return err
			}
		}
		return nil
	})
}
