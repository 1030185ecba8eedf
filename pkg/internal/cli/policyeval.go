package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/trial"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

type policyEvaluation struct {
	Decision string            `json:"decision"`
	Rule     string            `json:"rule"`
	ByBundle bool              `json:"byBundle,omitempty"`
	Message  string            `json:"message"`
	Listed   bool              `json:"listed"`
	Shadow   bool              `json:"shadow,omitempty"`
	Charges  []evaluatedCharge `json:"charges,omitempty"`
}

type evaluatedCharge struct {
	Counter  string `json:"counter"`
	Scope    string `json:"scope"`
	Window   string `json:"window"`
	Amount   string `json:"amount"`
	Max      string `json:"max"`
	Rule     string `json:"rule"`
	ByBundle bool   `json:"byBundle,omitempty"`
}

func (a *app) policyEvalCommand() *cobra.Command {
	var cmd *cobra.Command
	var serverFiles map[string]string
	cmd = a.command("eval FILE", "Show what a policy decides for one call, with its counters empty", func(_ context.Context, args []string) error {
		req, err := evalRequest(cmd)
		if err != nil {
			return err
		}
		file, err := a.validPolicyFile(args[0])
		if err != nil {
			return err
		}
		servers := trial.Servers{}
		for name, path := range serverFiles {
			if err := servers.Read(name, path); err != nil {
				return a.reportMistakes(err)
			}
		}
		verdict, err := servers.Judge(file.Policy, req, time.Time{})
		if err != nil {
			return usageError{err}
		}
		e := evaluationOf(verdict)
		return show(a, e, func() error { return a.printEvaluation(e) })
	})
	cmd.Flags().String("tool", "", "the tool's `name`")
	cmd.Flags().String("args", "", "the call's arguments, a `JSON` object")
	cmd.Flags().String("resource", "", "a resource's `URI`, in place of a tool")
	cmd.Flags().String("prompt", "", "a prompt's `name`, in place of a tool")
	cmd.Flags().String("method", "", "an unknown method's `name`, in place of a tool")
	cmd.Flags().StringToStringVar(&serverFiles, "server-policy", nil, "for a bundle's policy: also try the call on its server's, given as `ALIAS=FILE`")
	return cmd
}

func evalRequest(cmd *cobra.Command) (policy.Request, error) {
	req, given := policy.Request{Args: []byte(cmd.Flag("args").Value.String()), InSession: true}, 0
	for name, kind := range map[string]policy.Kind{"tool": policy.Tool, "resource": policy.Resource, "prompt": policy.Prompt, "method": policy.Method} {
		if flag := cmd.Flag(name); flag.Changed {
			req.Kind, req.Name, given = kind, flag.Value.String(), given+1
		}
	}
	if given != 1 {
		return req, usagef("give --tool NAME, or else one of --resource, --prompt and --method")
	}
	if !rules.NewArgs(req.Args).Valid() {
		return req, usagef(`--args must be one JSON object with no repeated key, such as '{"amount": 100}'`)
	}
	return req, nil
}

// evaluationOf calls it deny when an amount is more than a limit could ever hold.
func evaluationOf(v trial.Verdict) policyEvaluation {
	passes := func(d policy.Decision) bool { return d.Effect == policy.Allow && d.OverLimit() == nil }
	d, charges, shadow := v.Enforced, v.Enforced.Charges, false
	if passes(d) {
		charges = slices.Concat(charges, v.Shadowed.Charges)
		if shadow = !passes(v.Shadowed) || d.Rule == ""; shadow {
			d = v.Shadowed
		}
	}
	e := policyEvaluation{Decision: d.Effect.String(), Rule: d.Rule, ByBundle: d.ByBundle, Message: d.Message, Listed: v.Listed(), Shadow: shadow}
	for _, c := range charges {
		e.Charges = append(e.Charges, evaluatedCharge{c.Counter, string(c.Scope), c.Window, c.Amount.String(), c.Max.String(), c.Rule, c.ByBundle})
	}
	if over := d.OverLimit(); over != nil {
		e.Decision, e.Rule, e.ByBundle, e.Message = policy.Deny.String(), over.Rule, over.ByBundle, over.Message
	}
	return e
}

func (a *app) printEvaluation(e policyEvaluation) error {
	pairs := []string{"Decision", e.Decision, "Rule", ruleCell(e.Rule, e.ByBundle), "Message", e.Message}
	for _, c := range e.Charges {
		charge := fmt.Sprintf("%s of %s on %q (window %s, scope %s)", c.Amount, c.Max, c.Counter, c.Window, c.Scope)
		pairs = append(pairs, "Charge", ruleCell(charge, c.ByBundle))
	}
	if e.Shadow {
		pairs = append(pairs, "Mode", "shadow: the decision is recorded, and the call is relayed")
	}
	return a.fields(pairs...)
}
