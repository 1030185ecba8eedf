package sqlite

import (
	"bytes"
	"encoding/binary"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/oklog/ulid/v2"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// A crash has two segments of ten admissions, one a second, of 5 each to counter "a".
const (
	crashCalls = 20
	crashStep  = 5
	frameSize  = 501
	firstFile  = "db-calls-1"
	lastFile   = "db-calls-2"
)

func callTime(call int) time.Time { return time.Date(2030, 1, 1, 0, 0, call, 0, time.UTC) }

// snapshot is the files of a database, by name.
type snapshot map[string][]byte

func snapshotOf(t *testing.T, path string) snapshot {
	t.Helper()
	entries, err := os.ReadDir(filepath.Dir(path))
	ok(t, err)
	s := snapshot{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(filepath.Dir(path), entry.Name()))
		ok(t, err)
		// Reading a database makes these, which hold no data.
		if entry.Name() != "db-shm" && (entry.Name() != "db-wal" || len(content) > 0) {
			s[entry.Name()] = content
		}
	}
	return s
}

// with writes the files to a new folder after a change, and returns the database's path.
func (s snapshot) with(t *testing.T, change func(snapshot)) string {
	t.Helper()
	dir, changed := t.TempDir(), snapshot{}
	for name, content := range s {
		changed[name] = slices.Clone(content)
	}
	change(changed)
	for name, content := range changed {
		ok(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return filepath.Join(dir, "db")
}

// crash returns the files as a kill during a fold leaves them, and the writes of
// two documents in SQLite's log.
func crash(t *testing.T) snapshot {
	t.Helper()
	path := filepath.Join(t.TempDir(), "db")
	db := openAt(t, path)
	for _, name := range []string{"a", "b"} {
		_, err := db.Put(t.Context(), store.Doc{Key: store.Key{Partition: "p", Sort: name}})
		ok(t, err)
	}
	db.writer.mu.Lock()
	defer db.writer.mu.Unlock()
	for call := range crashCalls {
		if call == crashCalls/2 {
			db.recent.beginFold()
		}
		record, charges := newRecord(), one("a")
		record.ID, charges[0].Amount = ulid.MustNew(ulid.Timestamp(callTime(call)), nil).String(), crashStep
		record.Body = bytes.Repeat([]byte("x"), len(record.Body))
		_, err := db.Admit(t.Context(), record, charges)
		ok(t, err)
	}
	return snapshotOf(t, path)
}

// refused fails unless opening and copying the database name the file and change nothing.
func refused(t *testing.T, path, file string) (repairable bool) {
	t.Helper()
	before := snapshotOf(t, path)
	var damaged *DamageError
	_, err := OpenExisting(t.Context(), path, Options{Now: time.Now})
	for _, err := range []error{err, Backup(t.Context(), path, filepath.Join(t.TempDir(), "copy"))} {
		if !errors.As(err, &damaged) || filepath.Base(damaged.Damage[0].File) != file {
			t.Fatalf("want damage in %s, got %v", file, err)
		}
	}
	if !cmp.Equal(before, snapshotOf(t, path), cmp.Comparer(bytes.Equal)) {
		t.Error("a refusal changed the files")
	}
	return damaged.Repairable
}

func repair(t *testing.T, path string, raise bool) (*Repair, *DB) {
	t.Helper()
	before, aside := snapshotOf(t, path), t.TempDir()
	r, err := PlanRepair(t.Context(), path, raise)
	ok(t, err)
	ok(t, r.Apply(t.Context(), aside))
	kept := snapshotOf(t, filepath.Join(aside, "db"))
	for name, content := range before {
		if strings.Contains(name, "-calls-") && !bytes.Equal(content, kept[name]) {
			t.Errorf("%s was not kept", name)
		}
	}
	return r, openAt(t, path)
}

func TestDamagedJournalIsRefusedAndRepaired(t *testing.T) {
	t.Parallel()
	crashed := crash(t)
	zero := func(file string, from, to int) func(snapshot) { return func(s snapshot) { clear(s[file][from:to]) } }
	cut := func(file string, size int) func(snapshot) { return func(s snapshot) { s[file] = s[file][:size] } }
	remove := func(file string) func(snapshot) { return func(s snapshot) { delete(s, file) } }
	for name, c := range map[string]struct {
		change func(snapshot)
		file   string
		// lost calls are gone, starting with call first.
		first, lost int
	}{
		"a bit in the middle":        {func(s snapshot) { s[firstFile][5*frameSize+200] ^= 1 }, firstFile, 0, 0},
		"a bit of the last frame":    {func(s snapshot) { s[lastFile][10*frameSize-1] ^= 128 }, lastFile, 0, 0},
		"the last length":            {func(s snapshot) { s[lastFile][9*frameSize+1] = 0xff }, lastFile, 0, 0},
		"two bits of the last frame": {func(s snapshot) { s[lastFile][9*frameSize+200] ^= 3 }, lastFile, 19, 1},
		"the last header":            {func(s snapshot) { copy(s[lastFile][9*frameSize:], "\xff\xff\x00\x00abcd") }, lastFile, 19, 1},
		"zeros in the middle":        {zero(lastFile, 2*frameSize+9, 4*frameSize+90), lastFile, 12, 3},
		"zeros at the end":           {zero(lastFile, 6*frameSize, 10*frameSize), lastFile, 16, 4},
		"first file cut in a frame":  {cut(firstFile, 10*frameSize-5), firstFile, 9, 1},
		"first file cut at a frame":  {cut(firstFile, 7*frameSize), firstFile, 7, 3},
		"last file cut at a frame":   {cut(lastFile, 8*frameSize), lastFile, 18, 2},
		"last file emptied":          {cut(lastFile, 0), lastFile, 10, 10},
		"first file removed":         {remove(firstFile), firstFile, 0, 10},
		"last file removed":          {remove(lastFile), lastFile, 10, 10},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := crashed.with(t, c.change)
			if !refused(t, path, c.file) {
				t.Error("no repair is offered")
			}
			r, db := repair(t, path, true)
			want := Damage{File: r.Damage[0].File, Problem: r.Damage[0].Problem, Mended: c.lost == 0, CallsLost: c.lost > 0}
			want.Bytes, want.Changes = int64(c.lost*frameSize), int64(c.lost)
			if c.first > 0 {
				want.After = callTime(c.first - 1)
			}
			if c.lost > 0 && c.first+c.lost < crashCalls {
				want.Before = callTime(c.first + c.lost)
			}
			if diff := cmp.Diff([]Damage{want}, r.Damage); diff != "" {
				t.Error(diff)
			}
			if count, stored := used(t, db, "a"), len(records(t, db)); count != crashCalls*crashStep || stored != crashCalls-c.lost || r.Saved != stored {
				t.Errorf("a count of %d, %d records and %d changes saved", count, stored, r.Saved)
			}
		})
	}
}

