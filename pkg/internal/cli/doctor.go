package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/cli/doctor"
)

type diagnosis struct {
	OK     bool           `json:"ok"`
	Checks []doctor.Check `json:"checks"`
}

func (a *app) doctorCommand() *cobra.Command {
	cmd := a.remote("doctor [SERVER…]", "Check a live deployment from outside, and say what to fix", func(ctx context.Context, c *client.Client, args []string) error {
		report := diagnosis{OK: true}
		var errs []error
		doctor.Run(ctx, c, args, func(check doctor.Check) {
			report.OK, report.Checks = report.OK && check.Status != doctor.Failed, append(report.Checks, check)
			if !a.json {
				errs = append(errs, a.sayCheck(check))
			}
		})
		if a.json {
			errs = append(errs, writeJSON(a.Stdout, report, "  "))
		}
		if err := errors.Join(errs...); err != nil || report.OK {
			return err
		}
		return errReported
	})
	cmd.Args = cobra.ArbitraryArgs
	return underHeading(groupWatch, cmd)
}

func (a *app) sayCheck(check doctor.Check) error {
	fix := ""
	if check.Fix != "" {
		fix = "\n         " + plain.Line(check.Fix)
	}
	return a.say("%-8s %s: %s%s", check.Status, plain.Line(check.Name), plain.Line(check.Detail), fix)
}
