package sqlite

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// applicationID spells "Toll" in the file's header.
const applicationID = 0x546f6c6c

const schema = `
BEGIN;
CREATE TABLE docs (
	pk TEXT NOT NULL, sk TEXT NOT NULL, rev INTEGER NOT NULL, expires INTEGER NOT NULL, body BLOB,
	PRIMARY KEY (pk, sk)
) STRICT;
CREATE INDEX docs_by_expiry ON docs (expires) WHERE expires > 0;
CREATE TABLE counters (
	tenant TEXT NOT NULL, name TEXT NOT NULL, used INTEGER NOT NULL, expires INTEGER NOT NULL,
	PRIMARY KEY (tenant, name)
) STRICT, WITHOUT ROWID;
CREATE TABLE records (
	tenant TEXT NOT NULL, id TEXT NOT NULL, expires INTEGER NOT NULL, body BLOB,
	PRIMARY KEY (tenant, id)
) STRICT;
CREATE TABLE folded (segment INTEGER NOT NULL, newest TEXT NOT NULL) STRICT;
INSERT INTO folded VALUES (0, '');
PRAGMA application_id = %d;
PRAGMA user_version = %d;
COMMIT;`

// These are added to every database that lacks them. They leave its format as it
// is, since a version that does not know them reads and writes it rightly.
const (
	addWritten = `
BEGIN;
CREATE TABLE IF NOT EXISTS written (documents INTEGER NOT NULL) STRICT;
INSERT INTO written SELECT 0 WHERE NOT EXISTS (SELECT 1 FROM written);
COMMIT;`
	addIndexes = `
CREATE INDEX IF NOT EXISTS counters_by_expiry ON counters (expires) WHERE expires > 0;
CREATE INDEX IF NOT EXISTS records_by_expiry ON records (expires) WHERE expires > 0;`
)

// Create makes an empty database, readable by its owner alone, at a path that does
// not exist. One whose making was interrupted counts as damaged.
func Create(ctx context.Context, path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	// SQLite gives its side files the mode of the main one.
	if err := createPrivate(path); err != nil {
		return err
	}
	pool, err := connect(path, writerParams)
	if err != nil {
		return err
	}
	_, err = pool.ExecContext(ctx, fmt.Sprintf(schema, applicationID, store.Format)+addWritten+addIndexes)
	return errors.Join(err, pool.Close())
}