func TestRepairCanLeaveCountsAsLastSeen(t *testing.T) {
	t.Parallel()
	r, db := repair(t, crash(t).with(t, func(s snapshot) { delete(s, lastFile) }), false)
	if count := used(t, db, "a"); count != crashCalls/2*crashStep || r.Raised != 0 {
		t.Errorf("a count of %d, and %d raised", count, r.Raised)
	}
}

func TestRepairRaisesOnlyCountsThatMayBeLow(t *testing.T) {
	t.Parallel()
	path := tempPath(t)
	ok(t, Create(t.Context(), path))
	frame := func(name string, used int64) []byte {
		c := admission(used)
		c.counts[0].Name = name
		return appendFrame(nil, c)
	}
	frames := slices.Concat(frame("a", 3), frame("b", 3), frame("c", 0), frame("d", 1e18), make([]byte, 2*frameSize), frame("b", 6))
	ok(t, os.WriteFile(segmentPath(path, 1), frames, 0o600))
	_, db := repair(t, path, true)
	for name, want := range map[string]int{"a": 9, "b": 6, "c": 0, "d": 1e18} {
		if count := used(t, db, name); count != want {
			t.Errorf("%s is at %d, want %d", name, count, want)
		}
	}
}

// surveyOf reads segments as the released version leaves them, with no mark.
func surveyOf(segments map[int64][]byte) *survey {
	return journalFiles{database: "db", segments: segments}.survey(progress{}, "")
}

func TestEveryFlippedBitIsToldAndMended(t *testing.T) {
	t.Parallel()
	frames := appendFrame(appendFrame(nil, admission(1)), admission(2))
	for bit := range 8 * len(frames) {
		flipped := slices.Clone(frames)
		flipped[bit/8] ^= 1 << (bit % 8)
		s := surveyOf(map[int64][]byte{1: flipped})
		var again []byte
		for _, c := range s.changes {
			again = appendFrame(again, c.change)
		}
		if len(s.damage) != 1 || !s.damage[0].Mended || !bytes.Equal(again, frames) {
			t.Fatalf("bit %d: %+v, with %d changes", bit, s.damage, len(s.changes))
		}
	}
}

func TestWithoutAMarkOnlyTheLastFileMayBeTorn(t *testing.T) {
	t.Parallel()
	frames := appendFrame(appendFrame(nil, admission(1)), admission(2))
	for size := frameSize + 1; size < len(frames); size++ {
		if s := surveyOf(map[int64][]byte{1: frames[:size]}); s.refusal() != nil || len(s.changes) != 1 || s.torn != int64(size-frameSize) {
			t.Fatalf("cut to %d: %v, with %d torn bytes", size, s.refusal(), s.torn)
		}
	}
	for name, segments := range map[string]map[int64][]byte{
		"a cut file":        {1: frames[:frameSize+9], 2: frames},
		"a gap":             {1: frames, 1 << 60: frames},
		"an older database": {2: frames},
		"zeros":             {1: append(slices.Clone(frames), make([]byte, 8)...)},
		"text":              {1: append(slices.Clone(frames), "\xff\xff\x00\x00 is not a frame"...)},
	} {
		if surveyOf(segments).refusal() == nil {
			t.Errorf("%s was passed over", name)
		}
	}
}

