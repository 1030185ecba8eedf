package console

import (
	"fmt"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

func bundleActions() actions {
	return actions{
		"place": onBundleAsSeen(changePlace), "govern": onBundleAsSeen(chooseBundlePolicy),
		"take-out": takeOutServer, "switch": switchBundle, "remove": needing(account.Admin, removeBundle),
	}
}

// onBundleAsSeen runs an action on the bundle, if that is as the form showed it.
func onBundleAsSeen(act func(*request, bundleView) error) handler {
	return needing(account.Admin, func(req *request) error {
		bundle, err := req.bundle(req.server())
		if err == nil {
			err = req.checkSeen("the bundle", bundle.Revision())
		}
		if err != nil {
			return err
		}
		return act(req, bundle)
	})
}

// changeBundle makes a change, and goes to the bundle's page with what describe says of the result.
func (req *request) changeBundle(in client.BundleChange, describe func(bundleView) notice) error {
	changed, err := req.svc.UpdateBundle(req.ctx, req.who, req.server(), in)
	if err != nil || len(changed.Changed) == 0 {
		return req.doneAt("bundles/"+req.server(), unchanged(), err)
	}
	n := describe(bundleView{changed.Bundle})
	for _, note := range changed.Notes {
		n = n.but(note)
	}
	return req.doneAt("bundles/"+req.server(), n, nil)
}

// bundleReach adds to what was done whom that affects.
func (req *request) bundleReach(done string, b bundleView) notice {
	switch users, err := req.directReach(b.Name); {
	case err != nil:
		return warning("%s Whom that affects could not be read.", done)
	case users.size() == 0:
		return good("%s The bundle has no grant, so no agent is affected.", done)
	default:
		return good("%s That applies from the next request to %s.", done, users.Who())
	}
}

// bundleNotice also adds what stands in the way of the bundle, or of the entries that the change was about.
func (req *request) bundleNotice(done string, b bundleView, entries ...client.BundleEntry) notice {
	n := req.bundleReach(done, b)
	if why := b.Obstacle(); why != "" {
		n = n.but("All calls are refused, because " + why + ".")
	}
	for _, entry := range entries {
		if place := b.find(entry.Server); place != nil {
			for _, trouble := range placeTroubles(*place) {
				n = n.but(trouble)
			}
			n = req.withPolicyDoubt(n, holder{Name: place.Server}, place.Policy)
		}
	}
	return n
}

// withPolicyDoubt warns if a policy that a notice names does not act as one would think.
func (req *request) withPolicyDoubt(n notice, h holder, policy string) notice {
	if policy == "" {
		return n
	}
	named := fmt.Sprintf("The policy %s of %s", policy, h.Name)
	live, err := req.svc.Policy(req.ctx, req.who, h.Name, policy, 0)
	if err == nil && inShadow(live) {
		return n.but(named + " is in shadow mode, so it refuses no call.")
	}
	var found []rules.Mismatch
	if err == nil && h.Bundle != nil {
		var f *form.Form
		if f, err = req.openPolicy(live); err == nil {
			found = h.mismatchesOf(f, nil)
		}
	}
	if err != nil {
		return n.but(named + " could not be read just now, so calls may be refused.")
	}
	if i := slices.IndexFunc(found, func(m rules.Mismatch) bool { return m.Rule == "/default" }); i >= 0 {
		return n.but(named + " shuts out a server: " + found[i].Message + ".")
	}
	return n
}

func changePlace(req *request, before bundleView) error {
	was := before.find(req.Posted("server"))
	if was == nil {
		return problem.NotFound.Errorf("the bundle has no such server")
	}
	if req.Posted("alias") == "" {
		return problem.Field("alias", "the alias is missing")
	}
	entry, done := client.BundleEntry{Server: was.Server}, "Saved."
	if policy := req.Posted("policy"); policy != was.Policy && policy != "" {
		entry.Policy = policy
		done += fmt.Sprintf(" The policy %s judges the calls of %s.", entry.Policy, entry.Server)
	}
	if req.Posted("alias") != was.Alias {
		entry.Alias = req.Posted("alias")
		done += fmt.Sprintf(" The names of its tools start with %s_, and those with %s_ are refused, as is its old URL.", entry.Alias, was.Alias)
	}
	return req.changeWithPolicy(client.BundleChange{Add: []client.BundleEntry{entry}}, done)
}

// takeOutServer works from any page, unless it also chooses the bundle's policy.
func takeOutServer(req *request) error {
	act := func(req *request, _ bundleView) error {
		return req.changeWithPolicy(client.BundleChange{Remove: []string{req.Posted("server")}}, "The bundle no longer reaches "+req.Posted("server")+".")
	}
	if req.postedBundlePolicy() != nil {
		return onBundleAsSeen(act)(req)
	}
	return act(req, bundleView{})
}

// postedBundlePolicy is the one chosen beside a server, or nil. Rules that name an alias
// must be replaced in the very change that ends the alias.
func (req *request) postedBundlePolicy() *string {
	if req.Posted("own") == "" {
		return nil
	}
	return ifChanged(req, "own", req.Posted("own"))
}

func (req *request) changeWithPolicy(in client.BundleChange, done string) error {
	var chosen string
	if in.Policy = req.postedBundlePolicy(); in.Policy != nil {
		chosen = *in.Policy
		done += " " + inForce(chosen)
	}
	return req.changeBundle(in, func(b bundleView) notice {
		return req.withPolicyDoubt(req.bundleNotice(done, b, in.Add...), b.holder(), chosen)
	})
}

func inForce(policy string) string {
	if policy == "" {
		return "No policy of the bundle's own is in force, so only its servers' policies judge its calls."
	}
	return "Every call must pass the bundle's policy " + policy + ", as well as that of its server."
}

func chooseBundlePolicy(req *request, _ bundleView) error {
	return req.changeBundle(client.BundleChange{Policy: new(req.Posted("own"))}, func(b bundleView) notice {
		return req.withPolicyDoubt(req.bundleNotice(inForce(b.Policy), b), b.holder(), b.Policy)
	})
}

// switchBundle disables a bundle whatever has become of it, and enables it only as it was seen.
func switchBundle(req *request) error {
	if req.Posted("disabled") == "true" {
		return req.changeBundle(client.BundleChange{Disabled: new(true)}, func(b bundleView) notice {
			return req.bundleReach("The bundle is disabled, and refuses every request.", b)
		})
	}
	return onBundleAsSeen(func(req *request, _ bundleView) error {
		return req.changeBundle(client.BundleChange{Disabled: new(false)}, func(b bundleView) notice { return req.bundleNotice("The bundle is enabled.", b) })
	})(req)
}

func removeBundle(req *request) error {
	if err := req.checkConfirmed(req.server()); err != nil {
		return err
	}
	bundle, err := req.bundle(req.server())
	if err != nil {
		return err
	}
	users, err := req.seenUsers(bundle.holder())
	if err != nil {
		return err
	}
	declared, err := req.Declared()
	if err != nil {
		return err
	}
	n := users.removed(good("The bundle %s is removed. Its servers stay.", bundle.Name))
	if declared {
		n = n.but("It comes back, with a new key, as long as the gateway is started with it.")
	}
	return req.doneAt("bundles", n, checkRemoved(req.svc.RemoveBundle(req.ctx, req.who, bundle.Name, true)))
}
