package apply

import (
	"context"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

// A call through a bundle passes two policies, so where both change no order is safe: a
// rule that moves from one to the other is in neither for a moment. Such a bundle is
// paused. That is done by a policy, since the next run could not tell a bundle that a run
// had left disabled from one that someone has disabled.
const (
	pausePolicy = "apply-pause"
	pauseText   = `# tollgate apply is changing this bundle's rules. If it has stopped midway, run it again.
version: "1"
default: deny
tools:
  "*": {action: deny, reason: The rules of this bundle are being changed. Try again shortly.}
`
)

func (p *planner) pause(bundle string) Step {
	choose := p.updateBundle(bundle, "", client.BundleChange{Policy: new(pausePolicy)})
	return Step{"update", "bundle", bundle, "", "policy " + pausePolicy + ", which refuses every call while its rules change", func(ctx context.Context, to Sink) error {
		if _, err := p.c.PushPolicy(ctx, bundle, pausePolicy, client.PolicyPush{PolicySource: client.PolicySource{Text: pauseText}}); err != nil {
			return err
		}
		return choose.Run(ctx, to)
	}}
}

// changesTwice reports whether more than one step changes the rules for the calls to one of
// a bundle's present servers. inForce is the bundle's policy until change is made.
func (p *planner) changesTwice(have client.Bundle, inForce string, change client.BundleChange) bool {
	return slices.ContainsFunc(entries(have), func(entry client.BundleEntry) bool {
		_, moves := entryOf(change.Add, entry.Server)
		update := moves || slices.Contains(change.Remove, entry.Server) || change.Policy != nil
		servers, bundles := p.pushed[policyRef{entry.Server, entry.Policy}], p.pushed[policyRef{have.Name, inForce}]
		return servers && bundles || update && (servers || bundles)
	})
}
