package serve

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/approval"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/sqlite"
)

// Restore fills a data folder from a backup, once that has proved whole. It
// refuses a folder that is being served and, without replace, one that holds
// data. What it replaces is moved to the folder that it returns, never deleted.
func Restore(ctx context.Context, file, dir string, replace bool) (replaced string, err error) {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return "", fmt.Errorf("%s is not a backup that `tollgate backup` wrote: %w", file, err)
	}
	defer archive.Close()
	f, err := ownFolder(ctx, dir)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, f.release()) }()
	used := f.has(databaseFile) || f.has(rootFile)
	if used && !replace {
		return "", fmt.Errorf("%s holds data already; add --force to set it aside, or name an empty folder with --data", dir)
	}
	scratch, err := os.MkdirTemp(dir, ".restoring-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	if err = unpack(&archive.Reader, scratch); err == nil {
		err = prepareData(ctx, &folder{dir: scratch})
	}
	if err != nil {
		return "", fmt.Errorf("%s cannot be restored, and nothing was changed: %w", file, err)
	}
	// The root secret leaves first and arrives last: a server refuses a
	// database without one, so a crash in between cannot pass for a restore.
	if used {
		if replaced, err = f.setAside(); err != nil {
			return replaced, err
		}
	}
	return replaced, move(scratch, dir, dataNames())
}

// setAside moves the folder's data into a new folder within it.
func (f *folder) setAside() (string, error) {
	side, err := sqlite.SideFiles(f.path(databaseFile))
	if err != nil {
		return "", err
	}
	aside, err := os.MkdirTemp(f.dir, "replaced-")
	if err != nil {
		return "", err
	}
	return aside, move(f.dir, aside, slices.Concat([]string{rootFile}, side, dataNames()))
}

func unpack(archive *zip.Reader, dir string) error {
	for _, entry := range archive.File {
		if entry.FileInfo().IsDir() {
			continue
		}
		name, err := filepath.Localize(entry.Name)
		if err != nil || !backedUp(entry.Name) {
			return fmt.Errorf("it holds %q, which is no part of a data folder", entry.Name)
		}
		if err := unpackFile(entry, filepath.Join(dir, name)); err != nil {
			return fmt.Errorf("unpacking %s: %w", entry.Name, err)
		}
	}
	return nil
}

func unpackFile(entry *zip.File, name string) error {
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return createFile(name, func(w io.Writer) error {
		_, err := io.Copy(w, content) //nolint:gosec // The user's own backup, as large as their data.
		return err
	})
}

// prepareData opens a folder's database and keys as a server would, and ends the
// approvals that were open.
func prepareData(ctx context.Context, f *folder) error {
	if !f.has(databaseFile) || !f.has(rootFile) {
		return errors.New("it lacks the database or the root secret")
	}
	if _, err := secret.NewRing(secret.File(f.path(rootFile)), time.Now).Current(ctx); err != nil {
		return err
	}
	db, err := sqlite.Open(f.path(databaseFile), time.Now)
	if err != nil {
		return err
	}
	return errors.Join(expireApprovals(ctx, db), db.Close())
}

func expireApprovals(ctx context.Context, docs store.Docs) error {
	dir := account.Directory{Docs: docs}
	for tenant, err := range dir.AllTenants(ctx) {
		if err != nil {
			return err
		}
		for server, err := range dir.AllServers(ctx, tenant.ID) {
			if err == nil {
				err = approval.Store{Docs: docs, Now: time.Now, Tenant: tenant.ID}.ExpireAll(ctx, server.ID)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// move moves those of the names that exist.
func move(from, to string, names []string) error {
	for _, name := range names {
		if err := os.Rename(filepath.Join(from, name), filepath.Join(to, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
