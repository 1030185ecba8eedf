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
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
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
	used := f.used()
	if used && !replace {
		return "", fmt.Errorf("%s holds data already; add --force to set it aside, or name an empty folder with --data", dir)
	}
	scratch, err := os.MkdirTemp(dir, ".restoring-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	if err = unpack(&archive.Reader, scratch); err == nil {
		err = prepareData(ctx, &folder{dir: filepath.Join(f.dir, filepath.Base(scratch))})
	}
	if err != nil {
		return "", fmt.Errorf("%s cannot be restored, and nothing was changed: %w", file, err)
	}
	// The root secret leaves first and arrives last: a server refuses a
	// database without one, so a crash in between cannot pass for a restore.
	if used {
		replaced, err = f.setAside()
	} else {
		_ = os.Remove(f.path(blobFolder)) // If there is one, it is empty and in the way.
		err = f.clear()
	}
	if err != nil {
		return replaced, err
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
	return aside, move(f.dir, aside, slices.Concat([]string{rootFile}, side, dataNames(), []string{repairingFile}))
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

// prepareData checks an unpacked backup, and ends the approvals that were open.
func prepareData(ctx context.Context, f *folder) error {
	// A backup lists no folders, and this one is empty after a repair of its loss.
	if err := os.MkdirAll(f.path(blobFolder), 0o700); err != nil {
		return err
	}
	err := f.check(ctx)
	if damaged, ok := errors.AsType[*sqlite.DamageError](err); ok {
		return fmt.Errorf("its %s %s", filepath.Base(damaged.Damage[0].File), damaged.Damage[0].Problem)
	} else if err != nil {
		return err
	}
	return f.expireApprovals(ctx)
}

// expireApprovals is for a database of an earlier time, which cannot know whether
// an approval has been used since.
func (f *folder) expireApprovals(ctx context.Context) error {
	db, err := sqlite.Open(f.path(databaseFile), time.Now)
	if err != nil {
		return err
	}
	err = eachServer(ctx, db, func(tenant account.Tenant, server account.Server) error {
		return approval.Store{Docs: db, Now: time.Now, Tenant: tenant.ID}.ExpireAll(ctx, server.ID)
	})
	return errors.Join(err, db.Close())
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
