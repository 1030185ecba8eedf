// Package files keeps blobs in a folder, each as a file named by its key and
// readable by its owner alone.
//
// A blob is written under a temporary name, flushed to the disk and then
// renamed, so after a crash or on a full disk it is whole or absent.
package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/internal/port"
)

// tempPattern starts with a dot, as no key does.
const tempPattern = ".part-*"

// Dir is a folder of blobs. It is a store.Blobs.
type Dir struct {
	root string
	// naming orders changes of names, so that a folder is not pruned under a
	// blob that is about to arrive.
	naming sync.Mutex
}

// Open makes dir if need be, and removes what interrupted writes left in it.
// The caller must see to it that only one Dir writes there.
func Open(dir string) (*Dir, error) {
	root, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(root, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the folder %s: %w", dir, err)
	}
	leftovers, _ := fs.Glob(os.DirFS(root), tempPattern) // Fails only for a bad pattern.
	for _, name := range leftovers {
		_ = os.Remove(filepath.Join(root, name)) // One that stays is never read.
	}
	return &Dir{root: root}, nil
}

func (d *Dir) path(ctx context.Context, key string) (string, error) {
	if err := errors.Join(ctx.Err(), port.CheckBlobKey(key)); err != nil {
		return "", err
	}
	// Localize refuses the names that Windows keeps for devices.
	local, err := filepath.Localize(key)
	if err != nil {
		return "", fmt.Errorf("blob key %q: %w", key, err)
	}
	return filepath.Join(d.root, local), nil
}

// Put implements store.Blobs.
func (d *Dir) Put(ctx context.Context, key string, content io.ReadSeeker) error {
	path, err := d.path(ctx, key)
	if err != nil {
		return err
	}
	whole := false
	if stored, openErr := d.Open(ctx, key); openErr == nil {
		whole, err = port.Holds(stored, content)
	}
	if err == nil && !whole {
		err = d.write(path, content)
	}
	if err != nil {
		return fmt.Errorf("storing the blob %s: %w", key, err)
	}
	return nil
}

func (d *Dir) write(path string, content io.Reader) error {
	temp, err := os.CreateTemp(d.root, tempPattern)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp.Name()) }()
	_, err = io.Copy(temp, content)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	d.naming.Lock()
	defer d.naming.Unlock()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.Rename(temp.Name(), path); err != nil {
		return err
	}
	return d.syncFolders(path)
}

// syncFolders flushes the names that lead to path, since a document that
// points to the blob may be stored next. Windows has no call for that.
func (d *Dir) syncFolders(path string) error {
	for runtime.GOOS != "windows" && path != d.root {
		path = filepath.Dir(path)
		folder, err := os.Open(filepath.Clean(path))
		if err != nil {
			return err
		}
		if err := errors.Join(folder.Sync(), folder.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Open implements store.Blobs.
func (d *Dir) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	path, err := d.path(ctx, key)
	if err != nil {
		return nil, err
	}
	if isAbsent(path) {
		return nil, fmt.Errorf("blob %s: %w", key, store.ErrNotFound)
	}
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return nil, fmt.Errorf("reading the blob %s: %w", key, err)
	}
	return file, nil
}

// isAbsent counts a folder as absent: it is only the start of other keys.
func isAbsent(path string) bool {
	info, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir()
}

// Delete implements store.Blobs. It also removes the folders that it empties.
func (d *Dir) Delete(ctx context.Context, key string) error {
	path, err := d.path(ctx, key)
	if err != nil {
		return err
	}
	d.naming.Lock()
	defer d.naming.Unlock()
	if isAbsent(path) {
		return nil
	}
	if err := os.Remove(path); err != nil {
		return fmt.Errorf("deleting the blob %s: %w", key, err)
	}
	for folder := filepath.Dir(path); folder != d.root && os.Remove(folder) == nil; {
		folder = filepath.Dir(folder)
	}
	return nil
}
