package form

import (
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// Rate returns the rate_limit of all_tools, such as "60/minute", or "" if there is none.
func (f *Form) Rate() string {
	if rate := f.root.Get("all_tools").Get("rate_limit"); rate != nil {
		return word(rate, "max") + "/" + word(rate, "window")
	}
	return ""
}

// SetRate returns the policy with another Rate. The rest of all_tools stays.
func (f *Form) SetRate(typed string) (*Form, error) {
	return f.change(func(root *tree.Node) {
		if root.Get("all_tools") == nil {
			root.Add("all_tools", object())
		}
		all := root.Get("all_tools")
		if typed == "" {
			all.Remove("rate_limit")
		} else {
			set(all, "rate_limit", text(strings.ReplaceAll(typed, " ", "")))
		}
		if len(all.Members) == 0 {
			root.Remove("all_tools")
		}
	})
}
