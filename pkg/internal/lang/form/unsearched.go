package form

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// IfNothingFound returns the policy as a call meets it whose arguments hold nothing that is sought:
// without the predicates that stop only a call that does. If there is none, that is f itself.
func (f *Form) IfNothingFound() (*Form, error) {
	root, err := tree.ParseJSON(f.JSON)
	if err != nil {
		return nil, err
	}
	if !dropSearches(root) {
		return f, nil
	}
	return Open(string(root.JSON()))
}

func dropSearches(policy *tree.Node) (dropped bool) {
	entries := []*tree.Node{policy.Get("all_tools")}
	if tools := policy.Get("tools"); tools != nil {
		for _, m := range tools.Members {
			entries = append(entries, m.Value)
		}
	}
	for _, entry := range entries {
		for _, effect := range []string{DenyIf, ApproveIf} {
			// An emptied list stays, since a pattern whose entry has no key admits its tools.
			if list := entry.Get(effect); list != nil && slices.ContainsFunc(list.Items, needsFind) {
				list.Items, dropped = slices.DeleteFunc(list.Items, needsFind), true
			}
		}
	}
	for _, included := range items(policy, "include") {
		dropped = dropSearches(included) || dropped
	}
	return dropped
}

func needsFind(predicate *tree.Node) bool {
	return slices.ContainsFunc(items(predicate, "conditions"), func(c *tree.Node) bool {
		return word(c, "op") == OpDetect && word(c, "if_absent") != "true"
	})
}
