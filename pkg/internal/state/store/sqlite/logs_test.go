package sqlite

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// slidingAt is a charge whose entry leaves at a second of 2030.
func slidingAt(log string, second int, amount int64) store.Charge {
	return store.Charge{Counter: store.Counter{Tenant: "t", Name: "window", Log: log}, Amount: amount, Max: 1e6, Leaves: callTime(second)}
}

// openWithClock returns a database whose clock is at a second of 2030.
func openWithClock(t *testing.T, path string) (*DB, *atomic.Int64) {
	t.Helper()
	second := &atomic.Int64{}
	db, err := Open(path, func() time.Time { return callTime(int(second.Load())) })
	ok(t, err)
	t.Cleanup(func() { ok(t, db.Close()) })
	return db, second
}

func mustAdmit(t *testing.T, db *DB, c store.Charge) {
	t.Helper()
	if answer, err := db.Admit(t.Context(), store.Record{Tenant: "t"}, []store.Charge{c}); !answer.Admitted {
		t.Fatalf("got %+v, %v", answer, err)
	}
}

func mustRefund(t *testing.T, db *DB, c store.Charge) {
	t.Helper()
	ok(t, db.Settle(t.Context(), newRecord(), []store.Refund{{Counter: c.Counter, Amount: c.Amount, Leaves: c.Leaves}}))
}

// wantLog takes each entry as SECOND:AMOUNT.
func wantLog(t *testing.T, db *DB, log string, want ...string) {
	t.Helper()
	logs, err := db.Logs(t.Context(), []store.Counter{slidingAt(log, 0, 0).Counter})
	ok(t, err)
	var got []string
	for _, e := range logs[0] {
		got = append(got, fmt.Sprint(time.UnixMilli(e.Leaves).Second(), ":", e.Amount))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the log holds %v, want %v", got, want)
	}
}

func TestLogIsWholeAfterAKillOrOnceItsCacheIsGone(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "db")
	db, _ := openWithClock(t, path)
	for _, c := range []store.Charge{slidingAt("a", 10, 1), slidingAt("a", 20, 2), slidingAt("a", 30, 3), slidingAt("a1", 10, 9)} {
		mustAdmit(t, db, c)
	}
	ok(t, db.fold())

	// Some changes are in the table, some are being folded, and some are in the open batch.
	db.writer.mu.Lock()
	defer db.writer.mu.Unlock()
	mustRefund(t, db, slidingAt("a", 20, 2))
	mustAdmit(t, db, slidingAt("a", 40, 4))
	db.recent.beginFold()
	mustAdmit(t, db, slidingAt("a", 40, 1))
	mustAdmit(t, db, slidingAt("a", 5, 6))
	db.recent.locked(db.recent.logs.Purge)
	wantLog(t, db, "a", "5:6", "10:1", "30:3", "40:5")

	revived, second := openWithClock(t, snapshotOf(t, path).with(t, func(snapshot) {}))
	second.Store(5)
	wantLog(t, revived, "a", "10:1", "30:3", "40:5")
	wantLog(t, revived, "a1", "10:9")
}

func TestLogsTakeBoundedMemoryAndAreSweptAway(t *testing.T) {
	t.Parallel()
	db, second := openWithClock(t, tempPath(t))
	mustAdmit(t, db, slidingAt("kept", 12, 1))
	mustAdmit(t, db, slidingAt("kept", 50, 1))
	mustRefund(t, db, slidingAt("kept", 50, 1))
	for i := range cachedLogs + 1 {
		mustAdmit(t, db, slidingAt(fmt.Sprint(i), 10, 1))
	}
	if cached := db.recent.logs.Len(); cached > cachedLogs {
		t.Errorf("%d logs are in memory", cached)
	}
	second.Store(11)
	ok(t, db.Sweep(t.Context()))
	var rows int
	ok(t, db.readers.QueryRowContext(t.Context(), `SELECT count(*) FROM counters WHERE name <> 'window'`).Scan(&rows))
	if rows != 1 {
		t.Errorf("%d entries are left, want 1", rows)
	}
	wantLog(t, db, "kept", "12:1")

	_, err := db.Forget(t.Context(), "t", "/", 9)
	ok(t, err)
	wantLog(t, db, "kept")
}

func TestRepairRaisesALogOnceAndNotEachEntry(t *testing.T) {
	t.Parallel()
	path := tempPath(t)
	ok(t, Create(t.Context(), path))
	frame := func(log string, second int) []byte {
		c := admission(0)
		c.counts[0] = logKey{"t", log}.count(store.Entry{Leaves: callTime(second).UnixMilli(), Amount: 3})
		return appendFrame(nil, c)
	}
	frames := slices.Concat(frame("a", 10), frame("a", 20), make([]byte, 2*frameSize), frame("b", 30))
	ok(t, os.WriteFile(segmentPath(path, 1), frames, 0o600))
	r, err := PlanRepair(t.Context(), path, true)
	ok(t, err)
	ok(t, r.Apply(t.Context(), t.TempDir()))
	db, _ := openWithClock(t, path)
	wantLog(t, db, "a", "10:3", "20:9")
	wantLog(t, db, "b", "30:3")
}
