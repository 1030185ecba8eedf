package sqlite

import (
	"context"
	"errors"
	"fmt"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// applicationID spells "Toll" in the file's header.
const applicationID = 0x546f6c6c

// Records and counters have no index by expiry: every call would pay for it.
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

// inspect reports whether the file is still empty. It reads through a
// connection that cannot write, so a file that is refused stays as it was.
func inspect(ctx context.Context, path string) (fresh bool, err error) {
	pool, err := connect(path, readerParams)
	if err != nil {
		return false, err
	}
	defer func() { _ = pool.Close() }()
	var application, format, tables int
	err = pool.QueryRowContext(ctx, `SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&application, &format, &tables)
	switch {
	case err != nil:
		return false, err
	case application == 0 && format == 0 && tables == 0:
		return true, nil
	case application != applicationID:
		return false, errors.New("it belongs to another program")
	case format > store.Format:
		return false, fmt.Errorf("format %d: %w", format, store.ErrNewerFormat)
	}
	return false, nil
}
