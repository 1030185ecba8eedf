package sqlite

import (
	"fmt"
	"testing"
	"time"

	driver "modernc.org/sqlite"
)

// pagesRead returns how many pages the writer has asked for since it was last called.
func pagesRead(t *testing.T, db *DB) (pages int) {
	t.Helper()
	db.writer.mu.Lock()
	defer db.writer.mu.Unlock()
	ok(t, db.writer.conn.Raw(func(conn any) error {
		for _, op := range []driver.DBStatusOp{driver.DBStatusCacheHit, driver.DBStatusCacheMiss} {
			n, _, err := conn.(driver.DBStatus).Status(op, true)
			if err != nil {
				return err
			}
			pages += n
		}
		return nil
	}))
	return pages
}

func insertRows(t *testing.T, db *DB, prefix string, rows int, expires time.Time) {
	t.Helper()
	db.writer.mu.Lock()
	defer db.writer.mu.Unlock()
	for _, insert := range []string{"counters SELECT 't', name, 1, ?3", "records SELECT 't', name, ?3, NULL", "docs SELECT 't', name, 1, ?3, NULL"} {
		_, err := db.writer.exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?2),
			names(name) AS (SELECT ?1 || i FROM n) INSERT INTO `+insert+` FROM names`, prefix, rows, expires.Unix())
		ok(t, err)
	}
}

func TestSweepCostsWhatHasExpired(t *testing.T) {
	t.Parallel()
	cost := func(stored int) (idle, busy int) {
		// The database starts without the indexes, as the released version made it.
		path := tempPath(t)
		db := openAt(t, path)
		_, err := db.writer.conn.ExecContext(t.Context(), `DROP INDEX counters_by_expiry; DROP INDEX records_by_expiry; DROP TABLE written`)
		ok(t, err)
		insertRows(t, db, "kept", stored, time.Now().Add(time.Hour))
		ok(t, db.Close())
		db = openAt(t, path)
		ok(t, db.Sweep(t.Context())) // This compiles the statements.
		pagesRead(t, db)
		ok(t, db.Sweep(t.Context()))
		idle = pagesRead(t, db)
		insertRows(t, db, "old", 100, time.Now().Add(-time.Hour))
		pagesRead(t, db)
		ok(t, db.Sweep(t.Context()))
		return idle, pagesRead(t, db)
	}
	smallIdle, smallBusy := cost(1000)
	idle, busy := cost(20_000)
	report := fmt.Sprintf("at 20 times the rows, an idle sweep reads %d pages against %d, and one of 300 rows %d against %d", idle, smallIdle, busy, smallBusy)
	if t.Log(report); idle == 0 || idle > 2*smallIdle || busy > 2*smallBusy {
		t.Fail()
	}
}
