package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

const attachHelp = `With --for, the policy is an exception: it judges the grant's calls for that long, at most 30d, and then
its standing policy does again. For a bundle's grant, write ALIAS=POLICY. Without --for, a running exception ends.`

func (a *app) grantAttach() *cobra.Command {
	var length durationFlag
	cmd := a.eachGrant("attach GRANT… POLICY", "Give grants another of their server's policies, for good or for a time",
		func(ctx context.Context, c *client.Client, id, policy string) (client.Grant, error) {
			if !length.given {
				return a.attachPolicy(ctx, c, id, policy)
			}
			exception := client.NewException{Policy: policy, ForMs: length.Milliseconds()}
			if alias, name, aliased := strings.Cut(policy, "="); aliased {
				exception.Alias, exception.Policy = alias, name
			}
			g, err := c.MakeException(ctx, id, exception)
			if err == nil && g.Standing() != "active" {
				a.advise("The calls of %s are refused all the same: %s.", g.Label, g.Standing())
			}
			return a.tellReplaced(g, orLacking(err, "exceptions"))
		})
	cmd.Long += "\n\n" + attachHelp
	cmd.Flags().Var(&length, "for", "make it an exception, which ends by itself after this long")
	return cmd
}

func (a *app) attachPolicy(ctx context.Context, c *client.Client, id, policy string) (client.Grant, error) {
	return a.tellReplaced(c.AttachPolicy(ctx, id, policy))
}

func (a *app) tellReplaced(g client.Grant, err error) (client.Grant, error) {
	if err == nil && g.Replaced != nil {
		a.advise("This ended an exception of %s: %s.", g.Label, exceptionOf(*g.Replaced, g.Bundle))
	}
	return g, err
}

func (a *app) grantEndException() *cobra.Command {
	var alias string
	cmd := a.eachGrant("end-exception GRANT…", "End grants' exceptions early, from the next request on",
		func(ctx context.Context, c *client.Client, id, _ string) (client.Grant, error) {
			g, err := c.EndExceptions(ctx, id, alias)
			return g, orLacking(err, "exceptions")
		})
	cmd.Flags().StringVar(&alias, "alias", "", "for a bundle's grant, end only the exception for this server")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("alias") && alias == "" {
			return usagef("give --alias a value, or leave it out to end every exception")
		}
		return nil
	}
	return cmd
}

// orLacking explains the answer of a deployment whose version does not have a route.
func orLacking(err error, what string) error {
	if p, ok := errors.AsType[*client.Problem](err); ok && p.Status == http.StatusNotFound && strings.HasPrefix(p.Detail, "the API has no such route") {
		return &client.Problem{Title: p.Title, Status: p.Status, Detail: "the deployment's version has no " + what + ", so nothing was changed; upgrade the deployment"}
	}
	return err
}

// withExceptions words a standing policy together with the exceptions that replace it.
func withExceptions(standing string, bundle bool, exceptions []client.Exception) string {
	var words []string
	for _, e := range exceptions {
		words = append(words, exceptionOf(e, bundle))
	}
	switch {
	case len(words) == 0:
		return standing
	case bundle:
		return standing + ", but " + strings.Join(words, " and ")
	}
	return words[0] + ", then " + standing
}

func exceptionOf(e client.Exception, bundle bool) string {
	text := fmt.Sprintf("%s until %s", cmp.Or(e.Policy, "(removed)"), formatTime(e.Until, ""))
	if bundle {
		return cmp.Or(e.Alias, e.Server+" (not in the bundle)") + "=" + text
	}
	return text
}
