package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

type policyEvaluation struct {
	Decision string            `json:"decision"`
	Rule     string            `json:"rule"`
	Message  string            `json:"message"`
	Listed   bool              `json:"listed"`
	Shadow   bool              `json:"shadow,omitempty"`
	Charges  []evaluatedCharge `json:"charges,omitempty"`
}

type evaluatedCharge struct {
	Counter string `json:"counter"`
	Scope   string `json:"scope"`
	Window  string `json:"window"`
	Amount  string `json:"amount"`
	Max     string `json:"max"`
	Rule    string `json:"rule"`
}

func (a *app) policyEvalCommand() *cobra.Command {
	var cmd *cobra.Command
	cmd = a.command("eval FILE", "Show what a policy decides for one call, with its counters empty", func(_ context.Context, args []string) error {
		req, err := evalRequest(cmd)
		if err != nil {
			return err
		}
		file, err := a.validPolicyFile(args[0])
		if err != nil {
			return err
		}
		e := evaluatePolicy(file.Policy, req)
		return show(a, e, func() error { return a.printEvaluation(e) })
	})
	cmd.Flags().String("tool", "", "the tool's `name`")
	cmd.Flags().String("args", "", "the call's arguments, a `JSON` object")
	cmd.Flags().String("resource", "", "a resource's `URI`, in place of a tool")
	cmd.Flags().String("prompt", "", "a prompt's `name`, in place of a tool")
	cmd.Flags().String("method", "", "an unknown method's `name`, in place of a tool")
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

// evaluatePolicy calls it deny when an amount is more than a limit could ever hold.
func evaluatePolicy(p *policy.Policy, req policy.Request) policyEvaluation {
	d := p.Evaluate(req, time.Time{})
	e := policyEvaluation{Decision: d.Effect.String(), Rule: d.Rule, Message: d.Message, Listed: p.Lists(req.Kind, req.Name), Shadow: p.Shadow()}
	for _, c := range d.Charges {
		e.Charges = append(e.Charges, evaluatedCharge{c.Counter, string(c.Scope), c.Window, c.Amount.String(), c.Max.String(), c.Rule})
	}
	if over := d.OverLimit(); over != nil {
		e.Decision, e.Rule, e.Message = policy.Deny.String(), over.Rule, over.Message
	}
	return e
}

func (a *app) printEvaluation(e policyEvaluation) error {
	pairs := []string{"Decision", e.Decision, "Rule", e.Rule, "Message", e.Message}
	for _, c := range e.Charges {
		pairs = append(pairs, "Charge", fmt.Sprintf("%s of %s on %q (window %s, scope %s)", c.Amount, c.Max, c.Counter, c.Window, c.Scope))
	}
	if e.Shadow {
		pairs = append(pairs, "Mode", "shadow: the decision is recorded, and the call is relayed")
	}
	return a.fields(pairs...)
}
