package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

func (a *app) policyReplayCommand() *cobra.Command {
	var since, until momentFlag
	var in client.ReplayRequest
	cmd := a.remote("replay SERVER FILE", "Show what a draft would have decided differently on recorded calls", func(ctx context.Context, c *client.Client, args []string) error {
		file, err := a.validPolicyFile(args[1])
		if err != nil {
			return err
		}
		in.PolicySource = client.NewPolicySource(file.Text, file.Includes)
		in.Since, in.Until = a.between(since, until)
		report, err := c.ReplayPolicy(ctx, args[0], in)
		if err != nil {
			return err
		}
		return show(a, report, func() error { return a.printReplay(report) })
	})
	cmd.Long = cmd.Short + ".\n\nSERVER may be a bundle, whose own policy the draft then is."
	cmd.Flags().Var(&since, "since", sinceHelp+" (default 24h before --until)")
	cmd.Flags().Var(&until, "until", untilHelp)
	cmd.Flags().StringVar(&in.Policy, "policy", "", "only the calls that were made under this policy")
	addGrantFilter(cmd, &in.Grant)
	return cmd
}

// addGrantFilter adds --grant. What an unset shell variable leaves of it must not stand for every grant.
func addGrantFilter(cmd *cobra.Command, grant *string) {
	cmd.Flags().StringVar(grant, "grant", "", "only the calls of this grant: its id, its label or BUNDLE/LABEL")
	cmd.Annotations = map[string]string{notEmpty: "grant"}
}

func (a *app) printReplay(r client.Replay) error {
	err := a.say("Calls since %s: %d. The same: %d. Changed: %d. Undetermined: %d.", formatTime(r.Since, ""), r.Calls, r.Same, r.Changed, r.Undetermined)
	if r.ResultsLeftOut {
		a.advise("Results are never recorded, so what the draft would redact or withhold was not replayed. Try that with `tollgate policy eval --result`, or in shadow mode.")
	}
	if err != nil || len(r.Differences) == 0 {
		return err
	}
	rows := make([][]string, len(r.Differences))
	for i, d := range r.Differences {
		rows[i] = []string{strconv.Itoa(d.Calls), d.Tool, grantCell(d.Bundle, d.Label), d.Was, d.Now, d.Rule, d.Example}
	}
	err = a.table([]string{"CALLS", "TOOL", "GRANT", "WAS", "WOULD BE", "RULE", "FIRST RECORD"}, rows)
	if r.Undetermined > 0 {
		a.advise(`An undetermined call depends on a value or name that was not kept, or on a mark that the records leave in doubt. To keep a tool's argument, add its path to "record" in the live policy. A prompt's values are never kept.`)
	}
	return err
}
