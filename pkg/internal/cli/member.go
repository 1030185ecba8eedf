package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

const (
	roleHelp  = "viewer reads; approver also decides approvals; policy_manager also edits and attaches policies; admin does everything"
	emailHelp = "the address with which the member may sign in to the console"
)

func (a *app) memberCommand() *cobra.Command {
	return group("member", "Manage who may administer the tenant", groupOperate,
		alias("create", a.memberAdd()), a.memberList(), a.memberUpdate(), a.memberRotate(), alias("delete", a.memberRemove()))
}

func (a *app) memberAdd() *cobra.Command {
	var in client.NewMember
	cmd := a.remote("add NAME", "Add a member with a token of their own", func(ctx context.Context, c *client.Client, args []string) error {
		in.Name = args[0]
		member, err := c.AddMember(ctx, in)
		if err != nil {
			return err
		}
		return result(a, member, "Added %s as %s. %s", member.Name, member.Role, tokenAdvice("Their token", member.Token, c))
	})
	cmd.Flags().StringVar(&in.Role, "role", "viewer", roleHelp)
	cmd.Flags().StringVar(&in.Email, "email", "", emailHelp)
	return cmd
}

func (a *app) memberList() *cobra.Command {
	return a.remote("list", "List the members", func(ctx context.Context, c *client.Client, _ []string) error {
		return showList(a, c.Members(ctx), listing[client.Member]{
			empty:   "There are no members yet. Add one with `tollgate member add NAME --role ROLE`.",
			headers: []string{"NAME", "ROLE", "E-MAIL", "ADDED"},
			row:     func(m client.Member) []string { return []string{m.Name, m.Role, m.Email, formatTime(m.Created, "")} },
		})
	})
}

func (a *app) memberUpdate() *cobra.Command {
	var (
		role, email string
		cmd         *cobra.Command
	)
	cmd = a.remote("update NAME", "Change a member's role or address", func(ctx context.Context, c *client.Client, args []string) error {
		var change client.MemberChange
		if cmd.Flags().Changed("role") {
			change.Role = &role
		}
		if cmd.Flags().Changed("email") {
			change.Email = &email
		}
		member, err := c.UpdateMember(ctx, args[0], change)
		if err != nil {
			return err
		}
		return show(a, member, func() error { return a.fields("Member", member.Name, "Role", member.Role, "E-mail", member.Email) })
	})
	cmd.Flags().StringVar(&role, "role", "", roleHelp)
	cmd.Flags().StringVar(&email, "email", "", emailHelp+"; empty removes it")
	cmd.MarkFlagsOneRequired("role", "email")
	return cmd
}

func (a *app) memberRotate() *cobra.Command {
	return a.remote("rotate NAME", "Give a member a new token, ending the old one", func(ctx context.Context, c *client.Client, args []string) error {
		member, err := c.RotateMember(ctx, args[0])
		if err != nil {
			return err
		}
		return result(a, member, "%s", tokenAdvice("The new token of "+member.Name, member.Token, c))
	})
}

func (a *app) memberRemove() *cobra.Command {
	return a.remote("remove NAME", "End a member's access, from the next request on", func(ctx context.Context, c *client.Client, args []string) error {
		if err := c.RemoveMember(ctx, args[0]); err != nil {
			return err
		}
		return result(a, client.Removal{Done: true}, "Removed member %s.", args[0])
	})
}
