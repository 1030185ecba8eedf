package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/policystore"
)

// Step is one change of a plan.
type Step struct {
	// Action is create, update, revoke or remove.
	Action string `json:"action"`
	// Kind is server, bundle, policy or grant.
	Kind string `json:"kind"`
	// Server is the name of a server or bundle.
	Server string `json:"server"`
	Name   string `json:"name,omitempty"`
	Detail string `json:"detail,omitempty"`

	run func(context.Context, Sink) error
}

// Sink takes what steps yield.
type Sink struct {
	// Key takes a new grant with its key, which cannot be had again.
	Key func(client.GrantKey) error
	// Server takes a server that was added or changed, with the deployment's warning.
	Server func(client.Server)
}

// Run makes the change.
func (s Step) Run(ctx context.Context, to Sink) error { return s.run(ctx, to) }

// MakesKey reports whether Run will use its Sink's Key.
func (s Step) MakesKey() bool { return s.Kind == "grant" && s.Action == "create" }

func (s Step) String() string {
	text := strings.TrimSuffix(fmt.Sprintf("%s %s %s/%s", s.Action, s.Kind, s.Server, s.Name), "/")
	if s.Detail != "" {
		text += " (" + s.Detail + ")"
	}
	return text
}

// Plan is the difference between a file and a tenant.
type Plan struct {
	// stops switch things off, changes make what the file names, and starts
	// switch things on.
	stops, changes, starts []Step
	// pauses have bundles refuse every call until the changes to their rules are made.
	pauses []Step
	// Recreates make the file's grants that were revoked anew. Someone may have
	// revoked them in an emergency.
	Recreates []Step
	// Prunes take away what the file does not name, each after whatever uses it.
	Prunes []Step
	// Ends are the prunes that end bundles' keys. They come before the changes, which
	// may let those keys do more.
	Ends []Step
	// CannotPrune says why the plan must not be run with its prunes, or is nil.
	CannotPrune error
}

// Consent says which of a plan's steps are taken besides the usual ones.
type Consent struct{ Recreate, Prune bool }

// Steps returns what to do, in an order in which nothing that is off before the
// run or after it serves a call under rules that are half changed.
func (p Plan) Steps(to Consent) []Step {
	if !to.Recreate {
		p.Recreates = nil
	}
	if !to.Prune {
		p.Prunes, p.Ends = nil, nil
	}
	return slices.Concat(p.stops, p.Ends, withPauses(p.changes, p.pauses), p.Recreates, p.Prunes, p.starts)
}

type planner struct {
	Plan
	c        *client.Client
	now      time.Time
	file     File
	declared map[string]client.Declaration
	// pushed has the policies whose content the plan changes.
	pushed map[policyRef]bool
}

// policyRef names a policy of a server or bundle.
type policyRef struct{ holder, name string }

// Plan compares the file with the tenant, and changes nothing.
func (f File) Plan(ctx context.Context, c *client.Client, now time.Time) (Plan, error) {
	p := &planner{c: c, now: now, file: f, pushed: map[policyRef]bool{}}
	live, err := client.Collect(c.Servers(ctx))
	if err != nil {
		return Plan{}, err
	}
	if p.declared, err = declarations(ctx, c); err != nil {
		return Plan{}, err
	}
	bundles, err := p.liveBundles(ctx, live)
	if err != nil {
		return Plan{}, err
	}
	byName, named := map[string]client.Server{}, map[string]bool{}
	for _, have := range live {
		byName[have.Name] = have
	}
	for _, want := range f.servers {
		named[want.Name] = true
		if err := p.server(ctx, want, byName[want.Name]); err != nil {
			return Plan{}, fmt.Errorf("server %s: %w", want.Name, err)
		}
	}
	if err := p.bundles(ctx, bundles); err != nil {
		return Plan{}, err
	}
	for _, have := range live {
		// Such a server belongs to the flags or file of serve.
		if _, declared := p.declared[have.Name]; declared || have.Command || named[have.Name] {
			continue
		}
		p.Prunes = append(p.Prunes, Step{"remove", "server", have.Name, "", "with its policies and grants", func(ctx context.Context, _ Sink) error {
			return c.RemoveServer(ctx, have.Name, true)
		}})
	}
	p.CannotPrune = p.checkPrunes(bundles)
	return p.Plan, nil
}

func (p *planner) add(step Step) { p.changes = append(p.changes, step) }

// The details of the steps that addToggle plans.
const disabling, enabling = "disabled: true", "disabled: false"

// addToggle plans a step that disables or enables something.
func (p *planner) addToggle(disabled bool, step Step) {
	if disabled {
		step.Detail = disabling
		p.stops = append(p.stops, step)
	} else {
		step.Detail = enabling
		p.starts = append(p.starts, step)
	}
}

