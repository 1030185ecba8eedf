package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// Repair is what is wrong with a database's journal, and how it can be mended.
type Repair struct {
	// Damage is empty when there is nothing to mend.
	Damage []Damage
	// Saved is how many changes of the journal are kept.
	Saved int
	// Raised is how many counts are raised, as lost changes may have raised them.
	Raised int
	// Rewound is set when the database has lost what it once committed.
	Rewound bool

	survey *survey
	batch  *batch
}

// PlanRepair reads all of a database that is not open, and changes nothing. What no
// repair can mend is a DamageError. Without raise, counts stay as they were last seen.
func PlanRepair(ctx context.Context, path string, raise bool) (*Repair, error) {
	s, err := examine(ctx, path, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	r := &Repair{Damage: s.damage, Saved: len(s.changes), Rewound: s.rewound(), survey: s, batch: s.batch()}
	if raise && s.lost > 0 {
		err = readOnly(path, func(pool *sql.DB) error { return r.raiseCounts(ctx, pool) })
	}
	return r, err
}

func (s *survey) batch() *batch {
	b := newBatch(0)
	for _, c := range s.changes {
		b.apply(c.change)
	}
	return b
}

// history is what the saved changes show of one counter.
type history struct {
	used int64
	// step is its largest rise in one change, and frame the smallest frame that holds it.
	step, frame int64
	// lostBefore is that of its last change.
	lostBefore int64
}

// raiseCounts errs on the side of refusing. A frame holds whole counts, so a count
// that was saved after the last loss is exact. Any other that the journal shows in
// use is taken to have risen by its largest step in each frame that the loss had room for.
func (r *Repair) raiseCounts(ctx context.Context, pool *sql.DB) error {
	const most = 1e18 // No limit is higher.
	histories, err := r.survey.histories(ctx, pool)
	dropOlderEntries(histories)
	for counter, h := range histories {
		if lost := r.survey.lost - h.lostBefore; lost > 0 && (h.used > 0 || h.step > 0) {
			step, frames := max(h.step, 1), (lost+h.frame-1)/h.frame
			n := r.batch.counts[counter]
			n.used = min(n.used+min(frames, most/step+1)*step, most)
			r.batch.counts[counter] = n
			r.Raised++
		}
	}
	return err
}

// dropOlderEntries leaves one entry of each log to stand for what was lost: the last to leave.
func dropOlderEntries(histories map[store.Counter]history) {
	last := map[logKey]int64{}
	for counter, h := range histories {
		if key, e, ok := (counted{Counter: counter}).entry(); ok && h.used > 0 {
			last[key] = max(last[key], e.Leaves)
		}
	}
	for counter := range histories {
		if key, e, ok := (counted{Counter: counter}).entry(); ok && e.Leaves != last[key] {
			delete(histories, counter)
		}
	}
}

func (s *survey) histories(ctx context.Context, pool *sql.DB) (map[store.Counter]history, error) {
	histories := map[store.Counter]history{}
	for _, c := range s.changes {
		for _, n := range c.counts {
			// A mark's rows hold times and generations, which are not to be raised.
			if isMarkRow(n.Counter) {
				continue
			}
			h, seen := histories[n.Counter]
			if !seen {
				h.frame = c.size
				err := pool.QueryRowContext(ctx, selectCount, n.Tenant, n.Name).Scan(&h.used, new(int64))
				if err != nil && !errors.Is(err, sql.ErrNoRows) {
					return nil, err
				}
			}
			// A rise across a loss is that of several changes, and is used for want of another.
			if h.lostBefore == c.lostBefore || h.step == 0 {
				h.step = max(h.step, n.used-h.used)
			}
			h.used, h.frame, h.lostBefore = n.used, min(h.frame, c.size), c.lostBefore
			histories[n.Counter] = h
		}
	}
	return histories, nil
}

// Apply copies the journal's files into the folder aside, and then commits what
// can be saved of them. If it is interrupted, the repair can be made again.
func (r *Repair) Apply(ctx context.Context, aside string) error {
	s := r.survey
	files := []string{markPath(s.database)}
	for segment := range s.segments {
		files = append(files, segmentPath(s.database, segment))
	}
	for _, file := range files {
		if err := copyFile(file, aside); err != nil {
			return err
		}
	}
	// The next write overwrites whatever SQLite has dropped of its log.
	if r.Rewound {
		if err := copyFile(s.database+"-wal", aside); err != nil {
			return err
		}
	}
	if err := s.commit(ctx, s.database, r.batch); err != nil {
		return fmt.Errorf("writing to %s: %w", s.database, err)
	}
	for _, file := range files {
		_ = os.Remove(file) // The database is now ahead of one that stays.
	}
	return nil
}

// commit brings the database at path to the journal's end.
func (s *survey) commit(ctx context.Context, path string, b *batch) error {
	w, err := openWriter(ctx, path)
	if err != nil {
		return err
	}
	b.segment = s.last
	if err = b.write(w); err == nil {
		err = w.transact(func() error {
			_, err := w.exec(`UPDATE written SET documents = max(documents, ?)`, s.mark.documents)
			return err
		})
	}
	return errors.Join(err, w.close())
}

// copyFile copies a file, if it exists, into a folder.
func copyFile(file, folder string) error {
	from, err := os.Open(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(filepath.Join(folder, filepath.Base(file)), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Sync(), to.Close())
}
