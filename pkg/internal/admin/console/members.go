package console

import (
	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
)

// shownSecret is a secret that is shown once.
type shownSecret struct {
	Label, Secret, Advice string
	// Back is the page to go on to.
	Back string
}

func membersPage(req *request) error {
	members, err := req.svc.Members(req.ctx, req.who, control.Paging{Limit: 1000})
	if err != nil {
		return err
	}
	return show(req, "members", "Members", struct {
		Members  []client.Member
		Provider string
	}{members.Items, req.signIn.ProviderHost()})
}

func addMember(req *request) error {
	return req.showToken(req.svc.AddMember(req.ctx, req.who, client.NewMember{Name: req.Posted("name"), Role: req.Posted("role"), Email: req.Posted("email")}))
}

func rotateMember(req *request) error {
	return req.showToken(req.svc.RotateMember(req.ctx, req.who, req.Posted("member")))
}

func (req *request) showToken(member client.MemberToken, err error) error {
	if err != nil {
		return err
	}
	return show(req, "secret", "A token for "+member.Name, shownSecret{"Token", member.Token, req.invitationAdvice(member.Email), "members"})
}

// invitationAdvice is what to tell a new member. Tollgate sends no e-mail.
func (req *request) invitationAdvice(email string) string {
	console := req.site.Base(req.in) + prefix
	if email == "" || req.signIn.ProviderHost() == "" {
		return "With it they can sign in at " + console + " and use the command line."
	}
	return "To invite them, send the address " + console + ", where they sign in as " + email + ". They need the token only for the command line."
}

func updateMember(req *request) error {
	in := client.MemberChange{Role: new(req.Posted("memberRole")), Email: new(req.Posted("memberEmail"))}
	_, err := req.svc.UpdateMember(req.ctx, req.who, req.Posted("member"), in)
	return req.done(saved(), err)
}

func removeMember(req *request) error {
	return req.done(good("Removed."), checkRemoved(req.svc.RemoveMember(req.ctx, req.who, req.Posted("member"))))
}
