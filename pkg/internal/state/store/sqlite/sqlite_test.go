package sqlite

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

func ok(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func openAt(tb testing.TB, path string) *DB {
	tb.Helper()
	db, err := Open(path, time.Now)
	ok(tb, err)
	tb.Cleanup(func() { ok(tb, db.Close()) })
	return db
}

// tempPath holds characters that mean something in a URI.
func tempPath(tb testing.TB) string { return filepath.Join(tb.TempDir(), "a %41#é.db") }

func newRecord() store.Record {
	return store.Record{Tenant: "t", ID: ulid.Make().String(), Body: make([]byte, 400)}
}

func one(name string) []store.Charge {
	return []store.Charge{{Counter: store.Counter{Tenant: "t", Name: name}, Amount: 1, Max: 1e18}}
}

func used(tb testing.TB, db *DB, name string) int {
	tb.Helper()
	counts, err := db.Used(tb.Context(), []store.Counter{one(name)[0].Counter})
	ok(tb, err)
	return int(counts[0])
}

func records(tb testing.TB, db *DB) []store.Record {
	tb.Helper()
	all, err := db.Records(tb.Context(), store.Span{Tenant: "t", Limit: 1e6})
	ok(tb, err)
	return all
}

func pragma(tb testing.TB, db *DB, setting string) {
	tb.Helper()
	db.writer.mu.Lock()
	defer db.writer.mu.Unlock()
	_, err := db.writer.conn.ExecContext(tb.Context(), "PRAGMA "+setting)
	ok(tb, err)
}

// admitUntilKilled prints the id of each call that was acknowledged.
func admitUntilKilled(t *testing.T, path string) {
	db := openAt(t, path)
	var running sync.WaitGroup
	for range 8 {
		running.Go(func() {
			for range 100_000 {
				record := newRecord()
				if _, err := db.Admit(t.Context(), record, one("a")); err == nil {
					fmt.Println(record.ID)
				}
			}
		})
	}
	running.Wait()
}

func TestAcknowledgedAdmissionsSurviveAKill(t *testing.T) {
	const variable = "TOLLGATE_TEST_KILLED_DATABASE"
	if path := os.Getenv(variable); path != "" {
		admitUntilKilled(t, path)
		return
	}
	if testing.Short() {
		t.Skip("it starts a process")
	}
	t.Parallel()
	path := tempPath(t)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+path)
	out, err := child.StdoutPipe()
	ok(t, err)
	ok(t, child.Start())
	// The kill comes after some folds, and perhaps during one.
	const calls = 4000
	acknowledged := map[string]bool{}
	for lines := bufio.NewScanner(out); lines.Scan(); {
		acknowledged[lines.Text()] = true
		if len(acknowledged) == calls {
			ok(t, child.Process.Kill())
		}
	}
	if child.Wait() == nil || len(acknowledged) < calls {
		t.Fatalf("the child ended by itself: %v", acknowledged)
	}

	db := openAt(t, path)
	stored := records(t, db)
	for _, record := range stored {
		delete(acknowledged, record.ID)
	}
	if count := used(t, db, "a"); len(acknowledged) > 0 || count != len(stored) {
		t.Errorf("%d records and a count of %d; lost: %v", len(stored), count, acknowledged)
	}
}

func TestCloseDrainsAndThenRefuses(t *testing.T) {
	t.Parallel()
	path := tempPath(t)
	db := openAt(t, path)
	ok(t, db.Settle(t.Context(), newRecord(), nil))
	ok(t, db.Close())

	_, admitErr := db.Admit(t.Context(), newRecord(), nil)
	_, getErr := db.Get(t.Context(), store.Key{Partition: "p", Sort: "a"})
	if admitErr == nil || getErr == nil || db.Settle(t.Context(), newRecord(), nil) == nil {
		t.Error("a closed database still answers")
	}
	if n := len(records(t, openAt(t, path))); n != 1 {
		t.Errorf("%d records after reopening, want 1", n)
	}
}

