package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/money"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

const exhaustedAdvice = "Calls are being refused for want of credit. Add some with `tollgate credit buy AMOUNT`, or as the operator with `tollgate credit add AMOUNT --tenant NAME`."

func (a *app) showAccount(acc client.Account) error {
	return show(a, acc, func() error {
		fields := []string{"Tenant", acc.Tenant, "Balance", fmt.Sprintf("%s, with calls up to %s", dollars(acc.Balance), formatTime(cmp.Or(acc.HeldUntil, acc.SealedUntil), ""))}
		if acc.Plan == nil {
			return a.fields(append(fields, "Plan", "none: calls are counted, and never charged or stopped")...)
		}
		fields = append(fields, planFields(*acc.Plan)...)
		if acc.Plan.FreeCalls > 0 {
			fields = append(fields, "Free calls left", integer(acc.FreeCallsLeft))
		}
		if acc.Exhausted {
			defer a.advise(exhaustedAdvice)
		}
		return a.fields(fields...)
	})
}

func (a *app) creditShow() *cobra.Command {
	return a.remote("show", "Show the plan and the ledger's balance", func(ctx context.Context, c *client.Client, _ []string) error {
		acc, err := c.Account(ctx)
		if err != nil {
			return err
		}
		return a.showAccount(acc)
	})
}

// withAmount is remote for a command whose argument is an amount of dollars.
func (a *app) withAmount(name, short string, run func(ctx context.Context, c *client.Client, millionths int64) error) *cobra.Command {
	cmd := a.remote(name+" AMOUNT", short, func(ctx context.Context, c *client.Client, args []string) error {
		amount, err := money.Parse(args[0])
		if err != nil {
			return usageError{err}
		}
		return run(ctx, c, int64(amount))
	})
	cmd.Long = short + ". AMOUNT is in US dollars, such as 10 or 10.50. A shell takes $1 in $10\nfor a variable, so leave the $ out or put the amount in single quotes."
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		for _, arg := range a.Args {
			if _, notAmount := money.Parse(arg[min(len(arg), 1):]); notAmount == nil && arg[0] == '-' {
				return usagef("%q is negative; the operator can take credit back with `tollgate credit deduct`", arg)
			}
		}
		return err
	})
	return cmd
}

func (a *app) creditBuy() *cobra.Command {
	return a.withAmount("buy", "Get a Stripe Checkout link that buys credit", func(ctx context.Context, c *client.Client, amount int64) error {
		checkout, err := c.BuyCredit(ctx, amount)
		if err != nil {
			return err
		}
		return result(a, checkout, "Pay %s at this address. The credit arrives when Stripe confirms the payment.\n\n  %s", dollars(checkout.Amount), checkout.URL)
	})
}

func (a *app) creditAdd(deduct bool) *cobra.Command {
	name, short := "add", "Give a tenant credit (operator only)"
	if deduct {
		name, short = "deduct", "Take credit from a tenant (operator only)"
	}
	in := client.NewCredit{Deduct: deduct}
	cmd := a.withAmount(name, short, func(ctx context.Context, c *client.Client, amount int64) error {
		in.Amount, in.Key = amount, cmp.Or(in.Key, secret.NewID())
		credit, err := c.AddCredit(ctx, cmp.Or(a.tenant, account.DefaultTenant), in)
		if refusal, ok := errors.AsType[*client.Problem](err); ok && refusal.Status < http.StatusInternalServerError {
			return err
		}
		if err != nil {
			return fmt.Errorf("%w\nIt is safe to try again with --key %q", err, in.Key)
		}
		if credit.Repeated {
			return result(a, credit, "That was posted already, as entry %d. The balance of %s stays %s.", credit.Entry.Seq, credit.Tenant, dollars(credit.Balance))
		}
		return result(a, credit, "Posted %s. The balance of %s is %s.", dollars(credit.Entry.Amount), credit.Tenant, dollars(credit.Balance))
	})
	cmd.Example = "  tollgate credit " + name + " 50 --tenant acme --key invoice-1042"
	cmd.Flags().StringVar(&in.Key, "key", "", "an idempotency key: a repeat with the same one changes nothing (default a new one)")
	cmd.Flags().StringVar(&in.Note, "note", "", "a note for the tenant's statement")
	return cmd
}
