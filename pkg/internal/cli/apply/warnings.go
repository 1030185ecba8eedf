package apply

import (
	"context"
	"fmt"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

// BundleWarnings returns the deployment's doubts about the file's bundles, if steps that have been
// taken changed a bundle or a policy. Only the finished rules tell, say, whether their marks agree.
func (f File) BundleWarnings(ctx context.Context, c *client.Client, taken []Step) (warnings []string) {
	if !slices.ContainsFunc(taken, func(s Step) bool { return s.Kind == "bundle" || s.Kind == "policy" }) {
		return nil
	}
	for _, want := range f.bundles {
		have, err := c.Bundle(ctx, want.name)
		if err != nil {
			have.Warnings = []string{fmt.Sprintf("it could not be checked afterwards: %v", err)}
		}
		for _, warning := range have.Warnings {
			warnings = append(warnings, "bundle "+want.name+": "+warning)
		}
	}
	return warnings
}
