package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

func (a *app) policyListCommand() *cobra.Command {
	return a.remote("list SERVER", "List the policies of a server or bundle", func(ctx context.Context, c *client.Client, args []string) error {
		return showList(a, c.Policies(ctx, args[0]), listing[client.Policy]{
			empty:   "There is no policy yet. Add one with `tollgate policy push " + args[0] + " NAME FILE`.",
			headers: []string{"NAME", "VERSION", "BY", "AT"},
			row: func(p client.Policy) []string {
				if p.InForce {
					p.Name += " (in force)"
				}
				return []string{p.Name, strconv.Itoa(p.Version), p.By, formatTime(p.At, "")}
			},
		})
	})
}

func (a *app) policyHistoryCommand() *cobra.Command {
	return a.remote("history SERVER NAME", "List a policy's versions, the newest first", func(ctx context.Context, c *client.Client, args []string) error {
		return showList(a, c.PolicyHistory(ctx, args[0], args[1]), listing[client.Policy]{
			headers: []string{"VERSION", "BY", "AT", "HASH", "NOTE"},
			row: func(p client.Policy) []string {
				note := ""
				if p.Restores > 0 {
					note = fmt.Sprintf("rollback to version %d", p.Restores)
				}
				return []string{strconv.Itoa(p.Version), p.By, formatTime(p.At, ""), fmt.Sprintf("%.12s", p.Hash), note}
			},
		})
	})
}

// policyVersionArg reads the optional argument at i as 3 or v3. Left out, it is 0.
func policyVersionArg(args []string, i int) (int, error) {
	if i >= len(args) {
		return 0, nil
	}
	version, err := strconv.Atoi(strings.TrimPrefix(args[i], "v"))
	if err != nil || version < 1 {
		return 0, usagef("%q is not a version; `tollgate policy history` shows their numbers", args[i])
	}
	return version, nil
}

func (a *app) policyShowCommand() *cobra.Command {
	var canonical bool
	cmd := a.remote("show SERVER NAME [VERSION]", "Print a policy as its author wrote it", func(ctx context.Context, c *client.Client, args []string) error {
		version, err := policyVersionArg(args, 2)
		if err != nil {
			return err
		}
		p, err := c.Policy(ctx, args[0], args[1], version)
		if err != nil {
			return err
		}
		return show(a, p, func() error {
			about := fmt.Sprintf("Version %d, by %s at %s.", p.Version, plain.Line(p.By), formatTime(p.At, ""))
			if p.Bundle && !p.InForce {
				about += " It is not in force."
			}
			if version == 0 {
				about += fmt.Sprintf(" Push an edit with --base %d --base-id %s, and it cannot overwrite another.", p.Version, p.ID)
			}
			a.advise("%s", about)
			if canonical {
				return a.say("%s", plain.Indent(p.Document))
			}
			return a.say("%s", strings.TrimSuffix(plain.UnixLines(p.Text), "\n"))
		})
	})
	cmd.Flags().BoolVar(&canonical, "canonical", false, "print the JSON that is enforced, with includes folded in")
	return cmd
}

// policySide is one side of a comparison.
type policySide struct{ label, text string }

func (a *app) policyDiffCommand() *cobra.Command {
	cmd := a.remote("diff SERVER NAME [FROM] [TO]", "Compare two versions of a policy, or the live one with a file", func(ctx context.Context, c *client.Client, args []string) error {
		from, to, err := a.policySides(ctx, c, args[0], args[1], args[2:])
		if err != nil {
			return err
		}
		diff := udiff.Unified(from.label, to.label, from.text, to.text)
		return show(a, map[string]string{"from": from.label, "to": to.label, "diff": diff}, func() error {
			if diff == "" {
				a.advise("The rules of %s and %s are the same.", from.label, to.label)
				return nil
			}
			return a.say("%s", strings.TrimSuffix(diff, "\n"))
		})
	})
	cmd.Long = cmd.Short + ".\n\nFROM and TO are version numbers or files. With neither, it shows the latest change; with one\n" +
		"version, the changes since; with one file, what pushing it would change. It compares the\nJSON that is enforced, so comments and layout make no difference and includes do."
	return cmd
}

func (a *app) policySides(ctx context.Context, c *client.Client, server, name string, given []string) (from, to policySide, err error) {
	live, err := c.Policy(ctx, server, name, 0)
	if err != nil {
		return from, to, err
	}
	side := func(which string) (policySide, error) {
		if version, err := policyVersionArg([]string{which}, 0); err == nil {
			p, err := c.Policy(ctx, server, name, version)
			return policySide{fmt.Sprintf("%s version %d", name, version), plain.Indent(p.Document) + "\n"}, err
		}
		file, err := a.validPolicyFile(which)
		if err != nil {
			return policySide{}, err
		}
		return policySide{which, plain.Indent(file.JSON) + "\n"}, nil
	}
	switch _, notVersion := policyVersionArg(given, 0); {
	case len(given) == 0:
		given = []string{strconv.Itoa(max(live.Version-1, 1)), strconv.Itoa(live.Version)}
	case len(given) == 1 && notVersion != nil:
		given = []string{strconv.Itoa(live.Version), given[0]}
	case len(given) == 1:
		given = []string{given[0], strconv.Itoa(live.Version)}
	}
	if from, err = side(given[0]); err == nil {
		to, err = side(given[1])
	}
	return from, to, err
}

func (a *app) policyRollbackCommand() *cobra.Command {
	var base policyBase
	cmd := a.remote("rollback SERVER NAME [VERSION]", "Make a copy of an earlier version live; by default, the one before", func(ctx context.Context, c *client.Client, args []string) error {
		version, err := policyVersionArg(args, 2)
		if err != nil {
			return err
		}
		pushed, err := c.RollbackPolicy(ctx, args[0], args[1], client.PolicyRollback{Version: version, Base: base.given(), BaseID: base.id})
		if err != nil {
			return err
		}
		return a.showPushed(pushed)
	})
	return base.addTo(cmd, "")
}

func (a *app) policyRemoveCommand() *cobra.Command {
	var force bool
	var base policyBase
	cmd := a.remote("remove SERVER NAME", "Remove a policy with its history", func(ctx context.Context, c *client.Client, args []string) error {
		if base.given() != nil && base.version < 1 {
			return usagef("--base takes a version, and they start at 1")
		}
		if err := c.RemovePolicy(ctx, args[0], args[1], client.PolicyRemoval{Force: force, Base: base.version, BaseID: base.id}); err != nil {
			return err
		}
		return result(a, client.Removal{Done: true}, "Removed policy %s.", args[1])
	})
	cmd.Flags().BoolVar(&force, "force", false, "remove it though grants or bundles use it; the calls that it judged are then refused")
	return base.addTo(cmd, "")
}
