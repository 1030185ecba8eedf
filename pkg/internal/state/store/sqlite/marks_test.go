package sqlite

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

func markName() store.Counter { return store.Counter{Tenant: "t", Name: "a"} }

func raising() []store.MarkChange { return []store.MarkChange{{Name: markName(), Raise: true}} }

func setting(mark store.Mark) []store.MarkChange {
	return []store.MarkChange{{Name: markName(), Set: map[string]store.Mark{"x": mark}}}
}

func hasMark(t *testing.T, db *DB, generation int64, mark store.Mark) {
	t.Helper()
	answers, err := db.ReadMarks(t.Context(), []store.MarkQuery{{Name: markName(), Values: []string{"x"}}})
	ok(t, err)
	if diff := cmp.Diff(store.MarkAnswer{Generation: generation, Marks: []store.Mark{mark}}, answers[0]); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// crashAfter returns the files as a kill leaves them, with each change a frame of the journal.
func crashAfter(t *testing.T, frames ...[]store.MarkChange) snapshot {
	t.Helper()
	path := filepath.Join(t.TempDir(), "db")
	db := openAt(t, path)
	db.writer.mu.Lock()
	defer db.writer.mu.Unlock()
	for _, changes := range frames {
		_, err := db.ChangeMarks(t.Context(), changes)
		ok(t, err)
	}
	return snapshotOf(t, path)
}

func TestMarkSurvivesAKill(t *testing.T) {
	t.Parallel()
	mark := store.Mark{Generation: 1, Until: callTime(0), Spelling: -7}
	hasMark(t, openAt(t, crashAfter(t, raising(), setting(mark)).with(t, func(snapshot) {})), 1, mark)
}

func TestJournalThatCannotBeWrittenChangesNoMark(t *testing.T) {
	t.Parallel()
	db := openAt(t, tempPath(t))
	db.writer.mu.Lock() // No fold may move on to another segment meanwhile.
	ok(t, os.Mkdir(db.recent.journal.path(1), 0o700))
	_, setErr := db.ChangeMarks(t.Context(), setting(store.Mark{Until: callTime(0)}))
	_, raiseErr := db.ChangeMarks(t.Context(), raising())
	db.writer.mu.Unlock()
	if setErr == nil || raiseErr == nil {
		t.Errorf("set: %v; raised: %v", setErr, raiseErr)
	}
	hasMark(t, db, 0, store.Mark{})
}

func TestSweepTakesAMarkADayAfterItsEndAndLeavesItsGeneration(t *testing.T) {
	t.Parallel()
	for age, swept := range map[time.Duration]bool{23 * time.Hour: false, 25 * time.Hour: true} {
		db := openAt(t, tempPath(t))
		mark := store.Mark{Generation: 1, Until: time.Now().Add(-age).Truncate(time.Millisecond), Spelling: 7}
		for _, changes := range [][]store.MarkChange{raising(), setting(mark)} {
			_, err := db.ChangeMarks(t.Context(), changes)
			ok(t, err)
		}
		ok(t, db.Sweep(t.Context()))
		if swept {
			mark = store.Mark{}
		}
		hasMark(t, db, 1, mark)
	}
}

// A count is raised to be safe. A later end would permit for longer, and a later generation clear the mark.
func TestRepairKeepsAMarkAsItWasSaved(t *testing.T) {
	t.Parallel()
	mark := store.Mark{Generation: 1, Until: callTime(0), Spelling: 7}
	other := []store.MarkChange{{Name: store.Counter{Tenant: "t", Name: "b"}, Raise: true}}
	crashed := crashAfter(t, raising(), setting(mark), other, other)
	size := len(appendFrame(nil, change{counts: []counted{{Counter: generationRow(markName())}}}))
	for _, lose := range []func(snapshot){
		func(s snapshot) { clear(s[firstFile][:size]) },
		func(s snapshot) { clear(s[firstFile][len(s[firstFile])-2*size:][:size]) },
	} {
		r, db := repair(t, crashed.with(t, lose), true)
		if len(r.Damage) == 0 || r.Saved != 3 || r.Raised != 0 {
			t.Errorf("the repair was %+v", r)
		}
		hasMark(t, db, 1, mark)
	}
}
