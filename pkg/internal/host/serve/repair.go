package serve

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/sqlite"
)

// RepairOptions say how a data folder is repaired.
type RepairOptions struct {
	// DryRun changes nothing.
	DryRun bool
	// KeepCounts raises no count for the changes that are lost.
	KeepCounts bool
}

// RepairReport says what a repair found, saved and lost.
type RepairReport struct {
	Data   string          `json:"data"`
	Damage []sqlite.Damage `json:"damage"`
	// Repaired is set when the folder was changed.
	Repaired bool `json:"repaired"`
	// Saved is how many changes of the journal are kept.
	Saved int `json:"saved"`
	// Raised is how many counts are raised, since lost calls may have been counted there.
	Raised int `json:"raised"`
	// CountsMayBeLow is set when calls are lost.
	CountsMayBeLow bool `json:"countsMayBeLow"`
	// Rewound is set when the database is older than it was.
	Rewound bool `json:"rewound"`
	// BlobsLost is set when the folder of blobs is gone.
	BlobsLost bool `json:"blobsLost"`
	// Kept is the folder that holds the damaged files.
	Kept string `json:"kept,omitempty"`
}

// Repair makes a damaged data folder one that a server opens, and deletes nothing
// that it has not copied. What it cannot mend is a DamageError.
func Repair(ctx context.Context, dir string, opts RepairOptions) (report RepairReport, err error) {
	if f := (&folder{dir: dir}); !f.used() {
		return report, errNoDataFolder(dir)
	}
	f, err := ownFolder(ctx, dir)
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, f.release()) }()
	report, journal, err := f.planRepair(ctx, !opts.KeepCounts)
	if err != nil || opts.DryRun || len(report.Damage) == 0 {
		return report, f.advise(err)
	}
	if report.Rewound {
		report.Kept, err = f.repairRewound(ctx, journal)
	} else {
		report.Kept, err = f.repairJournal(ctx, journal)
	}
	if err != nil {
		return report, fmt.Errorf("the repair did not finish, and can be run again: %w", err)
	}
	report.Repaired = true
	return report, os.MkdirAll(f.path(blobFolder), 0o700)
}

func errNoDataFolder(dir string) error {
	return fmt.Errorf("%s is not a Tollgate data folder; name one with --data", dir)
}

func (f *folder) planRepair(ctx context.Context, raise bool) (RepairReport, *sqlite.Repair, error) {
	if err := f.checkRoot(ctx); err != nil {
		return RepairReport{}, nil, err
	}
	journal, err := sqlite.PlanRepair(ctx, f.path(databaseFile), raise)
	if err != nil {
		return RepairReport{}, nil, err
	}
	report := RepairReport{
		Data: f.dir, Damage: append([]sqlite.Damage{}, journal.Damage...), Saved: journal.Saved, Raised: journal.Raised, Rewound: journal.Rewound,
		CountsMayBeLow: slices.ContainsFunc(journal.Damage, func(d sqlite.Damage) bool { return d.CallsLost }),
	}
	if unfinished, ok := errors.AsType[*sqlite.DamageError](f.checkRepaired()); ok {
		report.Damage, report.Rewound, report.CountsMayBeLow = append(report.Damage, unfinished.Damage...), true, true
	}
	err = f.checkBlobs(ctx)
	if blobs, ok := errors.AsType[*sqlite.DamageError](err); ok && blobs.Repairable {
		report.Damage, report.BlobsLost, err = append(report.Damage, blobs.Damage...), true, nil
	}
	return report, journal, err
}

func (f *folder) repairJournal(ctx context.Context, journal *sqlite.Repair) (kept string, err error) {
	if len(journal.Damage) == 0 {
		return "", nil
	}
	if kept, err = os.MkdirTemp(f.dir, "damaged-"); err != nil {
		return "", err
	}
	return kept, journal.Apply(ctx, kept)
}

// repairRewound takes two steps, and after the first the database looks whole.
func (f *folder) repairRewound(ctx context.Context, journal *sqlite.Repair) (kept string, err error) {
	if err := secret.File(f.path(repairingFile)).Save(ctx, nil); err != nil {
		return "", err
	}
	if kept, err = f.repairJournal(ctx, journal); err != nil {
		return kept, err
	}
	if err := f.expireApprovals(ctx); err != nil {
		return kept, err
	}
	return kept, os.Remove(f.path(repairingFile))
}
