package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	naming "github.com/tollgate-mcp/tollgate/pkg/internal/base/alias"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/trial"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

type policyCheck struct {
	Valid      bool                `json:"valid"`
	Errors     []source.Diagnostic `json:"errors"`
	Warnings   []source.Diagnostic `json:"warnings"`
	Mismatches []rules.Mismatch    `json:"mismatches,omitempty"`
}

// checkTarget is what a policy is compared with. At most one part is set.
type checkTarget struct {
	server, bundle string
	aliases        []string
}

func (a *app) policyCheckCommand() *cobra.Command {
	var against checkTarget
	var strict bool
	cmd := a.command("check FILE", "Report every mistake in a policy", func(ctx context.Context, args []string) error {
		check, err := a.checkPolicy(ctx, args[0], against)
		if err == nil {
			err = show(a, check, func() error { return a.printPolicyCheck(args[0], check) })
		}
		if err == nil && (!check.Valid || strict && len(check.Warnings)+len(check.Mismatches) > 0) {
			return errReported
		}
		return err
	})
	cmd.Flags().StringVar(&against.server, "server", "", "also compare it with the tools of this registered server, which is scanned")
	cmd.Flags().StringVar(&against.bundle, "bundle", "", "also compare it, as this bundle's own policy, with the aliases, marks and tools of its servers, which are scanned")
	cmd.Flags().StringSliceVar(&against.aliases, "aliases", nil, "also compare it, as a bundle's own policy, with these `aliases`, parted by commas; needs no deployment")
	cmd.MarkFlagsMutuallyExclusive("server", "bundle", "aliases")
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	return cmd
}

func (a *app) checkPolicy(ctx context.Context, path string, against checkTarget) (policyCheck, error) {
	check := policyCheck{Errors: []source.Diagnostic{}, Warnings: []source.Diagnostic{}}
	file, err := a.parsePolicyFile(path)
	if mistakes, invalid := errors.AsType[source.Diagnostics](err); invalid {
		check.Errors = mistakes
		return check, nil
	} else if err != nil {
		return check, err
	}
	check.Valid, check.Warnings = true, append(check.Warnings, file.Warnings...)
	if against.server+against.bundle != "" || len(against.aliases) > 0 {
		check.Mismatches, err = a.comparePolicy(ctx, file, against)
	}
	if err == nil && against.bundle != "" {
		err = a.compareMarks(ctx, file, against.bundle, &check)
	}
	return check, err
}

func (a *app) comparePolicy(ctx context.Context, file *source.File, against checkTarget) ([]rules.Mismatch, error) {
	doc, err := rules.Load(file.JSON)
	if err != nil {
		return nil, err
	}
	unbounded := &work.Meter{Limit: math.MaxInt64}
	if len(against.aliases) > 0 {
		for i, name := range against.aliases {
			if against.aliases[i] = strings.TrimSpace(name); !naming.Valid(against.aliases[i]) {
				return nil, usagef("%q cannot be an alias, which has only lower-case letters, digits and -", name)
			}
		}
		return doc.CompareBundle(against.aliases, nil, unbounded), nil
	}
	c, err := a.client()
	if err != nil {
		return nil, err
	}
	tools := map[string][]string{}
	if against.server != "" {
		if err := scanInto(ctx, c, tools, against.server, ""); err != nil {
			return nil, err
		}
		return doc.Compare(tools), nil
	}
	bundle, err := c.Bundle(ctx, against.bundle)
	if err != nil {
		return nil, err
	}
	var unscanned []rules.Mismatch
	for _, place := range bundle.Servers {
		against.aliases = append(against.aliases, place.Alias)
		if err := scanInto(ctx, c, tools, place.Server, naming.Join(place.Alias, "")); err != nil {
			message := plain.Line(fmt.Sprintf("server %q could not be scanned, so its tools were not compared: %v", place.Server, err))
			unscanned = append(unscanned, rules.Mismatch{Rule: "/tools", Message: message})
		}
	}
	return append(doc.CompareBundle(against.aliases, tools, unbounded), unscanned...), ctx.Err()
}

// scanInto adds the arguments of each of a server's tools, under its name behind prefix.
func scanInto(ctx context.Context, c *client.Client, tools map[string][]string, server, prefix string) error {
	scan, err := c.ScanServer(ctx, server, "")
	for _, tool := range scan.Tools {
		tools[prefix+tool.Name] = tool.Arguments
	}
	return err
}

func (a *app) printPolicyCheck(path string, check policyCheck) error {
	a.printDiagnostics("error", check.Errors)
	a.printDiagnostics("warning", check.Warnings)
	path = plain.Line(path)
	for _, m := range check.Mismatches {
		a.advise("%s: %s: warning: %s", path, plain.Line(m.Rule), m.Message)
	}
	if !check.Valid {
		a.advise("%s is invalid. Errors: %d.", path, len(check.Errors))
		return nil
	}
	if n := len(check.Warnings) + len(check.Mismatches); n > 0 {
		return a.say("%s is valid. Warnings: %d.", path, n)
	}
	return a.say("%s is valid.", path)
}

func (a *app) policyConvertCommand() *cobra.Command {
	return a.command("convert FILE", "Print a policy, in any dialect, as Tollgate's JSON", func(_ context.Context, args []string) error {
		file, err := a.validPolicyFile(args[0])
		if err != nil {
			return err
		}
		a.printDiagnostics("warning", file.Warnings)
		return a.say("%s", plain.Indent(file.JSON))
	})
}

type policyTestResult struct {
	File string `json:"file"`
	trial.Result
}

type policyTestReport struct {
	Passed int                `json:"passed"`
	Failed int                `json:"failed"`
	Cases  []policyTestResult `json:"cases"`
}

func (a *app) policyTestCommand() *cobra.Command {
	cmd := a.command("test PATH [CASES]", "Run the cases beside a policy, or beside every policy in a folder", func(_ context.Context, args []string) error {
		report, err := runPolicyTests(args)
		if err != nil {
			return a.reportMistakes(err)
		}
		if err := show(a, report, func() error { return a.say("%s", report) }); err != nil || report.Failed == 0 {
			return err
		}
		return errReported
	})
	cmd.Long = cmd.Short + ".\n\nThe cases of NAME.json are in NAME.test.yaml, unless CASES names another file:\n\n" +
		"  cases:\n    - { tool: refund, args: { amount: 20000 }, expect: deny }\n    - name: thirty a minute\n      steps:\n" +
		"        - { tool: save, times: 30, expect: allow }\n        - { tool: save, expect: limited }\n        - { tool: save, after: 1m, expect: allow }"
	return cmd
}

func runPolicyTests(args []string) (report policyTestReport, err error) {
	pairs := []trial.Pair{{Policy: args[0], Cases: args[len(args)-1]}}
	if len(args) == 1 {
		if pairs, err = trial.Find(args[0]); err != nil {
			return report, err
		}
	}
	for _, pair := range pairs {
		results, err := pair.Run()
		if err != nil {
			return report, err
		}
		for _, r := range results {
			report.Cases = append(report.Cases, policyTestResult{pair.Cases, r})
			if r.Failure != "" {
				report.Failed++
			}
		}
	}
	report.Passed = len(report.Cases) - report.Failed
	return report, nil
}

func (r policyTestReport) String() string {
	text := ""
	for _, c := range r.Cases {
		if c.Failure != "" {
			text += plain.Line(fmt.Sprintf("%s:%d: FAIL %s: %s", c.File, c.Line, c.Name, c.Failure)) + "\n"
		}
	}
	return text + fmt.Sprintf("%d passed, %d failed.", r.Passed, r.Failed)
}
