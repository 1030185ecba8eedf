package replay

import (
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/inspect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// Concealed reports whether something has been redacted in a recorded name.
func Concealed(name string) bool {
	return strings.Contains(name, "[redacted:") || name == rules.Concealed
}

// refusedForAnswers reports whether all_tools refused the call for a find that its kept arguments do
// not explain. That was then in its answers to a server's questions, which are never recorded.
func (c *Call) refusedForAnswers(foundAgain policy.Found) bool {
	if c.Decision != audit.Deny || len(c.Found) == 0 || !strings.Contains(c.Rule, "/all_tools/") {
		return false
	}
	var known inspect.List
	for name := range c.Found {
		if foundAgain[name] > 0 {
			return false
		}
		if d, builtIn := detect.Named(name); builtIn {
			known.Detectors = known.Detectors.With(d)
		}
	}
	return rules.Conceal(known, new(work.Meter), string(c.Kept))[0] == string(c.Kept)
}
