package console

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// pinState is a server's pin as a page shows it. Its diff is zero if there is no
// pin, or if Damage says why that cannot be read.
type pinState struct {
	client.PinDiff
	Damage   string
	serverID string
	pinned   bool
}

func (req *request) pinOf(server client.Server) (p pinState, err error) {
	p.serverID, p.pinned = server.ID, server.Pinned
	if server.Pinned {
		p.PinDiff, err = req.svc.ExpectedDiff(req.ctx, req.who, server.Name)
	}
	if damage, ok := errors.AsType[*problem.Error](err); ok {
		p.Damage, err = damage.ConsoleText(), nil
	}
	return p, err
}

// Revision stands for the pin and for every change that it holds.
func (p pinState) Revision() string {
	return revisionOf(fmt.Sprint(p.serverID, p.pinned, p.Pinned.UnixMilli(), p.Review))
}

// Held names the tools that are refused until someone accepts them.
func (p pinState) Held() string { return listed(namesOf(p.Changes, true)) }

// namesOf returns the tools that a pin gains or changes, with or without the definitions that were seen earlier.
func namesOf(changes []client.ToolChange, withEarlier bool) (names []string) {
	for _, change := range changes {
		if change.Change != "removed" && (withEarlier || !change.Earlier) {
			names = append(names, change.Name)
		}
	}
	return slices.Compact(names)
}

// seenPin returns the server's pin if it is still as the form showed it.
func (req *request) seenPin() (client.Server, pinState, error) {
	server, err := req.svc.Server(req.ctx, req.who, req.server())
	if err != nil {
		return server, pinState{}, err
	}
	p, err := req.pinOf(server)
	if err == nil {
		err = req.checkSeen("the server's pin, or one of its tools,", p.Revision())
	}
	return server, p, err
}

type changesView struct {
	pinState
	// Unknown names tools that the pin has refused since the scan, and that no change shows.
	Unknown  []string
	Refusals refusals
}

// Earlier reports whether a definition is shown that the last scan contradicts.
func (v changesView) Earlier() bool {
	return slices.ContainsFunc(v.Changes, func(c client.ToolChange) bool { return c.Earlier })
}

func changesPage(req *request) error {
	server, err := req.svc.Server(req.ctx, req.who, req.server())
	if err != nil {
		return err
	}
	page := changesView{pinState: pinState{serverID: server.ID, pinned: true}}
	if page.PinDiff, err = req.svc.ExpectedDiff(req.ctx, req.who, server.Name); err != nil {
		return err
	}
	calls, err := req.recentCalls()
	if err != nil {
		return err
	}
	held := namesOf(page.Changes, true)
	for _, call := range calls[server.ID] {
		unexplained := call.Rule == audit.Pinned && !page.AllHeld && call.Time.After(page.Scanned) && call.Time.After(page.Pinned)
		if unexplained && !slices.Contains(held, call.Tool) && !slices.Contains(page.Unknown, call.Tool) {
			page.Unknown = append(page.Unknown, call.Tool)
		}
	}
	if page.Refusals, err = req.refusalsOf(server.Name, held); err != nil {
		return err
	}
	return show(req, "changes", "Changed tools", page)
}

// postedReview is never empty, which would pin whatever the server lists.
func (req *request) postedReview() client.PinRequest {
	return client.PinRequest{Review: cmp.Or(req.Posted("review"), "none"), Seen: req.Posted("seen") != ""}
}

func pinServer(req *request) error {
	if _, _, err := req.seenPin(); err != nil {
		return err
	}
	pinned, err := req.svc.PinServer(req.ctx, req.who, req.server(), req.postedReview())
	return req.done(good("These definitions are pinned (%s). A tool that is added or changes is refused until you accept it.", counted(pinned.Tools, "tool")), err)
}

