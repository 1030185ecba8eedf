package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/money"
)

// termFlag sets a field of a client.PlanChange, which stays nil unless given.
type termFlag[T int | int64] struct {
	field **T
	kind  string
	parse func(string) (T, error)
}

func (f termFlag[T]) Type() string   { return f.kind }
func (f termFlag[T]) String() string { return "" }

func (f termFlag[T]) Set(text string) error {
	value, err := f.parse(text)
	*f.field = &value
	return err
}

func priceTerm(field **int64) termFlag[int64] {
	return termFlag[int64]{field, "dollars", func(text string) (int64, error) {
		amount, err := money.Parse(text)
		return int64(amount), err
	}}
}

func countTerm[T int | int64](field **T) termFlag[T] {
	return termFlag[T]{field, "number", func(text string) (T, error) {
		n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 31)
		if err != nil {
			return 0, errors.New("it must be a whole number from 0 to 1000000000")
		}
		return T(n), nil
	}}
}

func (a *app) planSet() *cobra.Command {
	var (
		change    client.PlanChange
		isDefault bool
		cmd       *cobra.Command
	)
	cmd = a.remote("set NAME", "Make a plan, or change it from now on", func(ctx context.Context, c *client.Client, args []string) error {
		if cmd.Flags().Changed("default") {
			change.Default = &isDefault
		}
		plan, err := c.SetPlan(ctx, args[0], change)
		if err != nil {
			return err
		}
		return show(a, plan, func() error { return a.fields(planFields(plan)...) })
	})
	cmd.Long = "Makes a plan, or changes the given terms of one from now on. Past calls keep their\nprice. In a new plan, what is not given is free or unbounded."
	cmd.Example = "  tollgate plan set standard --call-price 0.00002 --free-calls 1000 --default\n  tollgate plan set standard --second-price 0.00001 --included-seconds 1"
	flags := cmd.Flags()
	flags.Var(priceTerm(&change.CallPrice), "call-price", "the price of each relayed call")
	flags.Var(priceTerm(&change.RefusalPrice), "refusal-price", "the price of each refusal")
	flags.Var(priceTerm(&change.SecondPrice), "second-price", "the price of each second begun beyond those included")
	flags.Var(countTerm(&change.IncludedSeconds), "included-seconds", "the seconds that a call may take at no further charge")
	flags.Var(countTerm(&change.FreeCalls), "free-calls", "the calls in each month that are spared the call price")
	flags.Var(priceTerm(&change.LowBalance), "low-balance", "when to warn a tenant (default a tenth of its balance after the last credit)")
	flags.Var(countTerm(&change.RequestsPerMinute), "requests-per-minute", "a tenant's most requests in a minute; 0 is no cap")
	flags.Var(countTerm(&change.MaxServers), "max-servers", "a tenant's most servers; 0 is no cap")
	flags.Var(countTerm(&change.MaxGrants), "max-grants", "a tenant's most grants; 0 is no cap")
	flags.BoolVar(&isDefault, "default", false, "give this plan to tenants made from now on; --default=false ends that")
	return cmd
}

func planName(p client.Plan) string {
	if p.Default {
		return p.Name + " (default)"
	}
	return p.Name
}

func timePrice(p client.Plan) string {
	if p.SecondPrice == 0 {
		return "free"
	}
	return fmt.Sprintf("%s a second beyond %d s", dollars(p.SecondPrice), p.IncludedSeconds)
}

func planCaps(p client.Plan) string {
	var caps []string
	for i, most := range []int64{p.RequestsPerMinute, int64(p.MaxServers), int64(p.MaxGrants)} {
		if most > 0 {
			caps = append(caps, integer(most)+[]string{" requests a minute", " servers", " grants"}[i])
		}
	}
	if len(caps) == 0 {
		return "none"
	}
	return strings.Join(caps, ", ")
}

func planFields(p client.Plan) []string {
	return []string{
		"Plan", planName(p), "Since", formatTime(p.Since, ""),
		"Call", fmt.Sprintf("%s (%s a million)", dollars(p.CallPrice), dollars(p.CallPrice*1_000_000)),
		"Refusal", dollars(p.RefusalPrice), "Time", timePrice(p), "Free calls", integer(p.FreeCalls) + " a month", "Caps", planCaps(p),
	}
}

func (a *app) planList() *cobra.Command {
	return a.remote("list", "List the plans", func(ctx context.Context, c *client.Client, _ []string) error {
		return showList(a, c.Plans(ctx), listing[client.Plan]{
			empty:   "There are no plans, so nobody is charged. Make one with `tollgate plan set NAME --call-price 0.00002`.",
			headers: []string{"NAME", "CALL", "REFUSAL", "TIME", "FREE CALLS", "CAPS"},
			row: func(p client.Plan) []string {
				return []string{planName(p), dollars(p.CallPrice), dollars(p.RefusalPrice), timePrice(p), integer(p.FreeCalls), planCaps(p)}
			},
		})
	})
}

func (a *app) tenantSet() *cobra.Command {
	var plan string
	var noPlan bool
	cmd := a.remote("set NAME", "Put a tenant on a plan from now on", func(ctx context.Context, c *client.Client, args []string) error {
		if (plan == "") != noPlan {
			return usagef("give either --plan NAME or --no-plan")
		}
		account, err := c.SetTenantPlan(ctx, args[0], plan)
		if err != nil {
			return err
		}
		return a.showAccount(account)
	})
	cmd.Flags().StringVar(&plan, "plan", "", "the plan's name")
	cmd.Flags().BoolVar(&noPlan, "no-plan", false, "only meter the tenant: never charge or stop it")
	return cmd
}
