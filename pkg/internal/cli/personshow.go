package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

func (a *app) personShow() *cobra.Command {
	return a.remote("show EMAIL", "Show all that a person can reach and has connected, with its last use", func(ctx context.Context, c *client.Client, args []string) error {
		p, err := c.Person(ctx, args[0])
		if err != nil {
			return err
		}
		return show(a, p, func() error {
			return errors.Join(
				a.fields("Person", p.Email, "Status", p.Status, "Groups", groupsOf(p.Person), "Last sign-in", formatTime(p.SignedIn, "never"),
					"Provider", p.Issuer, "Also the member", p.Member),
				section(a, "Access by signing in", p.Reach, []string{"SERVER", "BY THE RULE FOR", "POLICY", "STATUS", "URL"}, reachRow),
				section(a, "Grants", p.Grants, []string{"ID", "SERVER", "CREDENTIAL", "POLICY", "STATUS", "LAST USE", "EXPIRES"}, personGrantRow),
				section(a, "Connected clients", p.Clients, []string{"ID", "SERVER", "CALLS ITSELF", "REDIRECTS TO", "LAST TOKEN", "ENDS"}, connectedRow),
				section(a, "Upstream accounts", p.Accounts, []string{"SERVER", "KIND", "CONNECTED", "EXPIRED", "LENT FOR SCANS"}, upstreamAccountRow))
		})
	})
}

// section prints a table under a title.
func section[T any](a *app, title string, items []T, headers []string, row func(T) []string) error {
	if len(items) == 0 {
		return a.say("\n%s: none", title)
	}
	return errors.Join(a.say("\n%s:", title), showItems(a, items, listing[T]{headers: headers, row: row}))
}

func reachRow(r client.Reach) []string {
	policy := cmp.Or(r.Policy, "(none)")
	if r.Bundle {
		var policies []string
		for _, s := range r.Servers {
			policies = append(policies, s.Server+"="+cmp.Or(s.Policy, "(none)"))
		}
		if r.Policy != "" {
			policies = append(policies, "and the bundle's "+r.Policy)
		}
		policy = strings.Join(policies, ", ")
	}
	return []string{r.Server, r.Rule.Whom(), withExceptions(policy, r.Bundle, r.Exceptions), client.Grant{Bundle: r.Bundle, Status: "active", Stopped: r.Stopped}.Standing(), r.URL}
}

func personGrantRow(g client.Grant) []string {
	credential := "the key " + g.Label
	switch {
	case g.OwnKey:
		credential = "sign-in, and their own key"
	case g.SignedIn:
		credential = "sign-in"
	}
	return []string{g.ID, g.Server, credential, policyOf(g), g.Standing(), formatTime(g.LastUse, "never"), formatTime(g.Expires, "never")}
}

func upstreamAccountRow(u client.UpstreamAccount) []string {
	return []string{u.Server, u.Kind, formatTime(u.Connected, ""), yesNo(u.Expired), yesNo(u.Lent)}
}

func connectedRow(c client.ConnectedClient) []string {
	return []string{c.ID, c.Server, c.Name, c.RedirectsTo, formatTime(c.Refreshed, ""), formatTime(c.Expires, "")}
}
