package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/internal/port"
)

const (
	selectDoc  = `SELECT pk, sk, rev, expires, body FROM docs WHERE pk = ? AND sk = ?`
	selectRev  = `SELECT rev FROM docs WHERE pk = ? AND sk = ? AND (expires = 0 OR expires > ?)`
	selectDocs = `SELECT pk, sk, rev, expires, body FROM docs
		WHERE pk = ? AND sk >= ? AND sk < ? AND (expires = 0 OR expires > ?) ORDER BY sk %s LIMIT ?`
	upsertDoc = `INSERT INTO docs (pk, sk, rev, expires, body) VALUES (?, ?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET rev = excluded.rev, expires = excluded.expires, body = excluded.body`
	deleteDoc = `DELETE FROM docs WHERE pk = ? AND sk = ?`
)

// Get implements store.Docs.
func (db *DB) Get(ctx context.Context, keys ...store.Key) ([]store.Doc, error) {
	docs := make([]store.Doc, len(keys))
	for i, key := range keys {
		doc, err := db.docs.get(key, func() (store.Doc, error) { return db.readDoc(ctx, key) })
		if err != nil {
			return nil, fmt.Errorf("reading a document: %w", err)
		}
		if !doc.Expires.IsZero() && port.Expired(doc.Expires, db.now()) {
			doc = store.Doc{Key: key}
		}
		docs[i] = doc
	}
	return docs, nil
}

func (db *DB) readDoc(ctx context.Context, key store.Key) (store.Doc, error) {
	if err := port.CheckKeys(key); err != nil {
		return store.Doc{}, err
	}
	found, err := collect(ctx, db, scanDoc, selectDoc, key.Partition, key.Sort)
	if err != nil || len(found) == 0 {
		return store.Doc{Key: key}, err
	}
	return found[0], nil
}

func scanDoc(rows *sql.Rows) (store.Doc, error) {
	var doc store.Doc
	var expires int64
	err := rows.Scan(&doc.Key.Partition, &doc.Key.Sort, &doc.Rev, &expires, &doc.Body)
	doc.Expires = port.Time(expires)
	return doc, err
}

// Put implements store.Docs.
func (db *DB) Put(ctx context.Context, doc store.Doc) (store.Rev, error) {
	return db.put(ctx, doc, db.reserve.spare)
}

// attempts runs a write, with or without the reserve.
type attempts func(write func() error) error

func (db *DB) put(ctx context.Context, doc store.Doc, try attempts) (store.Rev, error) {
	rev := port.NewRev()
	err := errors.Join(ctx.Err(), port.CheckDoc(doc))
	if err == nil {
		err = db.swap(try, doc.Key, doc.Rev, upsertDoc, doc.Key.Partition, doc.Key.Sort, rev, port.Seconds(doc.Expires), doc.Body)
	}
	if err != nil {
		return store.Absent, fmt.Errorf("storing a document: %w", err)
	}
	return rev, nil
}

// Delete implements store.Docs.
func (db *DB) Delete(ctx context.Context, key store.Key, rev store.Rev) error {
	return db.delete(ctx, key, rev, db.reserve.spare)
}

func (db *DB) delete(ctx context.Context, key store.Key, rev store.Rev, try attempts) error {
	err := errors.Join(ctx.Err(), port.CheckKeys(key))
	if err == nil {
		err = db.swap(try, key, rev, deleteDoc, key.Partition, key.Sort)
	}
	if err != nil {
		return fmt.Errorf("deleting a document: %w", err)
	}
	return nil
}

// swap runs a statement that changes one document, if its revision is want.
func (db *DB) swap(try attempts, key store.Key, want store.Rev, query string, args ...any) error {
	w := db.writer
	w.mu.Lock()
	defer w.mu.Unlock()
	stmt, err := w.prepared(selectRev)
	if err != nil {
		return err
	}
	var stored store.Rev
	err = stmt.QueryRowContext(context.Background(), key.Partition, key.Sort, db.now().Unix()).Scan(&stored)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	if stored != want {
		return store.ErrConflict
	}
	defer db.docs.exclude(key)()
	if err := try(func() error { return w.thriftily(func() error { return writeDoc(w, query, args) }) }); err != nil {
		return err
	}
	db.recent.journal.marker.wroteDocument()
	return nil
}

func writeDoc(w *writer, query string, args []any) error {
	return w.transact(func() error {
		_, err := w.exec(query, args...)
		if err == nil {
			_, err = w.exec(`UPDATE written SET documents = documents + 1`)
		}
		return err
	})
}

// List implements store.Docs.
func (db *DB) List(ctx context.Context, page store.Listing) ([]store.Doc, error) {
	if err := port.CheckListing(page); err != nil {
		return nil, err
	}
	from, before := page.Prefix, port.PrefixEnd(page.Prefix)
	switch {
	case page.After == "":
	case page.Reverse:
		before = min(before, page.After)
	default:
		from = max(from, page.After+"\x00")
	}
	docs, err := collect(ctx, db, scanDoc, fmt.Sprintf(selectDocs, direction(page.Reverse)),
		page.Partition, from, before, db.now().Unix(), page.Limit)
	if err != nil {
		return nil, fmt.Errorf("listing documents: %w", err)
	}
	return docs, nil
}
