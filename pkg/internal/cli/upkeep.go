package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/host/serve"
)

const dataHelp = "the data folder, as for serve"

func (a *app) addUpkeepCommands(root *cobra.Command) {
	rotate := a.remote("rotate", "Encrypt with a new key from now on, keeping the old ones", func(ctx context.Context, c *client.Client, _ []string) error {
		done, err := c.RotateSecret(ctx)
		if err != nil {
			return err
		}
		return result(a, done, "The root secret's current key is %s. Servers whose credentials were encrypted anew: %d.", done.Key, done.Resealed)
	})
	root.AddCommand(a.applyCommand(), a.backupCommand(), a.restoreCommand(), a.repairCommand(),
		group("secret", "Manage the root secret (operator only)", groupOperate, rotate))
}

// backup is the result of `backup` and of `restore`.
type backup struct {
	File     string `json:"file"`
	Data     string `json:"data"`
	Replaced string `json:"replaced,omitempty"`
}

func (a *app) backupCommand() *cobra.Command {
	var b backup
	cmd := a.command("backup [FILE]", "Copy a local data folder to one file, even while it is served", func(ctx context.Context, args []string) (err error) {
		b.File = cmp.Or(append(args, "")[0], time.Now().UTC().Format("tollgate-20060102-150405.zip"))
		if b.Data, err = a.dataDir(b.Data); err != nil {
			return err
		}
		if err := serve.Backup(ctx, b.Data, b.File); err != nil {
			return err
		}
		return result(a, b, "Wrote %s to %s.\nIt holds the root secret: keep it as safe as the credentials themselves.", b.Data, b.File)
	})
	cmd.Flags().StringVar(&b.Data, "data", "", dataHelp)
	return underHeading(groupOperate, cmd)
}

func (a *app) restoreCommand() *cobra.Command {
	var (
		b     backup
		force bool
	)
	cmd := a.command("restore FILE", "Fill a local data folder from a backup", func(ctx context.Context, args []string) (err error) {
		b.File = args[0]
		if b.Data, err = a.dataDir(b.Data); err != nil {
			return err
		}
		b.Replaced, err = serve.Restore(ctx, b.File, b.Data, force)
		if b.Replaced != "" {
			a.advise("What the folder held is now in %s.", b.Replaced)
		}
		if err != nil {
			return fmt.Errorf("restoring: %w", err)
		}
		return result(a, b, "Restored %s. Counts are as of the backup, and its open approvals have expired.\nKeys and tokens revoked since then work again: revoke them once more.", b.Data)
	})
	cmd.Flags().StringVar(&b.Data, "data", "", dataHelp)
	cmd.Flags().BoolVar(&force, "force", false, "set aside the data that the folder holds")
	return underHeading(groupOperate, cmd)
}
