package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

func (a *app) accessCommand() *cobra.Command {
	return group("access", "Say who may sign in to a server or bundle", groupGuard, alias("add", a.accessAllow()), a.accessList(), alias("delete", a.accessRemove()))
}

func (a *app) accessAllow() *cobra.Command {
	var in client.NewAccessRule
	cmd := a.remote("allow NAME", "Let people sign in to a server or bundle", func(ctx context.Context, c *client.Client, args []string) error {
		access, err := c.AllowAccess(ctx, args[0], in)
		if err != nil {
			return err
		}
		line := "Allowed " + access.Rule.Whom() + " on " + access.Server + "."
		if !access.Changed {
			line = "Nothing was changed: " + access.Server + " has this rule already."
		}
		return a.showChangedAccess(line, access)
	})
	cmd.Annotations = map[string]string{notEmpty: "before"} // The rule would come last, behind those that it was to narrow.
	cmd.Long = cmd.Short + ".\n\nThe first rule that matches a person applies, and a new rule comes last unless --before is given.\n" +
		"Allowing the same people again changes their rule's policy or place."
	cmd.Example = "  tollgate access allow github --group sre --policy write\n  tollgate access allow github --domain example.com --policy readonly"
	flags := cmd.Flags()
	flags.StringVar(&in.Person, "person", "", "the person with this e-mail address")
	flags.StringVar(&in.Group, "group", "", "everyone in this group, by an admin's word or the identity provider's")
	flags.StringVar(&in.Domain, "domain", "", "everyone with a verified address at exactly this domain")
	flags.BoolVar(&in.Keys, "keys", false, "whoever gives the consent page an agent's key; it needs no identity provider")
	flags.StringVar(&in.Policy, "policy", "", "the server's policy that they get, by default its only one; a bundle and --keys take none")
	flags.StringVar(&in.Before, "before", "", "put it before the rule with this `id`")
	cmd.MarkFlagsOneRequired("person", "group", "domain", "keys")
	cmd.MarkFlagsMutuallyExclusive("person", "group", "domain", "keys")
	return cmd
}

func (a *app) accessList() *cobra.Command {
	return a.remote("list NAME", "List the access rules of a server or bundle, in the order in which they are tried", func(ctx context.Context, c *client.Client, args []string) error {
		access, err := c.Access(ctx, args[0])
		if err != nil {
			return err
		}
		defer a.warnOfAccess(access)
		return show(a, access, func() error { return a.printAccess(access) })
	})
}

func (a *app) accessRemove() *cobra.Command {
	return a.remote("remove NAME ID", "Remove an access rule, from the next request on", func(ctx context.Context, c *client.Client, args []string) error {
		access, err := c.RemoveAccessRule(ctx, args[0], args[1])
		if err != nil {
			return err
		}
		line := "Removed the rule for " + access.Rule.Whom() + "."
		if len(access.Rules) > 0 && !access.Rule.Keys {
			line += " Those whom another rule matches keep access by that one."
		}
		return a.showChangedAccess(line, access)
	})
}

func (a *app) showChangedAccess(line string, access client.ChangedAccess) error {
	defer a.warnOfAccess(access.Access)
	return show(a, access, func() error { return errors.Join(a.say("%s\n", line), a.printAccess(access.Access)) })
}

func (a *app) printAccess(access client.Access) error {
	err := showItems(a, access.Rules, listing[client.AccessRule]{
		empty:   "Nobody may sign in to " + access.Server + ". Let some in with `tollgate access allow " + access.Server + "`.",
		headers: []string{"ID", "ADMITS", "POLICY"},
		row: func(r client.AccessRule) []string {
			policy := cmp.Or(r.Policy, "(removed)")
			if access.Bundle {
				policy = "(the bundle's)"
			} else if r.Keys {
				policy = "(the key's)"
			}
			return []string{r.ID, r.Whom(), policy}
		},
	})
	if err != nil || len(access.Rules) == 0 {
		return err
	}
	return a.say("\nThe URL to hand out: %s", access.URL)
}

func (a *app) warnOfAccess(access client.Access) {
	for _, warning := range access.Warnings {
		a.advise("Warning: %s", warning)
	}
}
