package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/internal/host/serve"
)

func (a *app) repairCommand() *cobra.Command {
	var (
		dir  string
		opts serve.RepairOptions
	)
	cmd := a.command("repair", "Save what can be saved of a damaged data folder, and say what is lost", func(ctx context.Context, _ []string) (err error) {
		if dir, err = a.dataDir(dir); err != nil {
			return err
		}
		report, err := serve.Repair(ctx, dir, opts)
		if err != nil {
			return err
		}
		return result(a, report, "%s", describeRepair(report))
	})
	cmd.Flags().StringVar(&dir, "data", "", dataHelp)
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "say what a repair would save and lose, and change nothing")
	cmd.Flags().BoolVar(&opts.KeepCounts, "keep-counts", false, "raise no count to make up for lost calls")
	return underHeading(groupOperate, cmd)
}

func describeRepair(r serve.RepairReport) string {
	if len(r.Damage) == 0 {
		return fmt.Sprintf("Found no damage in %s, and changed nothing.\nPolicies are checked by `tollgate doctor`, while serve runs.", r.Data)
	}
	var text strings.Builder
	line := func(when bool, format string, args ...any) {
		if when {
			fmt.Fprintf(&text, format+"\n", args...)
		}
	}
	const most = 20
	for _, d := range r.Damage[:min(len(r.Damage), most)] {
		line(true, "%s %s.", d.File, d.Problem)
		line(d.Mended, "  Nothing is lost: its checksum shows what it held.")
		line(d.Bytes > 0, "  Lost: %d bytes, about %d changes. A call makes two: its admission and its outcome.", d.Bytes, d.Changes)
		line(d.Documents > 0, "  Lost: the last %d writes of settings and other documents.", d.Documents)
		line(d.CallsLost, "  Calls may be missing between %s and %s.",
			formatTime(d.After, "the first start"), formatTime(d.Before, "the last stop"))
	}
	line(len(r.Damage) > most, "There are %d more faults, which --json lists.", len(r.Damage)-most)
	line(true, "\nChanges saved from the journal: %d.", r.Saved)
	line(r.Raised > 0, "Counts raised by what the lost calls may have used: %d. (--keep-counts raises none.)", r.Raised)
	line(r.CountsMayBeLow, "Counts may be too low, so a limit may let more through until its window ends. Lost calls are not in the log or the bill.")
	line(r.Rewound, "Open approvals expire. Keys and tokens that were revoked lately may work again: revoke them once more, and check your latest changes.")
	line(r.BlobsLost, "A repair cannot bring back blobs; a backup can. Calls are refused until you push each policy and pin each server again.")
	line(r.Kept != "", "The damaged files are kept in %s.", r.Kept)
	if !r.Repaired {
		return text.String() + "Nothing was changed. To repair the folder, run this again without --dry-run."
	}
	return text.String() + "The folder is repaired, and `tollgate serve` can start."
}
