package serve

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/sqlite"
)

// Backup writes a data folder to a new zip file that only its owner can read.
// A server may be running: the database is copied as of one moment, and the
// blobs and keys after it, since whatever it points to was stored before.
// A damaged folder is refused.
func Backup(ctx context.Context, dir, file string) error {
	f, err := folderAt(dir)
	if err != nil || !f.used() {
		return errNoDataFolder(dir)
	}
	if err := f.checkParts(ctx); err != nil {
		return f.advise(err)
	}
	if _, err := os.Lstat(file); !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s exists already; name a new file", file)
	}
	scratch, err := os.MkdirTemp(filepath.Dir(file), ".tollgate-backup-")
	if err != nil {
		return fmt.Errorf("writing beside %s: %w", file, err)
	}
	defer os.RemoveAll(scratch)
	if err := sqlite.Backup(ctx, filepath.Join(dir, databaseFile), filepath.Join(scratch, databaseFile)); err != nil {
		return f.advise(err)
	}
	draft := filepath.Join(scratch, "backup.zip")
	if err = createFile(draft, func(w io.Writer) error { return pack(ctx, w, scratch, dir) }); err == nil {
		err = os.Rename(draft, file)
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", file, err)
	}
	return nil
}

// createFile makes a private file and flushes it to the disk.
func createFile(name string, fill func(io.Writer) error) error {
	file, err := os.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600) //nolint:gosec // The callers check the name.
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Sync(), file.Close())
}

func pack(ctx context.Context, w io.Writer, scratch, dir string) error {
	archive := zip.NewWriter(w)
	if err := addFile(archive, scratch, databaseFile); err != nil {
		return err
	}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, name == ".":
		case !backedUp(name) && entry.IsDir():
			return fs.SkipDir
		case backedUp(name) && name != databaseFile && !entry.IsDir():
			err = errors.Join(ctx.Err(), addFile(archive, dir, name))
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // It was deleted with its server meanwhile.
		}
		return err
	})
	return errors.Join(err, archive.Close())
}

// dataNames are what a data folder holds for good, the root secret last.
func dataNames() []string { return []string{databaseFile, blobFolder, tokenFile, rootFile} }

// backedUp reports whether a backup holds the file or folder with this slashed
// name. A name that starts with a dot is a write in progress.
func backedUp(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	for _, known := range dataNames() {
		if top == known {
			return !strings.HasPrefix(path.Base(name), ".")
		}
	}
	return false
}

func addFile(archive *zip.Writer, dir, name string) error {
	file, err := os.Open(filepath.Join(dir, filepath.FromSlash(name))) //nolint:gosec // It lies in the user's data folder.
	if err != nil {
		return err
	}
	defer file.Close()
	header := &zip.FileHeader{Name: name, Method: zip.Deflate}
	header.SetMode(0o600)
	entry, err := archive.CreateHeader(header)
	if err == nil {
		_, err = io.Copy(entry, file)
	}
	return err
}