func acceptChanges(req *request) error {
	server, before, err := req.seenPin()
	if err != nil {
		return err
	}
	in := req.postedReview()
	// A definition that was too large to keep cannot be accepted.
	accepted := namesOf(slices.DeleteFunc(before.Changes, func(c client.ToolChange) bool { return c.Earlier && c.Diff == "" }), in.Seen)
	refused, err := req.refusalsOf(server.Name, accepted)
	if err != nil {
		return err
	}
	_, err = req.svc.PinServer(req.ctx, req.who, server.Name, in)
	return req.doneAt("servers/"+server.Name, acceptedNotice(server, accepted, refused), err)
}

func acceptedNotice(server client.Server, accepted []string, refused refusals) notice {
	n := good("The definitions that the server lists now are pinned.")
	if len(accepted) > 0 {
		n = good("The new definitions are pinned: %s.", listed(accepted))
	}
	if server.Disabled {
		n = n.but("The server is disabled, so every call is still refused.")
	}
	for _, r := range refused.ByPolicy {
		n = n.but(fmt.Sprintf("The policy %s still refuses %s to %s.", r.Name(), listed(r.Tools), r.Users.Who()))
	}
	if refused.Unread > 0 {
		n = n.but(fmt.Sprintf("Of the policies in use, %d were not checked.", refused.Unread))
	}
	if len(refused.ByPolicy) > 0 {
		r := refused.ByPolicy[0]
		n = n.leadingTo(r.Page(), "Edit "+r.Policy)
	}
	return n
}

func unpinServer(req *request) error {
	server, before, err := req.seenPin()
	if err != nil {
		return err
	}
	n := good("The server's tools may change freely again.")
	if held := before.Held(); held != "" {
		n.Text += " The pin no longer holds back " + held + "."
	}
	return req.done(n, checkRemoved(req.svc.UnpinServer(req.ctx, req.who, server.Name)))
}

// refusals are the policies in use that refuse some tools, whatever their arguments.
type refusals struct {
	ByPolicy []refusal
	// Unread counts the policies that were not checked.
	Unread int
}

type refusal struct {
	policyRef
	Tools []string
	Users reach
}

// policiesInUse returns each policy that judges someone's calls of a server.
func (req *request) policiesInUse(server string) (all []refusal, err error) {
	reached, err := req.serverReach(server)
	users := reached.byPolicy()
	delete(users, "")
	for _, name := range slices.Sorted(maps.Keys(users)) {
		all = append(all, refusal{policyRef: policyRef{Holder: server, Policy: name}, Users: users[name]})
	}
	for _, place := range reached.Places {
		through := reached.of(func(name string) bool { return name == place.Bundle })
		if place.BundlePolicy != "" && through.size() > 0 {
			all = append(all, refusal{policyRef: policyRef{place.Bundle, place.BundlePolicy, place.Alias}, Users: through})
		}
	}
	return all, err
}

func (req *request) refusalsOf(server string, tools []string) (found refusals, err error) {
	const mostPolicies = 20
	if len(tools) == 0 {
		return found, nil
	}
	inUse, err := req.policiesInUse(server)
	if err != nil {
		return found, err
	}
	found.Unread = len(inUse)
	for _, r := range first(inUse, mostPolicies) {
		r.Tools, err = req.refusedBy(r.policyRef, tools)
		if _, unreadable := errors.AsType[*problem.Error](err); unreadable {
			continue
		} else if err != nil {
			return found, err
		}
		found.Unread--
		if len(r.Tools) > 0 {
			found.ByPolicy = append(found.ByPolicy, r)
		}
	}
	return found, nil
}

// refusedBy returns those of the tools that a policy refuses whatever their arguments.
func (req *request) refusedBy(p policyRef, tools []string) ([]string, error) {
	live, err := req.svc.Policy(req.ctx, req.who, p.Holder, p.Policy, 0)
	if err != nil {
		return nil, err
	}
	return control.InPolicyTurn(req.ctx, len(live.Document), func() ([]string, error) {
		compiled, err := policy.Compile(live.Document)
		if err != nil || compiled.Shadow() {
			return nil, err
		}
		budget := new(policy.Budget)
		return slices.DeleteFunc(slices.Clone(tools), func(tool string) bool {
			return rulingWithin(budget, compiled, p.sees(tool)).Verdict != "deny"
		}), nil
	})
}