func TestFullDatabaseStopsAdmissionsAndLosesNone(t *testing.T) {
	t.Parallel()
	db := openAt(t, tempPath(t))
	doc := store.Doc{Key: store.Key{Partition: "p", Sort: "a"}, Body: make([]byte, 100_000)}
	pragma(t, db, "max_page_count = 12")
	var admitted int
	for ; ; admitted++ {
		record := newRecord()
		record.Body = doc.Body
		if answer, err := db.Admit(t.Context(), record, one("a")); err != nil && !answer.Admitted {
			break
		}
		if admitted*len(doc.Body) > 3*maxBacklog {
			t.Fatal("the backlog has no bound")
		}
	}
	if _, err := db.Put(t.Context(), doc); err == nil || errors.Is(err, store.ErrConflict) {
		t.Errorf("Put on a full disk: %v", err)
	}
	if stored := len(records(t, db)); stored != admitted {
		t.Errorf("%d records are read on a full disk, after %d admissions", stored, admitted)
	}

	pragma(t, db, "max_page_count = 1000000")
	ok(t, db.fold())
	_, err := db.Admit(t.Context(), newRecord(), one("a"))
	ok(t, err)
	_, err = db.Put(t.Context(), doc)
	ok(t, err)
	if count, stored := used(t, db, "a"), len(records(t, db)); count != admitted+1 || stored != count {
		t.Errorf("a count of %d and %d records, after %d admissions", count, stored, admitted+1)
	}
}

func TestFilesThatAreNotOursAreRefusedUntouched(t *testing.T) {
	t.Parallel()
	for setting, newer := range map[string]bool{"user_version = 2": true, "application_id = 7": false, "": false} {
		path := tempPath(t)
		if setting == "" {
			ok(t, os.WriteFile(path, bytes.Repeat([]byte("not a database "), 99), 0o600))
		} else {
			db := openAt(t, path)
			pragma(t, db, setting)
			ok(t, db.Close())
		}
		before, err := os.ReadFile(path)
		ok(t, err)
		if _, err := Open(path, time.Now); err == nil || errors.Is(err, store.ErrNewerFormat) != newer {
			t.Errorf("%q: %v", setting, err)
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
			t.Errorf("%q: the file changed", setting)
		}
	}
}

func TestBackupIsOneMomentOfABusyDatabase(t *testing.T) {
	t.Parallel()
	path := tempPath(t)
	db := openAt(t, path)
	var running sync.WaitGroup
	admit := func() {
		for range 200 {
			if _, err := db.Admit(t.Context(), newRecord(), one("a")); err != nil {
				t.Error(err)
			}
		}
	}
	admit()
	running.Go(admit)
	ok(t, Backup(t.Context(), path, path+".copy"))
	running.Wait()
	if err := Backup(t.Context(), path, path+".copy"); !errors.Is(err, os.ErrExist) {
		t.Errorf("a second backup to one path: %v", err)
	}

	if err := Backup(t.Context(), path+".missing", path+".other"); err == nil {
		t.Error("a missing database was copied")
	}
	if _, err := os.Stat(path + ".other"); err == nil {
		t.Error("a failed backup left its file")
	}

	restored := openAt(t, path+".copy")
	if count, stored := used(t, restored, "a"), len(records(t, restored)); count < 200 || count != stored {
		t.Errorf("the copy has a count of %d and %d records", count, stored)
	}
	entries, err := os.ReadDir(filepath.Dir(path))
	ok(t, err)
	for _, entry := range entries {
		// A segment of the journal may be gone by now.
		if info, err := entry.Info(); err == nil && runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", entry.Name(), info.Mode())
		}
	}
}

func TestSweepDeletesWhatExpiredAndNothingElse(t *testing.T) {
	t.Parallel()
	db := openAt(t, tempPath(t))
	expiries := []time.Time{time.Now().Add(-time.Hour), time.Now().Add(time.Hour), {}}
	const each = sweepBatch + 20
	// The expired rows come last, behind whole batches that are not.
	for i := range 3 * each {
		record, charges := newRecord(), one(strconv.Itoa(i))
		record.Expires, charges[0].Expires = expiries[2-i/each], expiries[2-i/each]
		_, err := db.Admit(t.Context(), record, charges)
		ok(t, err)
	}
	for i, expires := range expiries {
		_, err := db.Put(t.Context(), store.Doc{Key: store.Key{Partition: "p", Sort: strconv.Itoa(i)}, Expires: expires})
		ok(t, err)
	}
	ok(t, db.Sweep(t.Context()))

	for table, want := range map[string]int{"records": 2 * each, "counters": 2 * each, "docs": 2} {
		var left, expired int
		ok(t, db.readers.QueryRowContext(t.Context(), "SELECT count(*), sum(expires = ?) FROM "+table, expiries[0].Unix()).Scan(&left, &expired))
		if left != want || expired != 0 {
			t.Errorf("%s: %d rows left, %d of them expired; want %d", table, left, expired, want)
		}
	}
	swept := strconv.Itoa(3*each - 1)
	_, err := db.Admit(t.Context(), newRecord(), one(swept))
	ok(t, err)
	if count := used(t, db, swept); count != 1 {
		t.Errorf("a swept counter went on at %d", count)
	}
}
