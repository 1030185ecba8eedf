package cli

import (
	"context"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/agree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

// compareMarks adds to check what shows when file, as a bundle's own policy, meets those of its servers.
func (a *app) compareMarks(ctx context.Context, file *source.File, name string, check *policyCheck) error {
	c, err := a.client()
	if err != nil {
		return err
	}
	bundle, err := c.Bundle(ctx, name)
	if err != nil {
		return err
	}
	parties := agree.Bundle{agree.PartyOf("this policy", file.Policy)}
	for _, place := range bundle.Servers {
		if place.Policy == "" {
			continue
		}
		var compiled *policy.Policy
		if live, err := c.Policy(ctx, place.Server, place.Policy, 0); err == nil {
			compiled, _ = policy.Compile(live.Document) // One that cannot be read is warned of.
		}
		parties = append(parties, agree.PartyOf(agree.Name(place.Server, place.Policy), compiled))
	}
	check.Warnings = parties.Unanswered(check.Warnings)
	for _, warning := range parties.Warnings() {
		check.Mismatches = append(check.Mismatches, rules.Mismatch{Rule: "/tools", Message: plain.Line(warning)})
	}
	return ctx.Err()
}

// stillWarned leaves out that a mark is never set, where the deployment knows a policy which sets it.
func stillWarned(warnings []source.Diagnostic, pushed client.PushedPolicy) []source.Diagnostic {
	return slices.DeleteFunc(warnings, func(d source.Diagnostic) bool {
		return agree.SaysNeverSet(d) && !slices.ContainsFunc(pushed.Warnings, func(w client.PolicyWarning) bool { return w.Message == d.Message })
	})
}
