package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

func (a *app) grantCreate() *cobra.Command {
	var (
		policy  string
		expires momentFlag
	)
	cmd := a.remote("create SERVER LABEL", "Make a key for one agent", func(ctx context.Context, c *client.Client, args []string) error {
		grant, err := c.CreateGrant(ctx, client.NewGrant{
			Server: args[0], Label: args[1], Policy: policy, Expires: expires.at, ExpiresInMs: expires.distance.Milliseconds(),
		})
		if err != nil {
			return err
		}
		if grant.Policy == "" {
			a.advise("The grant has no policy, so every call is refused. Give it one: tollgate grant attach %s POLICY", grant.ID)
		}
		return result(a, grant, "Grant: %s\nURL:   %s\nKey:   %s\n\nThe key is shown only this once.", grant.ID, grant.URL, grant.Key)
	})
	cmd.Flags().StringVar(&policy, "policy", "", "the name of one of the server's policies")
	cmd.Flags().Var(&expires, "expires", "when the key stops working: a duration such as 30d, or a date")
	return cmd
}
