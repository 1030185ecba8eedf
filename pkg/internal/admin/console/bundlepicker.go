package console

import (
	"cmp"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// pickedAtOnce is how many servers a page offers, beside those that were ticked on others.
const pickedAtOnce = 25

// picker is the form in which servers are ticked, for a new bundle or for one that exists.
type picker struct {
	// Bundle is zero for a new one.
	Bundle  bundleView
	Servers []client.Server
	// At is the cursor of the servers that are offered, and Next that of the next ones.
	At, Next string
}

func pickerActions(action string, act handler) actions {
	return actions{action: act, "more": needing(account.Admin, pickerPage)}
}

func pickerPage(req *request) (err error) {
	p, title := picker{At: req.Posted("at")}, "Make a bundle"
	if req.Posted("do") == "more" {
		p.At = req.Posted("next")
	}
	if name := req.server(); name != "" {
		if p.Bundle, err = req.bundle(name); err != nil {
			return err
		}
		title = "Add servers to " + name
	}
	page, err := req.svc.Servers(req.ctx, req.who, control.Paging{Cursor: p.At, Limit: pickedAtOnce})
	if err != nil {
		return err
	}
	for _, name := range first(req.in.PostForm["servers"], 4*account.MaxBundled) {
		if slices.ContainsFunc(page.Items, func(s client.Server) bool { return s.Name == name }) {
			continue
		}
		server, err := optional(req.svc.Server(req.ctx, req.who, name))
		if err != nil {
			return err
		}
		p.Servers = append(p.Servers, server)
	}
	p.Next = page.Next
	p.Servers = slices.DeleteFunc(append(p.Servers, page.Items...), func(s client.Server) bool { return s.ID == "" || p.Bundle.find(s.Name) != nil })
	return show(req, "picker", title, p)
}

// postedEntries returns the servers that were ticked, and the profile if one of them needs it.
func (req *request) postedEntries() (entries []client.BundleEntry, profile string, err error) {
	for _, name := range req.in.PostForm["servers"] {
		entry := client.BundleEntry{Server: name, Alias: req.Posted("alias." + name), Policy: req.Posted("policy." + name)}
		if entries = append(entries, entry); entry.Policy == "" {
			profile = req.Posted("profile")
		}
	}
	if len(entries) == 0 {
		return nil, "", problem.Field("servers", "tick at least one server")
	}
	return entries, profile, nil
}

// placesOf says under which policy the bundle has each of the entries.
func placesOf(b bundleView, entries []client.BundleEntry) string {
	var places []string
	for _, entry := range entries {
		if place := b.find(entry.Server); place != nil {
			places = append(places, place.Server+" under "+cmp.Or(place.Policy, "no policy"))
		}
	}
	return listed(places)
}

func createBundle(req *request) error {
	entries, profile, err := req.postedEntries()
	if err != nil {
		return err
	}
	made, err := req.svc.CreateBundle(req.ctx, req.who, client.NewBundle{Name: req.Posted("name"), Servers: entries, Profile: profile})
	if err != nil {
		return err
	}
	b := bundleView{made}
	n := req.bundleNotice("The bundle is made, with "+placesOf(b, entries)+".", b, entries...)
	return req.doneAt("bundles/"+b.Name, n.leadingTo("bundles/"+b.Name+"/new-grant", "Make a key for it"), nil)
}

func addServers(req *request, _ bundleView) error {
	entries, profile, err := req.postedEntries()
	if err != nil {
		return err
	}
	return req.changeBundle(client.BundleChange{Add: entries, Profile: profile}, func(b bundleView) notice {
		done := "The bundle now has " + placesOf(b, entries) + "."
		if b.Policy != "" {
			done += " " + inForce(b.Policy)
		}
		return req.withPolicyDoubt(req.bundleNotice(done, b, entries...), b.holder(), b.Policy)
	})
}