func TestSalvageTakesBoundedWork(t *testing.T) {
	t.Parallel()
	// Every sixteenth byte starts what looks like a frame of half the file.
	const size = 1 << 20
	decoy := make([]byte, 16)
	binary.LittleEndian.PutUint32(decoy, size/2)
	search := newSalvage(bytes.Repeat(decoy, size/len(decoy)))
	if next := search.nextFrame(0); next != size || search.budget < -size {
		t.Errorf("it stopped at %d, %d bytes beyond its budget", next, -search.budget)
	}
}

func TestTornTailIsDroppedAndLogged(t *testing.T) {
	t.Parallel()
	crashed := crash(t)
	for calls, tear := range map[int]func(snapshot){
		crashCalls - 1: func(s snapshot) { s[lastFile] = s[lastFile][:10*frameSize-5] },
		crashCalls:     func(s snapshot) { s[lastFile] = append(s[lastFile], s[firstFile][:70]...) },
	} {
		var log bytes.Buffer
		path := crashed.with(t, tear)
		db := &DB{now: time.Now, log: slog.New(slog.NewTextHandler(&log, nil)), reserve: newReserve(path, 0), docs: newDocCache()}
		ok(t, db.open(t.Context(), path))
		if !strings.Contains(log.String(), "torn") || !strings.Contains(log.String(), lastFile) {
			t.Errorf("the log has %q", &log)
		}
		// Another kill comes before the first fold, with the torn file in the middle.
		_, err := db.Admit(t.Context(), newRecord(), one("a"))
		ok(t, err)
		again := openAt(t, snapshotOf(t, path).with(t, func(snapshot) {}))
		if count := used(t, again, "a"); count != calls*crashStep+1 {
			t.Errorf("a count of %d after %d calls", count, calls)
		}
		db.start()
		ok(t, db.Close())
	}
}

func TestDatabaseThatLostItsLogIsRefusedAndRepaired(t *testing.T) {
	t.Parallel()
	crashed := crash(t)
	for lost, change := range map[int64]func(snapshot){
		1: func(s snapshot) { s["db-wal"][len(s["db-wal"])-100] ^= 1 },
		2: func(s snapshot) { delete(s, "db-wal") },
	} {
		path := crashed.with(t, change)
		refused(t, path, "db")
		if r, db := repair(t, path, true); !r.Rewound || r.Damage[0].Documents != lost || used(t, db, "a") != crashCalls*crashStep {
			t.Errorf("%d writes were lost, and the repair says %+v", lost, r.Damage)
		}
	}
}

func TestOlderDatabaseBesideAJournalIsRefused(t *testing.T) {
	t.Parallel()
	old := crash(t)
	path := old.with(t, func(snapshot) {})
	db := openAt(t, path)
	db.writer.mu.Lock()
	_, err := db.Admit(t.Context(), newRecord(), one("a"))
	later := snapshotOf(t, path)
	db.writer.mu.Unlock()
	ok(t, err)
	path = later.with(t, func(s snapshot) { s["db"], s["db-wal"] = old["db"], old["db-wal"] })
	refused(t, path, "db")
	if r, db := repair(t, path, true); !r.Damage[0].CallsLost || used(t, db, "a") != crashCalls*crashStep+1 {
		t.Errorf("%+v, with a count of %d", r.Damage, used(t, db, "a"))
	}
}

func TestDamagedDatabaseIsBeyondRepair(t *testing.T) {
	t.Parallel()
	const page = 4096
	path := crash(t).with(t, func(snapshot) {})
	ok(t, openAt(t, path).Close())
	closed := snapshotOf(t, path)
	for name, change := range map[string]func(snapshot){
		"missing":            func(s snapshot) { delete(s, "db") },
		"empty":              func(s snapshot) { s["db"] = nil },
		"empty beside a log": func(s snapshot) { s["db"], s["db-wal"] = nil, []byte("all that is left") },
		"cut by a page":      func(s snapshot) { s["db"] = s["db"][:len(s["db"])-page] },
		"cut by a byte":      func(s snapshot) { s["db"] = s["db"][:len(s["db"])-1] },
		"a zeroed header":    func(s snapshot) { clear(s["db"][:100]) },
		"a zeroed page":      func(s snapshot) { clear(s["db"][len(s["db"])-page:]) },
	} {
		t.Run(name, func(t *testing.T) {
			path := closed.with(t, change)
			_, err := PlanRepair(t.Context(), path, true)
			if _, damaged := errors.AsType[*DamageError](err); refused(t, path, "db") || !damaged {
				t.Errorf("a repair is offered, or gave %v", err)
			}
		})
	}
}

func FuzzSurvey(f *testing.F) {
	f.Add(appendFrame(appendFrame(nil, admission(1)), admission(2)))
	f.Fuzz(func(t *testing.T, frames []byte) {
		s := surveyOf(map[int64][]byte{1: frames})
		accounted := s.lost + s.torn
		for _, c := range s.changes {
			accounted += c.size
		}
		if accounted != int64(len(frames)) {
			t.Errorf("%d of %d bytes are saved, lost or torn", accounted, len(frames))
		}
	})
}
