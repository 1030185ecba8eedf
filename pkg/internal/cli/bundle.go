package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

func (a *app) bundleCommand() *cobra.Command {
	return group("bundle", "Put many servers behind one key and one URL", groupGuard,
		alias("add", a.bundleCreate()), a.bundleList(), a.bundleShow(), a.bundleUpdate(), alias("delete", a.bundleRemove()),
		a.bundleSwitch("disable", "Refuse every request to a bundle, from the next one on", true),
		a.bundleSwitch("enable", "Let a disabled bundle be called again", false),
	)
}

const profileHelp = "--profile scans each server that names no policy, and pushes that profile's policy to it. It\n" +
	"overwrites none: if the profile's name is taken by other rules, the new policy gets a number."

// bundleFlags are what `bundle create` and `bundle update` share.
type bundleFlags struct {
	aliases []string
	profile string
}

func (f *bundleFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.aliases, "alias", nil, "what starts the names of a server's tools, as `SERVER=ALIAS`; may be repeated")
	cmd.Flags().StringVar(&f.profile, "profile", "", "give this profile's policy to each server that names none: read-only, strict or recommended")
}

// entries reads servers given as SERVER or SERVER=POLICY, with their aliases. An alias of
// any other server is returned apart.
func (f *bundleFlags) entries(servers []string) (entries, renamed []client.BundleEntry, err error) {
	for _, text := range servers {
		server, policy, hasPolicy := strings.Cut(text, "=")
		if server == "" || hasPolicy && policy == "" {
			return nil, nil, usagef("give each server as SERVER=POLICY, or as SERVER with --profile; one has an empty part")
		}
		entries = append(entries, client.BundleEntry{Server: server, Policy: policy})
	}
	if f.profile != "" && !slices.ContainsFunc(entries, func(e client.BundleEntry) bool { return e.Policy == "" }) {
		return nil, nil, usagef("--profile applies to the servers that are added without a policy, and there is none")
	}
	for _, text := range f.aliases {
		server, as, _ := strings.Cut(text, "=")
		i := slices.IndexFunc(entries, func(e client.BundleEntry) bool { return e.Server == server })
		switch {
		case server == "" || as == "":
			return nil, nil, usagef("--alias takes SERVER=ALIAS")
		case i < 0:
			renamed = append(renamed, client.BundleEntry{Server: server, Alias: as})
		case entries[i].Alias != "":
			return nil, nil, usagef("--alias names a server twice")
		default:
			entries[i].Alias = as
		}
	}
	return entries, renamed, nil
}

func (a *app) bundleCreate() *cobra.Command {
	var flags bundleFlags
	cmd := a.remote("create NAME SERVER=POLICY…", "Make a bundle of servers, each under one of its policies", func(ctx context.Context, c *client.Client, args []string) error {
		servers, others, err := flags.entries(args[1:])
		if err != nil {
			return err
		}
		if len(others) > 0 {
			return usagef("--alias names a server that is not among the bundle's; it takes SERVER=ALIAS")
		}
		b, err := c.CreateBundle(ctx, client.NewBundle{Name: args[0], Servers: servers, Profile: flags.profile})
		if err != nil {
			return err
		}
		defer a.warnOfBundle(b)
		return show(a, b, func() error {
			return errors.Join(a.say("Made bundle %s, at %s.\n", b.Name, b.Endpoint), a.bundledTable(b),
				a.say("\nNext, give an agent a key: tollgate grant create %s LABEL", b.Name))
		})
	})
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		return namedArgs([]string{"NAME", "SERVER=POLICY"})(cmd, args[:min(len(args), 2)])
	}
	cmd.Long = cmd.Short + ".\n\n" + profileHelp
	cmd.Example = "  tollgate bundle create team github linear --profile read-only\n  tollgate bundle create ops github=triage linear=main --alias github=gh"
	flags.addTo(cmd)
	return cmd
}

func (a *app) bundleUpdate() *cobra.Command {
	var (
		flags       bundleFlags
		add, remove []string
		policy      string
		noPolicy    bool
		cmd         *cobra.Command
	)
	cmd = a.remote("update NAME", "Change a bundle's servers, their aliases and policies, or its own policy", func(ctx context.Context, c *client.Client, args []string) error {
		added, renamed, err := flags.entries(add)
		if err != nil {
			return err
		}
		change := client.BundleChange{Add: append(added, renamed...), Remove: remove, Profile: flags.profile}
		switch chosen := cmd.Flags().Changed("policy"); {
		case len(renamed) > 0 && flags.profile != "":
			return usagef("with --profile, --alias may name only servers in --add; change other aliases in a command of their own")
		case chosen && (policy == "" || noPolicy):
			return usagef("give either --policy with a name, or --no-policy")
		case chosen || noPolicy:
			change.Policy = &policy
		}
		b, err := c.UpdateBundle(ctx, args[0], change)
		if err != nil {
			return err
		}
		defer a.warnOfBundle(b.Bundle)
		for _, note := range b.Notes {
			a.advise("%s", note)
		}
		if len(b.Changed) == 0 {
			return result(a, b, "Bundle %s: changed nothing.", b.Name)
		}
		return result(a, b, "Changed bundle %s:\n  %s", b.Name, strings.Join(b.Changed, "\n  "))
	})
	cmd.Long = "Changes what the flags name, all at once or not at all.\n\n" + profileHelp
	flags.addTo(cmd)
	cmd.Flags().StringArrayVar(&add, "add", nil, "add a server, or give one another policy, as `SERVER=POLICY`; may be repeated")
	cmd.Flags().StringArrayVar(&remove, "remove", nil, "take this `SERVER` out; may be repeated")
	cmd.Flags().StringVar(&policy, "policy", "", "the `name` of the bundle's own policy to put in force")
	cmd.Flags().BoolVar(&noPolicy, "no-policy", false, "put none of the bundle's own policies in force; those of its servers still hold")
	return cmd
}

func (a *app) bundleSwitch(name, short string, disabled bool) *cobra.Command {
	return a.remote(name+" NAME", short, func(ctx context.Context, c *client.Client, args []string) error {
		b, err := c.UpdateBundle(ctx, args[0], client.BundleChange{Disabled: &disabled})
		if err != nil {
			return err
		}
		return result(a, b.Bundle, "Bundle %s is %sd.", b.Name, name)
	})
}

func (a *app) bundleRemove() *cobra.Command {
	return a.removeCommand("bundle", "Remove a bundle with its own policies; its servers stay", "also end the grants that use it", (*client.Client).RemoveBundle)
}
