package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/sqlite"
)

// DamageError refuses a data folder, which was left as it is.
type DamageError struct {
	Dir   string
	Cause *sqlite.DamageError
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("the data folder is damaged, and was left as it is: %s.\n%s", e.Cause, e.Advice())
}

// Advice says what to do.
func (e *DamageError) Advice() string {
	if e.Cause.Repairable {
		return fmt.Sprintf("Run `tollgate repair --data %s`, which saves what it can and says what is lost; with --dry-run it changes nothing.", e.Dir)
	}
	return fmt.Sprintf("`tollgate repair` cannot mend this. Put the file back, or restore a backup with `tollgate restore FILE --data %s --force`. "+
		"To start anew, with no servers, keys or counts, move the folder away or name another with --data.", e.Dir)
}

// advise gives an error about damage its advice, and returns any other as it is.
func (f *folder) advise(err error) error {
	if cause, ok := errors.AsType[*sqlite.DamageError](err); ok {
		return &DamageError{Dir: f.dir, Cause: cause}
	}
	return err
}

func (f *folder) damage(name, problem string, repairable bool) error {
	return &sqlite.DamageError{Damage: []sqlite.Damage{{File: f.path(name), Problem: problem}}, Repairable: repairable}
}

// used reports whether the folder holds any part of a deployment. A first start that
// did not finish has left none, and an operator's token may be put there beforehand.
func (f *folder) used() bool {
	side, _ := sqlite.SideFiles(f.path(databaseFile)) // It fails for a folder that is not there.
	blobs, _ := os.ReadDir(f.path(blobFolder))
	return f.has(rootFile) || len(blobs) > 0 || !f.has(firstRootFile) && slices.ContainsFunc(append(side, databaseFile), f.has)
}

// checkParts looks at all but the database and its journal, which check themselves.
func (f *folder) checkParts(ctx context.Context) error {
	return cmp.Or(f.checkRoot(ctx), f.checkBlobs(ctx), f.checkRepaired())
}

// checkRepaired refuses a folder whose database is mended, while approvals that may
// have been used are still open.
func (f *folder) checkRepaired() error {
	if !f.has(repairingFile) {
		return nil
	}
	return f.damage(repairingFile, "shows that a repair did not finish", true)
}

// checkRoot refuses a folder without its root secret: a new one beside old data
// would hide that the credentials are lost.
func (f *folder) checkRoot(ctx context.Context) error {
	if !f.has(rootFile) {
		return f.damage(rootFile, "is missing, and the stored credentials cannot be read without it", false)
	}
	vault := secret.File(f.path(rootFile))
	if _, err := vault.Load(ctx); err != nil {
		return err
	}
	if _, err := secret.NewRing(vault, time.Now).Current(ctx); err != nil {
		return f.damage(rootFile, "is damaged: "+err.Error(), false)
	}
	return nil
}

// checkBlobs refuses a folder that has lost its policies or pins. One that had
// none may well lack their folder, since many ways of copying drop an empty one.
func (f *folder) checkBlobs(ctx context.Context) error {
	if f.has(blobFolder) {
		return nil
	}
	return sqlite.ReadDocs(f.path(databaseFile), func(docs store.Docs) error {
		return eachServer(ctx, docs, func(_ account.Tenant, server account.Server) error {
			if len(server.Policies) == 0 && server.Pin == nil {
				return nil
			}
			return f.damage(blobFolder, "is missing, with every policy, pin, scan and archive", true)
		})
	})
}

func eachServer(ctx context.Context, docs store.Docs, do func(account.Tenant, account.Server) error) error {
	dir := account.Directory{Docs: docs}
	for tenant, err := range dir.AllTenants(ctx) {
		if err != nil {
			return err
		}
		for server, err := range dir.AllServers(ctx, tenant.ID) {
			if err == nil {
				err = do(tenant, server)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// ErrNotChecked reports a folder that holds no data, or that a server is using.
var ErrNotChecked = errors.New("it holds no data, or is in use")

// Check reads all of a data folder that is not being served, and changes nothing.
// It returns a DamageError for what a server would refuse.
func Check(ctx context.Context, dir string) error {
	f, err := folderAt(dir)
	if err != nil {
		return err
	}
	if !f.used() {
		return ErrNotChecked
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	defer lock.Close()
	if free, err := lock.TryRLock(); err != nil {
		return fmt.Errorf("locking the data folder: %w", err)
	} else if !free {
		return ErrNotChecked
	}
	return f.advise(f.check(ctx))
}

func (f *folder) check(ctx context.Context) error {
	report, _, err := f.planRepair(ctx, false)
	if err == nil && len(report.Damage) > 0 {
		return &sqlite.DamageError{Damage: report.Damage, Repairable: true}
	}
	return err
}
