package serve

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
)

// The files of a data folder.
const (
	databaseFile = "tollgate.db"
	blobFolder   = "blobs"
	rootFile     = "root-secret.json"
	tokenFile    = "operator-token"
	lockFile     = "lock"
	// addressFile exists while a server runs, and says where.
	addressFile = "serve.json"
)

// folder is a data folder that this process owns.
type folder struct {
	dir  string
	lock *flock.Flock
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

// ownFolder makes dir if need be, and takes it from all other processes.
func ownFolder(ctx context.Context, dir string) (*folder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("making the data folder: %w", err)
	}
	f := &folder{dir: dir, lock: flock.New(filepath.Join(dir, lockFile))}
	// Find holds the lock for a moment, and so does a server that is ending.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if _, err := f.lock.TryLockContext(ctx, 20*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("another `tollgate serve` is using the data folder %s; stop it, or give this one another with --data", dir)
	} else if err != nil {
		return nil, fmt.Errorf("locking the data folder: %w", err)
	}
	if err := os.Remove(f.path(addressFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Join(err, f.lock.Close())
	}
	return f, nil
}

func (f *folder) release() error {
	_ = os.Remove(f.path(addressFile)) // Find does not believe one that is left.
	return f.lock.Close()
}

func (f *folder) has(name string) bool {
	_, err := os.Stat(f.path(name))
	return !errors.Is(err, fs.ErrNotExist)
}

// vault returns the root secret's file, which it makes in a new folder only: a
// new secret beside old data would hide that the credentials are lost.
func (f *folder) vault(ctx context.Context) (secret.File, error) {
	vault := secret.File(f.path(rootFile))
	switch {
	case f.has(rootFile):
		return vault, nil
	case f.has(databaseFile):
		return "", fmt.Errorf("%s is missing, and the stored credentials cannot be read without it; put it back from a backup", vault)
	}
	if err := vault.Save(ctx, secret.NewRoot()); err != nil {
		return "", fmt.Errorf("making the root secret: %w", err)
	}
	return vault, nil
}

// operatorToken returns the folder's own token, made at first use.
func (f *folder) operatorToken(ctx context.Context) (string, error) {
	if !f.has(tokenFile) {
		token := "tgo_" + secret.NewToken() + secret.NewToken()
		if err := secret.File(f.path(tokenFile)).Save(ctx, []byte(token+"\n")); err != nil {
			return "", fmt.Errorf("making the operator's token: %w", err)
		}
	}
	return readToken(f.dir)
}

func readToken(dir string) (string, error) {
	path := filepath.Join(dir, tokenFile)
	content, err := os.ReadFile(path) //nolint:gosec // The user names the folder.
	if err != nil {
		return "", fmt.Errorf("reading the operator's token: %w", err)
	}
	token := strings.TrimSpace(string(content))
	if token == "" {
		return "", fmt.Errorf("%s is empty; delete it to have a new token made", path)
	}
	return token, nil
}

// address is the content of addressFile.
type address struct {
	URL string `json:"url"`
	// OwnToken is set when the operator's token is the folder's.
	OwnToken bool `json:"ownToken"`
}

func (f *folder) announce(ctx context.Context, at address) error {
	content, err := json.Marshal(at)
	if err != nil {
		return err
	}
	return secret.File(f.path(addressFile)).Save(ctx, content)
}

// Running is a server on this machine.
type Running struct {
	URL string
	// Token is empty if the server took its own from TOLLGATE_TOKEN.
	Token string
}

// Find returns the server that owns a data folder, if one is running. After a
// crash another program may have its port, so the lock is asked, not the file.
func Find(dir string) (Running, bool) {
	var at address
	content, err := os.ReadFile(filepath.Join(dir, addressFile)) //nolint:gosec // The user names the folder.
	if err != nil || json.Unmarshal(content, &at) != nil {
		return Running{}, false
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	defer lock.Close()
	if free, err := lock.TryRLock(); free || err != nil {
		return Running{}, false
	}
	running := Running{URL: at.URL}
	if at.OwnToken {
		running.Token, _ = readToken(dir) // Without it, the caller asks for TOLLGATE_TOKEN.
	}
	return running, true
}
