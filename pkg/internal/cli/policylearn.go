package cli

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

func (a *app) policyLearnCommand() *cobra.Command {
	var (
		since, until momentFlag
		in           client.LearnRequest
		output       string
		force        bool
	)
	cmd := a.remote("learn SERVER", "Draft the least privilege that recorded calls needed", func(ctx context.Context, c *client.Client, args []string) error {
		in.Since, in.Until = a.between(since, until)
		if slices.Contains([]string{".json", ".jsonc"}, strings.ToLower(filepath.Ext(output))) {
			in.Format = "json"
		}
		learnt, err := c.LearnPolicy(ctx, args[0], in)
		toFile := output != "" && output != "-"
		if err == nil && toFile {
			err = writePolicy(output, learnt.Text, force)
		}
		if err != nil {
			return err
		}
		for _, warning := range learnt.Warnings {
			a.advise("Warning: %s", plain.Line(warning))
		}
		if !toFile {
			return show(a, learnt, func() error { return a.sayText(learnt.Text) })
		}
		return result(a, learnt, "Wrote %s. Calls learnt from: %d. Left out: %d. Read it, then:\n  tollgate policy push %s NAME %[1]s",
			plain.Line(output), learnt.Calls, learnt.LeftOut, plain.Line(args[0]))
	})
	cmd.Long = cmd.Short + ".\n\nThe draft allows only what was used, within twice the peak, and keeps the approvals and other\n" +
		"restrictions of today. Nothing is pushed. SERVER may be a bundle, whose own policy the draft then is."
	cmd.Example = "  tollgate policy learn files --grant editor --since 7d -o learnt.yaml"
	cmd.Flags().Var(&since, "since", sinceHelp+" (default 7d before --until)")
	cmd.Flags().Var(&until, "until", untilHelp)
	addGrantFilter(cmd, &in.Grant)
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the policy to this file: as JSON with comments if it ends in .json or .jsonc, or else as YAML")
	cmd.Flags().BoolVar(&force, "force", false, "let -o replace a file that differs")
	return cmd
}
