package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

func (a *app) grantCommand() *cobra.Command {
	return alias("agent", group("grant", "Give agents access to servers, and manage it", groupGuard,
		alias("add", a.grantCreate()), a.grantList(), a.grantShow(), a.grantLimits(), a.grantRotate(), a.grantExpire(),
		a.grantChange("revoke ID", "End a grant for good, from the next request on",
			func(ctx context.Context, c *client.Client, args []string) (client.Grant, error) {
				return c.RevokeGrant(ctx, args[0])
			}),
		a.grantChange("disable ID", "Stop a grant's key until it is enabled",
			func(ctx context.Context, c *client.Client, args []string) (client.Grant, error) {
				return c.UpdateGrant(ctx, args[0], client.GrantChange{Disabled: new(true)})
			}),
		a.grantChange("enable ID", "Let a disabled grant's key work again",
			func(ctx context.Context, c *client.Client, args []string) (client.Grant, error) {
				return c.UpdateGrant(ctx, args[0], client.GrantChange{Disabled: new(false)})
			}),
		a.grantChange("attach ID POLICY", "Give a grant another of its server's policies",
			func(ctx context.Context, c *client.Client, args []string) (client.Grant, error) {
				return c.AttachPolicy(ctx, args[0], args[1])
			}),
		a.grantChange("detach ID", "Leave a grant without a policy, so that every call is refused",
			func(ctx context.Context, c *client.Client, args []string) (client.Grant, error) {
				return c.AttachPolicy(ctx, args[0], "")
			}),
		a.grantChange("reset ID", "Start a grant's own counters afresh; shared ones stay",
			func(ctx context.Context, c *client.Client, args []string) (client.Grant, error) {
				return c.ResetGrant(ctx, args[0])
			}),
	))
}

func (a *app) grantChange(use, short string, change func(context.Context, *client.Client, []string) (client.Grant, error)) *cobra.Command {
	return a.remote(use, short, func(ctx context.Context, c *client.Client, args []string) error {
		grant, err := change(ctx, c, args)
		if err != nil {
			return err
		}
		return a.showGrant(grant)
	})
}

func (a *app) showGrant(g client.Grant) error {
	return show(a, g, func() error {
		return a.fields("Grant", g.ID, "Label", g.Label, "Server", g.Server, "Status", g.Status, "Policy", policyOf(g), "URL", g.URL,
			"Expires", formatTime(g.Expires, "never"), "Last use", formatTime(g.LastUse, ""), "Old key works until", formatTime(g.OldKeyUntil, ""))
	})
}

func policyOf(g client.Grant) string { return cmp.Or(g.Policy, "(none)") }

func (a *app) grantShow() *cobra.Command {
	return a.grantChange("show ID", "Show a grant", func(ctx context.Context, c *client.Client, args []string) (client.Grant, error) {
		return c.Grant(ctx, args[0])
	})
}

func (a *app) grantList() *cobra.Command {
	var server string
	cmd := a.remote("list [SERVER]", "List the grants", func(ctx context.Context, c *client.Client, args []string) error {
		return showList(a, c.Grants(ctx, cmp.Or(strings.Join(args, ""), server)), listing[client.Grant]{
			empty:   "There are no grants yet. Make one with `tollgate grant create SERVER LABEL --policy NAME`.",
			headers: []string{"ID", "SERVER", "LABEL", "POLICY", "STATUS", "LAST USE", "EXPIRES"},
			row: func(g client.Grant) []string {
				return []string{g.ID, g.Server, g.Label, policyOf(g), g.Status, formatTime(g.LastUse, "never"), formatTime(g.Expires, "never")}
			},
		})
	})
	cmd.Flags().StringVar(&server, "server", "", "the same as SERVER")
	return cmd
}

func (a *app) grantLimits() *cobra.Command {
	var per []string
	cmd := a.remote("limits ID", "Show what a grant has used and has left", func(ctx context.Context, c *client.Client, args []string) error {
		return showList(a, c.GrantLimits(ctx, args[0], per...), listing[client.Limit]{
			empty:   "The grant has no limits.",
			headers: []string{"COUNTER", "SCOPE", "WINDOW", "USED", "LEFT", "MAX", "RESETS"},
			row: func(l client.Limit) []string {
				const split = "(split)"
				return []string{l.Counter, l.Scope, l.Window, cmp.Or(l.Used, split), cmp.Or(l.Left, split), l.Max, formatTime(l.Resets, "never")}
			},
		})
	})
	cmd.Flags().StringArrayVar(&per, "per", nil, "for a limit with per, show the count of this `value`; repeat it for each path")
	return cmd
}

func (a *app) grantRotate() *cobra.Command {
	var chosen clientFlag
	overlap := durationFlag{Duration: time.Hour}
	cmd := a.remote("rotate ID", "Give a grant a new key, keeping its counts", func(ctx context.Context, c *client.Client, args []string) error {
		grant, err := c.RotateGrant(ctx, args[0], overlap.Duration)
		if err != nil {
			return err
		}
		if grant.OldKeyUntil.IsZero() {
			a.advise("The old key no longer works.")
		} else {
			a.advise("The old key works until %s.", formatTime(grant.OldKeyUntil, ""))
		}
		return a.showKey(grant, chosen)
	})
	cmd.Flags().Var(&overlap, "overlap", "how long the old key goes on working; 0 for one that has leaked")
	chosen.addTo(cmd)
	return cmd
}

func (a *app) grantExpire() *cobra.Command {
	return a.grantChange("expire ID WHEN", "Set a grant's expiry: a duration such as 30d, a date, or never",
		func(ctx context.Context, c *client.Client, args []string) (client.Grant, error) {
			if strings.EqualFold(args[1], "never") {
				return c.UpdateGrant(ctx, args[0], client.GrantChange{NeverExpires: true})
			}
			var expires momentFlag
			if err := expires.Set(args[1]); err != nil {
				return client.Grant{}, usageError{err}
			}
			return c.UpdateGrant(ctx, args[0], client.GrantChange{Expires: expires.At, ExpiresInMs: expires.Distance.Milliseconds()})
		})
}
