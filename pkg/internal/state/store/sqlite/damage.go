package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// checkedAtOpen is the size of the largest database whose every page Open reads.
// A larger one would hold up each start; its bad pages fail whatever reads them.
const checkedAtOpen = 256 << 20

// Damage is one thing that is wrong with a file, and what is lost by it.
type Damage struct {
	File string `json:"file"`
	// Problem goes on from the file's name, as in "is missing".
	Problem string `json:"problem"`
	// Mended is set when a repair gets all of it back.
	Mended bool `json:"mended,omitzero"`
	// CallsLost is set when records and counts are lost.
	CallsLost bool `json:"callsLost,omitzero"`
	// Bytes of the journal are lost, which held about Changes admissions and
	// outcomes. Both are 0 when that is not known.
	Bytes   int64 `json:"bytes,omitzero"`
	Changes int64 `json:"changes,omitzero"`
	// Documents is how many writes of documents are lost.
	Documents int64 `json:"documents,omitzero"`
	// After and Before are the times of the calls around the loss, if there are any.
	After  time.Time `json:"after,omitzero"`
	Before time.Time `json:"before,omitzero"`
}

// DamageError refuses files that are damaged, and were left as they are.
type DamageError struct {
	Damage []Damage
	// Repairable is set when a repair leaves files that open.
	Repairable bool
}

func (e *DamageError) Error() string {
	const most = 3
	var parts []string
	for _, d := range e.Damage[:min(len(e.Damage), most)] {
		parts = append(parts, d.File+" "+d.Problem)
	}
	if len(e.Damage) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(e.Damage)-most))
	}
	return strings.Join(parts, "; ")
}

func beyondRepair(file, problem string) error {
	return &DamageError{Damage: []Damage{{File: file, Problem: problem}}}
}

// refusal returns nil when nothing but a torn tail is amiss.
func (s *survey) refusal() error {
	if len(s.damage) == 0 {
		return nil
	}
	return &DamageError{Damage: s.damage, Repairable: true}
}

// examine looks at a database and its journal, and changes neither. It reads every
// page of a database of up to most bytes.
func examine(ctx context.Context, path string, most int64) (*survey, error) {
	files, err := readJournalFiles(path)
	if err != nil {
		return nil, err
	}
	return files.examine(ctx, path, most)
}

// examine compares the journal with the database at path: its own, or a copy of that.
func (f journalFiles) examine(ctx context.Context, path string, most int64) (s *survey, err error) {
	err = readOnly(path, func(pool *sql.DB) error {
		if err := checkOwner(ctx, pool, path); err != nil {
			return err
		}
		if err := checkPages(ctx, pool, path, most); err != nil {
			return err
		}
		stored, newest, err := readProgress(ctx, pool)
		if errors.Is(err, sql.ErrNoRows) || resultCode(err) == sqlite3.SQLITE_ERROR {
			return beyondRepair(path, "is corrupt: "+err.Error())
		}
		s = f.survey(stored, newest)
		return err
	})
	return s, err
}

// readOnly gives read connections that cannot write, so a file that is refused
// stays as it was. SQLite would delete the log of an empty file, so it sees none.
func readOnly(path string, read func(*sql.DB) error) error {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return beyondRepair(path, "is missing")
	case err != nil:
		return err
	case info.Size() == 0:
		return beyondRepair(path, "is empty")
	}
	pool, err := connect(path, readerParams)
	if err != nil {
		return err
	}
	defer pool.Close()
	err = read(pool)
	if code := resultCode(err) & 0xff; code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB {
		return beyondRepair(path, "is corrupt or cut short: "+err.Error())
	}
	if resultCode(err) == sqlite3.SQLITE_IOERR_SHMSIZE {
		return fmt.Errorf("the disk is full, and reading the database takes 64 KiB of it; free some room: %w", err)
	}
	return err
}

func checkOwner(ctx context.Context, pool *sql.DB, path string) error {
	var application, format, tables int
	err := pool.QueryRowContext(ctx, `SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&application, &format, &tables)
	switch {
	case err != nil:
		return err
	case application == 0 && format == 0 && tables == 0:
		return beyondRepair(path, "is empty")
	case application != applicationID:
		return beyondRepair(path, "belongs to another program, or is corrupt")
	case format > store.Format:
		return fmt.Errorf("format %d: %w", format, store.ErrNewerFormat)
	}
	return nil
}

func checkPages(ctx context.Context, pool *sql.DB, path string, most int64) error {
	var size int64
	if err := pool.QueryRowContext(ctx, `SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`).Scan(&size); err != nil {
		return err
	}
	// SQLite reads the missing part of a last page as zeros.
	if sizeOf(path+"-wal") == 0 && sizeOf(path) < size {
		return beyondRepair(path, "is cut short")
	}
	if size > most {
		return nil
	}
	var verdict string
	if err := pool.QueryRowContext(ctx, `PRAGMA quick_check(1)`).Scan(&verdict); err != nil || verdict == "ok" {
		return err
	}
	return beyondRepair(path, "is corrupt: "+verdict[strings.LastIndexByte(verdict, '\n')+1:])
}

// sizeOf returns 0 for a file that is not there.
func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

func readProgress(ctx context.Context, pool *sql.DB) (stored progress, newest string, err error) {
	var counted bool
	err = pool.QueryRowContext(ctx, `SELECT segment, newest, EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'written') FROM folded`).
		Scan(&stored.folded, &newest, &counted)
	if err == nil && counted {
		err = pool.QueryRowContext(ctx, `SELECT documents FROM written`).Scan(&stored.documents)
	}
	return stored, newest, err
}

// ReadDocs lets read get and list the documents of a database that is not open.
func ReadDocs(path string, read func(store.Docs) error) error {
	return readOnly(path, func(pool *sql.DB) error {
		return read(unwritable{&DB{now: time.Now, readers: pool, docs: newDocCache()}})
	})
}

type unwritable struct{ store.Docs }

func (unwritable) Put(context.Context, store.Doc) (store.Rev, error) {
	return store.Absent, errors.ErrUnsupported
}

func (unwritable) Delete(context.Context, store.Key, store.Rev) error { return errors.ErrUnsupported }
