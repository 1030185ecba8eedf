package console

import (
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
)

// serverUsers is what ends with a server.
type serverUsers struct {
	server client.Server
	Grants []client.Grant
	// held counts the calls that wait for a person, or some of them if moreHeld is set.
	held     int
	moreHeld bool
}

func (req *request) usersOf(server client.Server) (users serverUsers, err error) {
	const mostPages = 10
	users.server = server
	users.Grants, err = req.grantsOf(server.Name)
	query := control.ApprovalQuery{Status: "pending", Paging: control.Paging{Limit: 100}}
	for i := 0; err == nil && i < mostPages && (i == 0 || users.moreHeld); i++ {
		var page client.Page[client.Approval]
		page, err = req.svc.Approvals(req.ctx, req.who, query)
		users.held += len(slices.DeleteFunc(page.Items, func(a client.Approval) bool { return a.Server != server.Name }))
		query.Cursor, users.moreHeld = page.Next, page.Next != ""
	}
	return users, err
}

// Revision leaves out the held calls, which come and go by themselves.
func (u serverUsers) Revision() string {
	facts := append([]string{u.server.ID}, u.server.Policies...)
	for _, grant := range u.Grants {
		facts = append(facts, grant.ID)
	}
	return revisionOf(facts)
}

// Losses names and counts what goes with the server, or is empty.
func (u serverUsers) Losses() string {
	var parts []string
	if len(u.Grants) > 0 {
		parts = append(parts, grantsNamed(u.Grants))
	}
	if u.held > 0 {
		parts = append(parts, map[bool]string{true: "at least "}[u.moreHeld]+counted(u.held, "call")+" waiting for approval")
	}
	if policies := u.server.Policies; len(policies) == 1 {
		parts = append(parts, "the policy "+policies[0])
	} else if len(policies) > 1 {
		parts = append(parts, count(int64(len(policies)))+" policies ("+listed(policies)+")")
	}
	return strings.Join(parts, "; ")
}

func removeServer(req *request) error {
	if err := req.checkConfirmed(req.server()); err != nil {
		return err
	}
	server, err := req.serverSettings()
	if err != nil {
		return err
	}
	users, err := req.usersOf(server.Server)
	if err == nil {
		err = req.checkSeen("what goes with the server", users.Revision())
	}
	if err != nil {
		return err
	}
	n := good("The server %s is removed.", server.Name)
	if server.Declared {
		n = warning("The server %s is removed only for now: it comes back, with a new key, as long as the gateway's own configuration names it.", server.Name)
	}
	if losses := users.Losses(); losses != "" {
		n.Text += " Gone with it: " + losses + "."
	}
	return req.doneAt("servers", n, checkRemoved(req.svc.RemoveServer(req.ctx, req.who, server.Name, true)))
}
