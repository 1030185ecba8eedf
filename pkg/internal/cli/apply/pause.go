package apply

import (
	"context"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

// PausePolicy names the policy that refuses a bundle's calls while a run changes its rules.
// A call passes two policies, so where both change no order is safe: a rule that moves from
// one to the other is in neither for a moment. Disabling would not do, since the next run
// could not tell what a run had left disabled from what someone has disabled.
const PausePolicy = "apply-pause"

const pauseText = `# tollgate apply is changing this bundle's rules. If it has stopped midway, run it again.
version: "1"
default: deny
tools:
  "*": {action: deny, reason: The rules of this bundle are being changed. Try again shortly.}
`

func (p *planner) pause(bundle string) Step {
	choose := p.updateBundle(bundle, "", client.BundleChange{Policy: new(PausePolicy)})
	return Step{"update", "bundle", bundle, "", "policy " + PausePolicy + ", which refuses every call while its rules change", func(ctx context.Context, to Sink) error {
		if _, err := p.c.PushPolicy(ctx, bundle, PausePolicy, client.PolicyPush{PolicySource: client.PolicySource{Text: pauseText}}); err != nil {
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
