package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/timetext"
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
	Marks    []evaluatedMark   `json:"marks,omitempty"`
	// Found counts the finds in the request.
	Found  policy.Found     `json:"found,omitempty"`
	Result *evaluatedResult `json:"result,omitempty"`
	// At is set if the time was given.
	At time.Time `json:"at,omitzero"`
}

type evaluatedCharge struct {
	Counter  string `json:"counter"`
	Scope    string `json:"scope"`
	Window   string `json:"window"`
	Sliding  bool   `json:"sliding,omitempty"`
	Amount   string `json:"amount"`
	Max      string `json:"max"`
	Rule     string `json:"rule"`
	ByBundle bool   `json:"byBundle,omitempty"`
}

type evaluatedMark struct {
	// Action is set or clear, and After is call or success.
	Action     string `json:"action"`
	Name       string `json:"name"`
	Scope      string `json:"scope"`
	After      string `json:"after"`
	For        string `json:"for,omitempty"`
	Values     int    `json:"values,omitempty"`
	FromResult bool   `json:"fromResult,omitempty"`

	phrase string
}

// evalFlags are those that do not name the request.
type evalFlags struct {
	trial.Given
	at          momentFlag
	serverFiles map[string]string
	resultFile  string
	exitCode    bool
}

func (a *app) policyEvalCommand() *cobra.Command {
	var cmd *cobra.Command
	var flags evalFlags
	cmd = a.command("eval FILE", "Show what a policy decides for one call, with its counters empty", func(_ context.Context, args []string) error {
		req, err := evalRequest(cmd)
		if err != nil {
			return err
		}
		if args[0] == "-" && flags.resultFile == "-" {
			return usagef("only one of the policy and --result can come from standard input")
		}
		if cmd.Flags().Changed("at") && flags.at.At(a.now()).IsZero() {
			return usagef(`--at takes a time, such as 2026-01-31T09:00+01:00, "tomorrow 09:00" or "2h ago"; a duration alone could lie back or ahead`)
		}
		e, err := a.evaluate(args[0], req, flags)
		if err == nil {
			err = show(a, e, func() error { return a.printEvaluation(e) })
		}
		if err == nil && flags.exitCode && !e.untouched() {
			return errReported
		}
		return err
	})
	cmd.Flags().String("tool", "", "the tool's `name`")
	cmd.Flags().String("args", "", "the call's arguments, a `JSON` object")
	cmd.Flags().String("resource", "", "a resource's `URI`, in place of a tool")
	cmd.Flags().String("prompt", "", "a prompt's `name`, in place of a tool")
	cmd.Flags().String("method", "", "an unknown method's `name`, in place of a tool")
	cmd.Flags().Var(&flags.at, "at", "when the call is made, such as 2026-01-31T09:00+01:00, in UTC unless it says otherwise (default now)")
	cmd.Flags().StringVar(&flags.Label, "label", "", "the `label` of the caller's grant (default the person, or else \"agent\")")
	cmd.Flags().StringVar(&flags.Person, "person", "", "the `address` of the person whose grant it is")
	cmd.Flags().StringArrayVar(&flags.Groups, "group", nil, "a `group` that the person is in; repeatable")
	cmd.Flags().StringArrayVar(&flags.Marked, "marked", nil, "a mark that has just been set, as `NAME`, or NAME=VALUE[,VALUE] if it has per; repeatable")
	cmd.Flags().StringToStringVar(&flags.serverFiles, "server-policy", nil, "for a bundle's policy: also try the call on its server's, given as `ALIAS=FILE`")
	cmd.Flags().StringVar(&flags.resultFile, "result", "", "also show what the agent gets of the answer in this `file`: an MCP result, a JSON-RPC response or any text; - for standard input")
	cmd.Flags().BoolVar(&flags.exitCode, "exit-code", false, "exit with 1 unless the call is allowed, and its result passes unchanged")
	return cmd
}

func (a *app) evaluate(path string, req policy.Request, flags evalFlags) (e policyEvaluation, err error) {
	file, err := a.validPolicyFile(path)
	if err != nil {
		return e, err
	}
	servers := trial.Servers{}
	for name, path := range flags.serverFiles {
		if err := servers.Read(name, path); err != nil {
			return e, a.reportMistakes(err)
		}
	}
	when := flags.at.At(a.now()).UTC()
	scene, err := flags.Scene(cmp.Or(when, a.now()), append(slices.Collect(maps.Values(servers)), file.Policy)...)
	if err != nil {
		return e, usageError{err}
	}
	verdict, err := servers.Judge(file.Policy, req, scene)
	if err != nil {
		return e, usageError{err}
	}
	e = evaluationOf(verdict, scene.Admit(verdict, false))
	if e.At = when; flags.resultFile != "" {
		e.Result, err = a.evaluateResult(flags.resultFile, verdict)
	}
	return e, err
}

func (e policyEvaluation) untouched() bool {
	return e.Decision == policy.Allow.String() && (e.Result == nil || e.Result.Outcome == resultUnchanged)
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
func evaluationOf(v trial.Verdict, r trial.Ruling) policyEvaluation {
	e := policyEvaluation{Decision: r.Effect.String(), Rule: r.Rule, ByBundle: r.ByBundle, Message: r.Message, Listed: v.Listed(), Shadow: r.Shadow}
	e.Found = v.Found(trial.Answer{})
	reached := []policy.Decision{v.Enforced}
	if r.Shadow || r.Effect == policy.Allow {
		reached = append(reached, v.Shadowed)
	}
	for _, d := range reached {
		for _, c := range d.Charges {
			e.Charges = append(e.Charges, evaluatedCharge{c.Counter, string(c.Scope), c.Window, c.Sliding, c.Amount.String(), c.Max.String(), c.Rule, c.ByBundle})
		}
		if d.OverLimit() != nil {
			continue
		}
		for _, c := range trial.Changes(d.Marking) {
			e.Marks = append(e.Marks, evaluatedMarkOf(c))
		}
	}
	return e
}

func evaluatedMarkOf(c trial.Change) evaluatedMark {
	m := evaluatedMark{Action: "clear", Name: c.Name, Scope: string(c.Scope), After: "call", Values: c.Values, FromResult: c.FromResult, phrase: c.String()}
	if !c.Clears {
		m.Action, m.For = "set", timetext.Format(c.For)
	}
	if c.AfterSuccess {
		m.After = "success"
	}
	return m
}

func (a *app) printEvaluation(e policyEvaluation) error {
	pairs := []string{"Decision", e.Decision, "Rule", ruleCell(e.Rule, e.ByBundle), "Message", e.Message}
	if len(e.Found) > 0 {
		pairs = append(pairs, "Found", trial.DescribeFound(e.Found))
	}
	if !e.At.IsZero() {
		pairs = append(pairs, "At", e.At.Format("Monday 2006-01-02 15:04:05 UTC"))
	}
	for _, c := range e.Charges {
		window := "window"
		if c.Sliding {
			window = "sliding window"
		}
		charge := fmt.Sprintf("%s of %s on %q (%s %s, scope %s)", c.Amount, c.Max, c.Counter, window, c.Window, c.Scope)
		pairs = append(pairs, "Charge", ruleCell(charge, c.ByBundle))
	}
	for _, m := range e.Marks {
		pairs = append(pairs, "Mark", m.phrase)
	}
	if e.Shadow {
		pairs = append(pairs, "Mode", "shadow: the decision is recorded, and the call is relayed")
	}
	if e.Result != nil {
		return a.printResult(pairs, e.Result)
	}
	return a.fields(pairs...)
}
