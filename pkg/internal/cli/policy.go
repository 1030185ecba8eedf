package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

func (a *app) addPolicyCommands(root *cobra.Command) {
	root.AddCommand(group("policy", "Write, try and publish the policies of servers and bundles", groupGuard,
		a.policyReadyCommand(), a.policyCheckCommand(), a.policyEvalCommand(), a.policyTestCommand(), a.policyConvertCommand(),
		a.policyReplayCommand(), a.policyLearnCommand(),
		a.policyPushCommand(), a.policyListCommand(), a.policyShowCommand(), a.policyHistoryCommand(), a.policyDiffCommand(),
		a.policyRollbackCommand(), alias("delete", a.policyRemoveCommand()),
	))
}

// parsePolicyFile reads a file or, for "-", standard input.
func (a *app) parsePolicyFile(path string) (*source.File, error) {
	if path != "-" {
		return source.ReadFile(path)
	}
	const beyondAnyPolicy = 4 << 20
	text, err := io.ReadAll(io.LimitReader(a.Stdin, beyondAnyPolicy))
	if err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	return source.Parse(text, source.Options{Name: "stdin"})
}

// validPolicyFile is parsePolicyFile that prints every mistake.
func (a *app) validPolicyFile(path string) (*source.File, error) {
	file, err := a.parsePolicyFile(path)
	return file, a.reportMistakes(err)
}

func (a *app) reportMistakes(err error) error {
	mistakes, invalid := errors.AsType[source.Diagnostics](err)
	if !invalid {
		return err
	}
	a.printDiagnostics("error", mistakes)
	return errReported
}

func (a *app) printDiagnostics(severity string, all []source.Diagnostic) {
	for _, d := range all {
		a.advise("%s:%d:%d: %s: %s", plain.Line(d.File), d.Line, d.Column, severity, d.Message)
	}
}

func (a *app) policyPushCommand() *cobra.Command {
	var base policyBase
	cmd := a.remote("push SERVER NAME FILE", "Make a file the live version of a policy", func(ctx context.Context, c *client.Client, args []string) error {
		file, err := a.validPolicyFile(args[2])
		if err != nil {
			return err
		}
		in := client.PolicyPush{PolicySource: client.NewPolicySource(file.Text, file.Includes), Base: base.given(), BaseID: base.id}
		pushed, err := c.PushPolicy(ctx, args[0], args[1], in)
		if err != nil {
			a.printDiagnostics("warning", file.Warnings)
			return err
		}
		a.printDiagnostics("warning", stillWarned(file.Warnings, pushed))
		switch {
		case !file.Policy.Shadow():
		case pushed.Bundle:
			a.advise("The policy is in shadow mode: it records its decisions and refuses nothing. The policies of the bundle's servers still hold.")
		default:
			a.advise("The policy is in shadow mode: it records its decisions, and every call is relayed.")
		}
		return a.showPushed(pushed)
	})
	cmd.Long = cmd.Short + ".\n\nSERVER may be a bundle, here and in the other policy commands. A bundle's new policy comes into\n" +
		"force if none is; `tollgate bundle update --policy` chooses another."
	return base.addTo(cmd, "; 0 for a new policy")
}

// policyBase is the flags that say which version of which policy a change is meant for.
type policyBase struct {
	cmd     *cobra.Command
	version int
	id      string
}

func (b *policyBase) addTo(cmd *cobra.Command, more string) *cobra.Command {
	b.cmd = cmd
	cmd.Flags().IntVar(&b.version, "base", 0, "refuse unless this `version` is the live one"+more)
	cmd.Flags().StringVar(&b.id, "base-id", "", "refuse unless the policy has this `id`, as one that was removed and made anew has not")
	return cmd
}

func (b *policyBase) given() *int {
	if !b.cmd.Flags().Changed("base") {
		return nil
	}
	return &b.version
}

func (a *app) showPushed(p client.PushedPolicy) error {
	if p.Mended && p.Changed {
		a.advise("The stored copy of this policy was damaged, and has been mended.")
	}
	for _, warning := range p.Warnings {
		// Those with a line were printed when the file was read.
		if warning.Line == 0 {
			a.advise("Warning: %s.", plain.Line(warning.Message))
		}
	}
	if p.Bundle && !p.InForce {
		a.advise("Warning: policy %s is not in force, so it judges no call. To change that: tollgate bundle update %s --policy %[1]s", p.Name, p.Server)
	}
	state := "live"
	if p.InForce {
		state = "in force for every grant of bundle " + p.Server
	} else if p.Bundle {
		state = "stored"
	}
	switch {
	case !p.Changed && p.Mended:
		return result(a, p, "The stored copy of policy %s was damaged, and has been mended. It stays at version %d.", p.Name, p.Version)
	case !p.Changed:
		return result(a, p, "Policy %s is unchanged, at version %d.", p.Name, p.Version)
	case p.Replaced == nil && p.Bundle:
		return result(a, p, "Policy %s is %s, at version 1.", p.Name, state)
	case p.Replaced == nil:
		return result(a, p, "Policy %s is live, at version 1. Give it to an agent:\n  tollgate grant create %s LABEL --policy %s", p.Name, p.Server, p.Name)
	default:
		return result(a, p, "Policy %s is %s at version %d. It replaces version %d, by %s at %s.", p.Name, state, p.Version, p.Replaced.Version, plain.Line(p.Replaced.By), formatTime(p.Replaced.At, ""))
	}
}
