package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/internal/port"
)

// List implements store.Blobs. It reads only the folders that the page needs.
func (d *Dir) List(ctx context.Context, prefix, after string, limit int) ([]string, error) {
	if err := errors.Join(ctx.Err(), port.CheckLimit(limit)); err != nil {
		return nil, err
	}
	l := listing{root: d.root, prefix: prefix, after: after, limit: limit}
	if err := l.walk(""); err != nil {
		return nil, fmt.Errorf("listing blobs: %w", err)
	}
	return l.keys, nil
}

type listing struct {
	root, prefix, after string
	limit               int
	keys                []string
}

// walk adds the keys that start with folder, which is empty or ends in "/".
func (l *listing) walk(folder string) error {
	names, err := l.children(folder)
	if err != nil {
		return err
	}
	for _, name := range names {
		switch {
		case len(l.keys) == l.limit:
			return nil
		case !strings.HasSuffix(name, "/"):
			if strings.HasPrefix(name, l.prefix) && name > l.after {
				l.keys = append(l.keys, name)
			}
		case l.mayHold(name):
			if err := l.walk(name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *listing) mayHold(folder string) bool {
	matches := strings.HasPrefix(folder, l.prefix) || strings.HasPrefix(l.prefix, folder)
	return matches && (folder > l.after || strings.HasPrefix(l.after, folder))
}

// children gives folders their "/" before sorting, which puts keys in byte
// order: "a-b" comes before "a/b".
func (l *listing) children(folder string) ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(l.root, filepath.FromSlash(folder)))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		switch {
		case port.CheckBlobKey(entry.Name()) != nil:
		case entry.IsDir():
			names = append(names, folder+entry.Name()+"/")
		default:
			names = append(names, folder+entry.Name())
		}
	}
	slices.Sort(names)
	return names, nil
}
