package console

import (
	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
)

// revealed is a secret that is shown once.
type revealed struct {
	Label, Secret, Advice string
	// Back is the page to go on to.
	Back string
}

func membersPage(v *visit) error {
	members, err := v.svc.Members(v.ctx, v.who, control.Paging{Limit: 1000})
	if err != nil {
		return err
	}
	return show(v, "members", "Members", struct {
		Members  []client.Member
		Provider string
	}{members.Items, v.signIn.ProviderHost()})
}

func addMember(v *visit) error {
	return v.showToken(v.svc.AddMember(v.ctx, v.who, client.NewMember{Name: v.Posted("name"), Role: v.Posted("role"), Email: v.Posted("email")}))
}

func rotateMember(v *visit) error {
	return v.showToken(v.svc.RotateMember(v.ctx, v.who, v.Posted("member")))
}

func (v *visit) showToken(member client.MemberToken, err error) error {
	if err != nil {
		return err
	}
	return show(v, "secret", "A token for "+member.Name, revealed{"Token", member.Token, v.invitation(member.Email), "members"})
}

// invitation is what to tell a new member. Tollgate sends no e-mail.
func (v *visit) invitation(email string) string {
	console := v.site.Base(v.r) + prefix
	if email == "" || v.signIn.ProviderHost() == "" {
		return "With it they can sign in at " + console + " and use the command line."
	}
	return "To invite them, send the address " + console + ", where they sign in as " + email + ". They need the token only for the command line."
}

func updateMember(v *visit) error {
	in := client.MemberChange{Role: new(v.Posted("memberRole")), Email: new(v.Posted("memberEmail"))}
	_, err := v.svc.UpdateMember(v.ctx, v.who, v.Posted("member"), in)
	return v.done("saved", err)
}

func removeMember(v *visit) error {
	return v.done("removed", removed(v.svc.RemoveMember(v.ctx, v.who, v.Posted("member"))))
}
