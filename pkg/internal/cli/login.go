package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

// session is whom a deployment takes the user for.
type session struct {
	URL string `json:"url"`
	client.Identity
}

func (a *app) showSession(c *client.Client, who client.Identity) error {
	return result(a, session{c.URL(), who}, "You are %s (%s) in tenant %s at %s.", who.Name, who.Role, who.Tenant, c.URL())
}

func (a *app) loginCommand() *cobra.Command {
	var token string
	cmd := a.command("login URL", "Save a deployment and a token for later commands", func(ctx context.Context, args []string) (err error) {
		if token, err = a.loginToken(token); err != nil {
			return err
		}
		c, err := client.New(args[0], token, client.Options{})
		if err != nil {
			return usageError{err}
		}
		who, err := c.Identity(ctx)
		if err != nil {
			return err
		}
		saved, _ := json.Marshal(target{URL: c.URL(), Token: token}) //nolint:gosec,errchkjson // Saving the token is the point, and strings always encode.
		if err := a.saveUserFile(ctx, loginFile, saved); err != nil {
			return fmt.Errorf("saving the login: %w", err)
		}
		return a.showSession(c, who)
	})
	cmd.Long = "Checks a token and saves it, readable only by you. The token comes from --token,\nTOLLGATE_TOKEN or standard input, in that order.\n\n" + secretHelp
	cmd.Flags().StringVar(&token, "token", "", "the operator's or a member's token")
	return underHeading(groupOperate, cmd)
}

func (a *app) loginToken(given string) (string, error) {
	if given != "" {
		return a.expandSecrets(given)
	}
	if token := a.Getenv("TOLLGATE_TOKEN"); token != "" {
		return token, nil
	}
	return a.secretFromStdin("Token")
}

func (a *app) logoutCommand() *cobra.Command {
	return underHeading(groupOperate, a.command("logout", "Forget the saved deployment and token", func(context.Context, []string) error {
		path, err := a.userPath(loginFile)
		if err != nil {
			return err
		}
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("forgetting the login: %w", err)
		}
		return result(a, client.Removal{Done: true}, "No login is saved now.")
	}))
}

func (a *app) whoamiCommand() *cobra.Command {
	return underHeading(groupOperate, a.remote("whoami", "Show which deployment commands act on, and as whom", func(ctx context.Context, c *client.Client, _ []string) error {
		who, err := c.Identity(ctx)
		if err != nil {
			return err
		}
		return a.showSession(c, who)
	}))
}
