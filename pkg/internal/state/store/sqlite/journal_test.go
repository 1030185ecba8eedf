package sqlite

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/internal/port"
)

func admission(used int64) change {
	record := newRecord()
	record.Expires = time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
	return change{record: record, counts: []counted{{one("a")[0].Counter, count{used: used, expires: 7}}}}
}

func TestFrameIsWholeOrRefused(t *testing.T) {
	want := admission(1e18)
	frame := appendFrame(nil, want)
	got, rest, whole := readFrame(append(frame, "next"...))
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(change{}), cmpopts.EquateComparable(counted{})); diff != "" || !whole || string(rest) != "next" {
		t.Errorf("read %t, %q, %s", whole, rest, diff)
	}
	for i := range frame {
		_, _, torn := readFrame(frame[:i])
		frame[i] ^= 0x10
		_, _, damaged := readFrame(frame)
		frame[i] ^= 0x10
		if torn || damaged {
			t.Fatalf("byte %d: torn accepted %t, damaged accepted %t", i, torn, damaged)
		}
	}
	// After a power loss a file can end in zeros, whose checksum is zero too.
	if _, _, whole := readFrame(make([]byte, 64)); whole {
		t.Error("zeros were read as a change")
	}
}

func TestReplayTakesOnlyWhatWasNotFolded(t *testing.T) {
	t.Parallel()
	path := tempPath(t)
	db := openAt(t, path)
	for range 5 {
		_, err := db.Admit(t.Context(), newRecord(), one("a"))
		ok(t, err)
	}
	ok(t, db.Close())
	folded := db.recent.segment
	torn := appendFrame(nil, admission(99))
	for segment, frames := range map[int64][]byte{
		folded:     appendFrame(nil, admission(1)),
		folded + 1: appendFrame(nil, admission(6)),
		folded + 2: append(appendFrame(nil, admission(7)), torn[:len(torn)-1]...),
	} {
		ok(t, os.WriteFile(db.recent.journal.path(segment), frames, 0o600))
	}

	db = openAt(t, path)
	if count, stored := used(t, db, "a"), len(records(t, db)); count != 7 || stored != 7 {
		t.Errorf("a count of %d and %d records, want 7", count, stored)
	}
	ok(t, db.Close())
	if left, err := os.ReadDir(filepath.Dir(path)); err != nil || len(left) != 1 {
		t.Errorf("beside a closed database: %v, %v", left, err)
	}
}

func TestJournalThatCannotBeWrittenAdmitsNothing(t *testing.T) {
	t.Parallel()
	db := openAt(t, tempPath(t))
	db.writer.mu.Lock() // No fold may move on to another segment meanwhile.
	obstacle := db.recent.journal.path(1)
	ok(t, os.Mkdir(obstacle, 0o700))
	answer, err := db.Admit(t.Context(), newRecord(), one("a"))
	settleErr := db.Settle(t.Context(), newRecord(), nil)
	db.writer.mu.Unlock()
	if err == nil || answer.Admitted || settleErr != nil {
		t.Errorf("admitted: %+v, %v; settled: %v", answer, err, settleErr)
	}
	ok(t, os.RemoveAll(obstacle))
	_, err = db.Admit(t.Context(), newRecord(), one("a"))
	ok(t, err)
	if count, stored := used(t, db, "a"), len(records(t, db)); count != 1 || stored != 2 {
		t.Errorf("a count of %d and %d records, want 1 and 2", count, stored)
	}
}

func TestCountsAndIDsAreFoundAtEveryStage(t *testing.T) {
	t.Parallel()
	db := openAt(t, tempPath(t))
	record := newRecord()
	check := func(stage string) {
		t.Helper()
		db.recent.locked(db.recent.known.Purge)
		if _, err := db.Admit(t.Context(), record, one("a")); !errors.Is(err, port.ErrDuplicate) || used(t, db, "a") != 1 {
			t.Errorf("%s: %v, with a count of %d", stage, err, used(t, db, "a"))
		}
	}
	db.writer.mu.Lock()
	_, err := db.Admit(t.Context(), record, one("a"))
	check("open")
	db.recent.beginFold()
	check("being folded")
	db.writer.mu.Unlock()
	ok(t, errors.Join(err, db.fold()))
	check("folded")
}

func TestMemoryForCountersIsBounded(t *testing.T) {
	t.Parallel()
	db := openAt(t, tempPath(t))
	for i := range cachedCounters + 100 {
		_, err := db.Admit(t.Context(), store.Record{}, one(strconv.Itoa(i)))
		ok(t, err)
	}
	if count := used(t, db, "0"); count != 1 || db.recent.known.Len() != cachedCounters {
		t.Errorf("the oldest counter is at %d, with %d cached", count, db.recent.known.Len())
	}
}
