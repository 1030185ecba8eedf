package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/policies"
)

type readyPolicy struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

func (a *app) policyReadyCommand() *cobra.Command {
	cmd := a.command("ready [NAME]", "List the ready policies, or print one", func(_ context.Context, args []string) error {
		all, err := readyPolicies()
		if err != nil {
			return err
		}
		if len(args) == 0 {
			return showItems(a, all, listing[readyPolicy]{headers: []string{"NAME", "DESCRIPTION"}, row: readyPolicy.row})
		}
		name := strings.TrimSuffix(tree.Keyword(args[0]), ".json")
		if text := policies.Text(name + ".json"); text != nil {
			_, err := a.Stdout.Write(text)
			return err
		}
		var names []string
		for _, p := range all {
			names = append(names, p.Name)
		}
		return usagef("there is no ready policy %s%s", tree.Quote(args[0]), tree.Choices(name, names))
	})
	cmd.Example = "  tollgate policy ready secrets > secrets.json"
	return cmd
}

func readyPolicies() (all []readyPolicy, err error) {
	for _, file := range policies.Names() {
		root, err := tree.ParseJSON(policies.Text(file))
		if err != nil {
			return nil, err
		}
		all = append(all, readyPolicy{strings.TrimSuffix(file, ".json"), root.Get("description").Text})
	}
	return all, nil
}

// row has the description's first sentence.
func (p readyPolicy) row() []string {
	first, _, _ := strings.Cut(p.Description, ". ")
	return []string{p.Name, strings.TrimSuffix(first, ".")}
}
