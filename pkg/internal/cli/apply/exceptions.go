package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

func (p *planner) noteExceptions(grants []client.Grant) {
	for _, have := range grants {
		if have.Exceptions != nil {
			p.excepted[have.ID] = have
		}
	}
}

// pushesException reports whether the plan changes a policy that an exception gives a bundle's server.
func (p *planner) pushesException(bundle, server string) bool {
	for _, have := range p.excepted {
		if e := have.ExceptionFor(server); e != nil && have.Server == bundle && p.pushed[policyRef{server, e.Policy}] {
			return true
		}
	}
	return false
}

// spareExceptions keeps from pruning each policy that a running exception uses, and tells of the
// exceptions. Those in a bundle that the file does not name count too.
func (p *planner) spareExceptions(ctx context.Context, bundles []client.Bundle) error {
	for _, have := range bundles {
		if len(p.prunes) == 0 || p.file.namesBundle(have.Name) || p.prunesBundle(have.Name) {
			continue
		}
		grants, err := client.Collect(p.c.Grants(ctx, have.Name))
		if err != nil {
			return err
		}
		p.noteExceptions(grants)
	}
	spared := map[policyRef]bool{}
	for _, have := range p.excepted {
		for _, e := range have.Running() {
			spared[policyRef{e.Server, e.Policy}] = true
			p.Exceptions = append(p.Exceptions, fmt.Sprintf("Grant %s/%s is under the policy %s/%s until %s. That exception goes on, and its policy is not pruned.",
				have.Server, have.Label, e.Server, cmp.Or(e.Policy, "(removed)"), e.Until.Format(time.RFC3339)))
		}
	}
	slices.Sort(p.Exceptions)
	p.prunes = slices.DeleteFunc(p.prunes, func(step Step) bool { return step.Kind == "policy" && spared[policyRef{step.Server, step.Name}] })
	return nil
}