// server plans one of the file's servers. have is zero if the tenant lacks it.
func (p *planner) server(ctx context.Context, want server, have client.Server) (err error) {
	var live holdings
	if have.Name != "" {
		if live, err = p.holdings(ctx, want.Name); err != nil {
			return err
		}
	}
	if want.URL == "" {
		if err := p.checkAddressless(want, live); err != nil {
			return err
		}
	}
	if have.Name == "" {
		p.add(Step{"create", "server", want.Name, "", "", func(ctx context.Context, to Sink) error {
			added, err := p.c.AddServer(ctx, want.NewServer)
			if err == nil {
				to.Server(added)
			}
			return err
		}})
	} else if err := p.updateServer(ctx, want); err != nil {
		return err
	}
	p.policies(want.Name, want.policies, live.policies)
	return p.grantsAndPrunes(want.Name, want.contents, live, &p.Prunes)
}

// holdings are the policies and grants of a server or bundle.
type holdings struct {
	policies []client.Policy
	grants   []client.Grant
}

func (h holdings) hasPolicy(name string) bool {
	return slices.ContainsFunc(h.policies, func(have client.Policy) bool { return have.Name == name })
}

// holdings says which policies are damaged, if the deployment can tell.
func (p *planner) holdings(ctx context.Context, server string) (live holdings, err error) {
	live.policies, err = client.Collect(p.c.CheckedPolicies(ctx, server))
	if client.CannotCheck(err) {
		live.policies, err = client.Collect(p.c.Policies(ctx, server))
	}
	if err == nil {
		live.grants, err = client.Collect(p.c.Grants(ctx, server))
	}
	return live, err
}

// grantsAndPrunes plans the grants of a server or bundle, and the pruning of its policies.
// The pruning of its grants is added to revocations.
func (p *planner) grantsAndPrunes(holder string, want contents, live holdings, revocations *[]Step) error {
	sparedGrant, sparedPolicies := p.spared(holder, want, live)
	unnamed, err := p.grants(holder, want.grants, live.grants, sparedGrant)
	*revocations = append(*revocations, unnamed...)
	for _, have := range live.policies {
		if !want.namesPolicy(have.Name) && !slices.Contains(sparedPolicies, have.Name) {
			p.Prunes = append(p.Prunes, p.removePolicy(holder, have.Name))
		}
	}
	return err
}

func (p *planner) removePolicy(holder, name string) Step {
	return Step{"remove", "policy", holder, name, "", func(ctx context.Context, _ Sink) error {
		return p.c.DeletePolicy(ctx, holder, name, false)
	}}
}

// updateServer lets the deployment compare, since it never returns a secret.
func (p *planner) updateServer(ctx context.Context, want server) error {
	change := client.ServerChange{URL: want.URL, Headers: want.Headers, ReplaceHeaders: want.URL != "", RemoveOAuth: want.noOAuth, ServerSettings: want.ServerSettings}
	trial := change
	trial.DryRun = true
	preview, err := p.c.UpdateServer(ctx, want.Name, trial)
	if err != nil {
		return err
	}
	update := func(detail string, change client.ServerChange) Step {
		return Step{"update", "server", want.Name, "", detail, func(ctx context.Context, to Sink) error {
			changed, err := p.c.UpdateServer(ctx, want.Name, change)
			if err == nil {
				to.Server(changed.Server)
			}
			return err
		}}
	}
	if i := slices.Index(preview.Changed, "disabled"); i >= 0 {
		preview.Changed = slices.Delete(preview.Changed, i, i+1)
		p.addToggle(*want.Disabled, update("", client.ServerChange{ServerSettings: client.ServerSettings{Disabled: want.Disabled}}))
	}
	change.Disabled = nil
	if len(preview.Changed) == 0 {
		return nil
	}
	if preview.CredentialsDropped {
		preview.Changed = append(preview.Changed, "the old origin's credentials are dropped")
	}
	p.add(update(strings.Join(preview.Changed, ", "), change))
	return nil
}

// policies plans the pushes.
func (p *planner) policies(holder string, want []policy, live []client.Policy) {
	byName := map[string]client.Policy{}
	for _, have := range live {
		byName[have.Name] = have
	}
	for _, w := range want {
		have, action, detail := byName[w.name], "create", ""
		switch same := have.Hash == policystore.Hash(w.file.JSON); {
		case same && !have.Damaged:
			continue
		case same:
			action, detail = "update", "mends its damaged stored copy"
		case have.Version > 0:
			action, detail = "update", fmt.Sprintf("replaces version %d by %s", have.Version, have.By)
		}
		push := client.PolicyPush{PolicySource: client.PolicySource{Text: string(w.file.Text), Includes: map[string]string{}}, Base: &have.Version}
		for path, text := range w.file.Includes {
			push.Includes[path] = string(text)
		}
		p.pushed[policyRef{holder, w.name}] = true
		p.add(Step{action, "policy", holder, w.name, detail, func(ctx context.Context, _ Sink) error {
			_, err := p.c.PushPolicy(ctx, holder, w.name, push)
			return err
		}})
	}
}
