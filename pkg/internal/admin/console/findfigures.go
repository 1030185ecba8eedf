package console

import (
	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

// shownFinds is how many detectors and patterns the overview lists.
const shownFinds = 16

// findFigures counts the calls of a period by what the policies found in them.
type findFigures struct {
	Any, Withheld cell
	ByName        []namedCell
	// Unlisted is set if ByName leaves names out, and Folded if the totals did.
	Unlisted, Folded bool
}

type namedCell struct {
	Name string
	cell
}

func findFiguresOf(totals billing.Totals, period selection) findFigures {
	calls := func(name string) cell { return cell{totals.Found[name], period.of("found", name).Log("")} }
	f := findFigures{
		Any:      calls(audit.AnyFind),
		Withheld: cell{totals.Withheld, period.of("outcome", string(relay.Blocked)).Log("")},
		Folded:   totals.Found[audit.OtherFinds] > 0,
	}
	for _, name := range audit.FindNames(totals.Found) {
		if name != audit.AnyFind && name != audit.OtherFinds {
			f.ByName = append(f.ByName, namedCell{name, calls(name)})
		}
	}
	f.ByName, f.Unlisted = first(f.ByName, shownFinds), len(f.ByName) > shownFinds
	return f
}
