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

// pauseText gives no reason, since a rule with one would list the tools that the bundle hides.
const pauseText = `# tollgate apply is changing this bundle's rules. If it has stopped midway, run it again.
version: "1"
default: deny
`

// pausing is the detail of each of a plan's pauses.
const pausing = "policy " + PausePolicy + ", which refuses every call while its rules change"

// withPauses puts pauses among changes. No paused bundle waits for a server or a new key:
// those are the many steps, and the ones that a cap or a bad address may stop.
func withPauses(changes, pauses []Step) []Step {
	if len(pauses) == 0 {
		return changes
	}
	var before, during, after []Step
	for _, step := range changes {
		switch {
		case step.Kind == "server", step.Kind == "pin":
			before = append(before, step)
		case step.MakesKey():
			after = append(after, step)
		default:
			during = append(during, step)
		}
	}
	return slices.Concat(before, pauses, during, after)
}

// LeftPaused names the bundles that may be paused once the first of these steps has failed.
func LeftPaused(undone []Step) (bundles []string) {
	for _, end := range undone[1:] {
		unbegun := slices.ContainsFunc(undone[1:], func(step Step) bool { return step.Server == end.Server && step.Detail == pausing })
		if end.Action == "remove" && end.Name == PausePolicy && !unbegun {
			bundles = append(bundles, end.Server)
		}
	}
	return bundles
}

func (p *planner) pause(bundle string) Step {
	choose := p.updateBundle(bundle, "", client.BundleChange{Policy: new(PausePolicy)})
	return newStep("update", "bundle", bundle, "", pausing, func(ctx context.Context, to Sink) error {
		if _, err := p.c.PushPolicy(ctx, bundle, PausePolicy, client.PolicyPush{PolicySource: client.PolicySource{Text: pauseText}}); err != nil {
			return err
		}
		return choose.Run(ctx, to)
	})
}

// changesTwice reports whether more than one step changes the rules for the calls to one of
// a bundle's present servers. inForce is the bundle's policy until change is made.
func (p *planner) changesTwice(have client.Bundle, inForce string, change client.BundleChange) bool {
	return slices.ContainsFunc(entries(have), func(entry client.BundleEntry) bool {
		_, moves := entryOf(change.Add, entry.Server)
		update := moves || slices.Contains(change.Remove, entry.Server) || change.Policy != nil
		servers := p.pushed[policyRef{entry.Server, entry.Policy}] || p.pushesException(have.Name, entry.Server)
		bundles := p.pushed[policyRef{have.Name, inForce}]
		return servers && bundles || update && (servers || bundles)
	})
}
