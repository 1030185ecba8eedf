package sqlite

import "time"

// foldInterval is how long a change stays in the journal when calls are few.
const foldInterval = time.Second

// foldUntilStopped is the background writer.
func (db *DB) foldUntilStopped(stop <-chan struct{}) {
	ticker := time.NewTicker(foldInterval)
	defer ticker.Stop()
	for {
		select {
		case <-stop:
			return
		case <-ticker.C:
		case <-db.wake:
		}
		db.upkeep()
	}
}

// upkeep takes back the reserve and folds. It logs when that starts or stops failing.
func (db *DB) upkeep() {
	err := db.fold()
	switch {
	case err != nil && !db.failing:
		db.log.Error("the database cannot be written, so calls are refused once they cannot be recorded; if the disk is full, free some room",
			"database", db.recent.journal.database, "error", err)
	case err == nil && db.failing:
		db.log.Info("the database can be written again")
	}
	db.failing = err != nil
}

// fold commits all that calls have changed before it was called, unless the reserve is short.
func (db *DB) fold() error {
	err := db.reserve.spare(db.foldRegardless)
	db.recent.locked(func() { db.recent.failure = err })
	return err
}

func (db *DB) foldRegardless() error {
	db.writer.mu.Lock()
	defer db.writer.mu.Unlock()
	for retried := true; retried; {
		var b *batch
		b, retried = db.recent.beginFold()
		if b == nil {
			return nil
		}
		if err := db.writer.thriftily(func() error { return b.write(db.writer) }); err != nil {
			return err
		}
		db.recent.journal.marker.folded(b.segment)
		db.recent.journal.remove(db.recent.endFold(), b.segment)
	}
	return nil
}

// beginFold returns the batch to write, if any: first one that has failed.
func (r *recent) beginFold() (b *batch, retried bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.folding != nil || r.open.bytes == 0 {
		return r.folding, true
	}
	r.folding, r.open = r.open, newBatch(len(r.open.records))
	r.folding.segment = r.journal.rotate()
	return r.folding, false
}

// endFold returns the segment through which the journal was folded before.
func (r *recent) endFold() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.segment
	r.segment, r.newest, r.folding = r.folding.segment, max(r.newest, r.folding.newest), nil
	return before
}

// withRoom runs change once the backlog has room, which makes calls wait for a
// slow disk and fail on a full one.
func (db *DB) withRoom(change func(*recent) error) error {
	r := db.recent
	r.mu.Lock()
	for !r.closed && r.open.bytes >= maxBacklog {
		// Only the background writer tries a failed fold again, as each try is dear.
		err := r.failure
		r.mu.Unlock()
		if err == nil {
			err = db.fold()
		}
		if err != nil {
			return err
		}
		r.mu.Lock()
	}
	defer r.mu.Unlock()
	if r.closed {
		return errClosed
	}
	before := r.open.bytes
	err := change(r)
	if before < foldBytes && r.open.bytes >= foldBytes {
		select {
		case db.wake <- struct{}{}:
		default:
		}
	}
	return err
}

// locked runs do under the lock.
func (r *recent) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}
