package cli

import (
	"fmt"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

// printFinds says in how many calls the policies found something or withheld the answer, if in any.
func (a *app) printFinds(u client.Usage) error {
	var text string
	var each []string
	for _, name := range audit.FindNames(u.Found) {
		if name != audit.AnyFind {
			each = append(each, fmt.Sprintf("%s %d", plain.Line(name), u.Found[name]))
		}
	}
	if len(each) > 0 {
		text += fmt.Sprintf("\nCalls with a find: %d (%s). See `tollgate logs --found any`.", u.Found[audit.AnyFind], strings.Join(each, ", "))
	}
	if u.Withheld > 0 {
		text += fmt.Sprintf("\nAnswers withheld: %d. See `tollgate logs --outcome withheld`.", u.Withheld)
	}
	if text == "" {
		return nil
	}
	return a.say("%s", text)
}
