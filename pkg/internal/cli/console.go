package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

func (a *app) addConsoleCommand(root *cobra.Command) {
	var noBrowser bool
	cmd := a.remote("console", "Open the web console, signed in", func(ctx context.Context, c *client.Client, _ []string) error {
		link, err := c.SignInLink(ctx)
		if err != nil {
			return err
		}
		if !noBrowser && !a.json {
			a.openInBrowser(link.URL)
		}
		return result(a, link, "This link signs in as you. It works once, until %s:\n\n  %s", formatTime(link.Expires, ""), link.URL)
	})
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the link")
	root.AddCommand(underHeading(groupWatch, cmd))
}
