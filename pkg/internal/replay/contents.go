package replay

import (
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/inspect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

// Concealed reports whether something has been redacted in a recorded name.
func Concealed(name string) bool {
	return strings.Contains(name, "[redacted:") || name == rules.Concealed
}

// DraftOf returns a file as the draft of a server's policy, or of the bundle's if there is one.
func DraftOf(file *source.File, bundle *account.Bundle) (Draft, error) {
	draft := Draft{Policy: file.Policy, Bundle: bundle}
	if !draft.HasResults() || !draft.HasMarks() { // Only marks depend on an answer.
		return draft, nil
	}
	doc, err := rules.Load(file.JSON)
	if err != nil {
		return draft, err
	}
	draft.Withholds = slices.ContainsFunc(slices.Concat(doc.Results, doc.ToolResults), func(r *rules.Results) bool {
		return r.MaxBytes > 0 || !r.Block.Empty()
	})
	return draft, nil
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
