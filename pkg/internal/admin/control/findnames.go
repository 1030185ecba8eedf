package control

import (
	"cmp"
	"context"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

// FindNames lists what a search can ask to have been found, beside a tenant's custom patterns.
func FindNames() []string { return append([]string{audit.AnyFind}, detect.Names()...) }

// checkFindName passes a near miss of a detector's name, since a custom pattern may be called so.
func checkFindName(name string) error {
	if name == "" || name == audit.OtherFinds || rules.CanNameFinds(name) {
		return nil
	}
	return problem.Field("found", "%q cannot be the name of one detector or pattern%s", plain.Cut(name, 40), adviseFindName(name))
}

// adviseFindName ends a message about a name that stands for nothing.
func adviseFindName(name string) string {
	return cmp.Or(tree.Suggest(name, detect.Names()), "; use a custom pattern's name, or one of "+strings.Join(FindNames(), ", "))
}

func isFindName(_ context.Context, _, name string) (bool, error) {
	return name == audit.AnyFind || name == audit.OtherFinds || audit.IsDetector(name), nil
}
