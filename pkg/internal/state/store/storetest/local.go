// Package storetest gives tests real backends, and holds the contract that
// every backend must keep. The hosted backend is in the package hosted below,
// so that only the tests that use it link the emulator.
package storetest

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/files"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/sqlite"
)

// Local returns an empty backend of SQLite and files, closed with the test.
func Local(tb testing.TB, now func() time.Time) store.Backend {
	tb.Helper()
	dir := tb.TempDir()
	db, err := sqlite.Open(filepath.Join(dir, "tollgate.db"), now)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := db.Close(); err != nil {
			tb.Error(err)
		}
	})
	blobs, err := files.Open(filepath.Join(dir, "blobs"))
	if err != nil {
		tb.Fatal(err)
	}
	return store.Backend{Docs: db, Calls: db, Marks: db, Blobs: blobs}
}
