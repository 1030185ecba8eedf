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
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/sqlite"
)

// The files of a data folder.
const (
	databaseFile = "tollgate.db"
	blobFolder   = "blobs"
	rootFile     = "root-secret.json"
	// firstRootFile is the root secret until the first start has made all else.
	firstRootFile = ".first-root-secret.json"
	tokenFile     = "operator-token"
	lockFile      = "lock"
	// repairingFile exists until the repair of a database that went back in time is complete.
	repairingFile = "repairing"
	// addressFile exists while a server runs, and says where.
	addressFile = "serve.json"
)

// folder is a data folder that this process owns.
type folder struct {
	dir  string
	lock *flock.Flock
	// reserve gives its small files room on a full disk, once the database is open.
	reserve sqlite.Reserved
}

// reservedBytes of the disk are kept for administrators' changes.
const reservedBytes = 4 << 20

func folderAt(dir string) (*folder, error) {
	dir, err := filepath.Abs(dir)
	return &folder{dir: dir}, err
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

// ownFolder makes dir if need be, and takes it from all other processes.
func ownFolder(ctx context.Context, dir string) (*folder, error) {
	f, err := folderAt(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("making the data folder: %w", err)
	}
	f.lock = flock.New(f.path(lockFile))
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

// open returns the folder's database, after making a deployment in a folder that
// holds none. It refuses one that has lost a part, and changes nothing there.
func (f *folder) open(ctx context.Context, opts sqlite.Options) (*sqlite.DB, error) {
	if !f.used() {
		if err := f.create(ctx); err != nil {
			return nil, fmt.Errorf("making a deployment in %s: %w", f.dir, err)
		}
	}
	if err := f.checkParts(ctx); err != nil {
		return nil, f.advise(err)
	}
	_ = os.Remove(f.path(firstRootFile)) // Beside a root secret, one is never read.
	opts.Reserve = reservedBytes
	db, err := sqlite.OpenExisting(ctx, f.path(databaseFile), opts)
	f.reserve = sqlite.Reserved{DB: db}
	return db, f.advise(err)
}

// create gives the root secret its name last. So a root secret always has had a
// database, and a start that is interrupted here can be made again.
func (f *folder) create(ctx context.Context) error {
	if err := f.clear(); err != nil {
		return err
	}
	if err := secret.File(f.path(firstRootFile)).Save(ctx, secret.NewRoot()); err != nil {
		return err
	}
	if err := sqlite.Create(ctx, f.path(databaseFile)); err != nil {
		return err
	}
	return os.Rename(f.path(firstRootFile), f.path(rootFile))
}

// clear removes what an interrupted first start has left in a folder that is not used.
func (f *folder) clear() error {
	side, err := sqlite.SideFiles(f.path(databaseFile))
	if err != nil {
		return err
	}
	for _, name := range append(side, databaseFile, databaseFile+"-journal", firstRootFile, repairingFile) {
		if err := os.Remove(f.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// save replaces one of the folder's small files.
func (f *folder) save(ctx context.Context, name string, content []byte) error {
	return f.reserve.Write(func() error { return secret.File(f.path(name)).Save(ctx, content) })
}

// operatorToken returns the folder's own token, made at first use.
func (f *folder) operatorToken(ctx context.Context) (string, error) {
	if !f.has(tokenFile) {
		token := "tgo_" + secret.NewToken() + secret.NewToken()
		if err := f.save(ctx, tokenFile, []byte(token+"\n")); err != nil {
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
	return f.save(ctx, addressFile, content)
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
