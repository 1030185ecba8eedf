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
	// Kind is server, policy or grant.
	Kind   string `json:"kind"`
	Server string `json:"server"`
	Name   string `json:"name,omitempty"`
	Detail string `json:"detail,omitempty"`

	run func(context.Context, KeySink) error
}

// KeySink takes a new grant with its key, which cannot be had again.
type KeySink func(client.GrantKey) error

// Run makes the change.
func (s Step) Run(ctx context.Context, keys KeySink) error { return s.run(ctx, keys) }

// MakesKey reports whether Run will use its KeySink.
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
	// Prunes take away what the file does not name, each after whatever uses it.
	Prunes []Step
}

// Steps returns what to do, in an order in which nothing that is off before the
// run or after it serves a call under rules that are half changed.
func (p Plan) Steps(prune bool) []Step {
	if !prune {
		p.Prunes = nil
	}
	return slices.Concat(p.stops, p.changes, p.Prunes, p.starts)
}

type planner struct {
	Plan
	c   *client.Client
	now time.Time
}

// Plan compares the file with the tenant, and changes nothing.
func (f File) Plan(ctx context.Context, c *client.Client, now time.Time) (Plan, error) {
	p := &planner{c: c, now: now}
	live, err := client.Collect(c.Servers(ctx))
	if err != nil {
		return Plan{}, err
	}
	exists, named := map[string]bool{}, map[string]bool{}
	for _, have := range live {
		exists[have.Name] = true
	}
	for _, want := range f.servers {
		named[want.Name] = true
		if err := p.server(ctx, want, exists[want.Name]); err != nil {
			return Plan{}, fmt.Errorf("server %s: %w", want.Name, err)
		}
	}
	for _, have := range live {
		// A command server belongs to the flags or file of serve.
		if !have.Command && !named[have.Name] {
			p.Prunes = append(p.Prunes, Step{"remove", "server", have.Name, "", "with its policies and grants", func(ctx context.Context, _ KeySink) error {
				return c.RemoveServer(ctx, have.Name, true)
			}})
		}
	}
	return p.Plan, nil
}

func (p *planner) add(step Step) { p.changes = append(p.changes, step) }

// addToggle plans a step that disables or enables something.
func (p *planner) addToggle(disabled bool, step Step) {
	step.Detail = fmt.Sprintf("disabled: %t", disabled)
	if disabled {
		p.stops = append(p.stops, step)
	} else {
		p.starts = append(p.starts, step)
	}
}

func (p *planner) server(ctx context.Context, want server, exists bool) (err error) {
	var (
		policies []client.Policy
		grants   []client.Grant
	)
	if exists {
		if err := p.updateServer(ctx, want); err != nil {
			return err
		}
		if policies, err = p.livePolicies(ctx, want.Name); err != nil {
			return err
		}
		if grants, err = client.Collect(p.c.Grants(ctx, want.Name)); err != nil {
			return err
		}
	} else {
		p.add(Step{"create", "server", want.Name, "", "", func(ctx context.Context, _ KeySink) error {
			_, err := p.c.AddServer(ctx, want.NewServer)
			return err
		}})
	}
	unnamed := p.policies(want, policies)
	err = p.grants(want, grants)
	for _, name := range unnamed {
		p.Prunes = append(p.Prunes, Step{"remove", "policy", want.Name, name, "", func(ctx context.Context, _ KeySink) error {
			return p.c.DeletePolicy(ctx, want.Name, name, false)
		}})
	}
	return err
}

// livePolicies says which are damaged, if the deployment can tell.
func (p *planner) livePolicies(ctx context.Context, server string) ([]client.Policy, error) {
	policies, err := client.Collect(p.c.CheckedPolicies(ctx, server))
	if client.CannotCheck(err) {
		return client.Collect(p.c.Policies(ctx, server))
	}
	return policies, err
}

// updateServer lets the deployment compare, since it never returns a secret.
func (p *planner) updateServer(ctx context.Context, want server) error {
	change := client.ServerChange{URL: want.URL, Headers: want.Headers, ReplaceHeaders: true, ServerSettings: want.ServerSettings}
	trial := change
	trial.DryRun = true
	preview, err := p.c.UpdateServer(ctx, want.Name, trial)
	if err != nil {
		return err
	}
	update := func(detail string, change client.ServerChange) Step {
		return Step{"update", "server", want.Name, "", detail, func(ctx context.Context, _ KeySink) error {
			_, err := p.c.UpdateServer(ctx, want.Name, change)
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

// policies plans the pushes, and returns the live policies that want lacks.
func (p *planner) policies(want server, live []client.Policy) (unnamed []string) {
	byName := map[string]client.Policy{}
	for _, have := range live {
		byName[have.Name] = have
		if !slices.ContainsFunc(want.policies, func(w policy) bool { return w.name == have.Name }) {
			unnamed = append(unnamed, have.Name)
		}
	}
	for _, w := range want.policies {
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
		p.add(Step{action, "policy", want.Name, w.name, detail, func(ctx context.Context, _ KeySink) error {
			_, err := p.c.PushPolicy(ctx, want.Name, w.name, push)
			return err
		}})
	}
	return unnamed
}
