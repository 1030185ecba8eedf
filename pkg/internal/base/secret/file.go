package secret

import (
	"context"
	"errors"
	"os"
	"path/filepath"
)

// File is a Vault, or any other secret, in a file that only its owner can read.
type File string

// Load returns the file's content.
func (f File) Load(context.Context) ([]byte, error) { return os.ReadFile(string(f)) }

// Save replaces the file, whole and durably, or leaves it as it was.
func (f File) Save(_ context.Context, content []byte) error {
	dir := filepath.Dir(string(f))
	draft, err := os.CreateTemp(dir, ".draft-*")
	if err != nil {
		return err
	}
	_, err = draft.Write(content)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), string(f))
	}
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	// Not every system can sync a folder; where it can, the rename is durable.
	if folder, err := os.Open(dir); err == nil { //nolint:gosec // The caller names the file.
		_, _ = folder.Sync(), folder.Close()
	}
	return nil
}
