package client

import (
	"context"
	"iter"
	"net/http"
	"time"
)

// Plan holds prices and caps. Here as everywhere in the API, money is a whole
// number of millionths of a US dollar.
type Plan struct {
	Name    string    `json:"name"`
	Since   time.Time `json:"since" doc:"When these terms began"`
	Default bool      `json:"default,omitempty" doc:"New tenants get this plan"`

	CallPrice       int64 `json:"callPrice" doc:"For each relayed call, in millionths of a dollar"`
	RefusalPrice    int64 `json:"refusalPrice"`
	SecondPrice     int64 `json:"secondPrice" doc:"For each second begun beyond includedSeconds"`
	IncludedSeconds int64 `json:"includedSeconds"`
	FreeCalls       int64 `json:"freeCalls" doc:"Calls in each month that are spared callPrice"`
	LowBalance      int64 `json:"lowBalance" doc:"When to warn; 0 is a tenth of the balance after the last credit"`

	RequestsPerMinute int64 `json:"requestsPerMinute" doc:"0 is no cap"`
	MaxServers        int   `json:"maxServers" doc:"0 is no cap"`
	MaxGrants         int   `json:"maxGrants" doc:"0 is no cap"`
}

// PlanChange sets the fields of a Plan that are not nil. In a new plan the rest
// are zero.
type PlanChange struct {
	Default           *bool  `json:"default,omitempty"`
	CallPrice         *int64 `json:"callPrice,omitempty"`
	RefusalPrice      *int64 `json:"refusalPrice,omitempty"`
	SecondPrice       *int64 `json:"secondPrice,omitempty"`
	IncludedSeconds   *int64 `json:"includedSeconds,omitempty"`
	FreeCalls         *int64 `json:"freeCalls,omitempty"`
	LowBalance        *int64 `json:"lowBalance,omitempty"`
	RequestsPerMinute *int64 `json:"requestsPerMinute,omitempty"`
	MaxServers        *int   `json:"maxServers,omitempty"`
	MaxGrants         *int   `json:"maxGrants,omitempty"`
}

// PlanChoice names a tenant's plan.
type PlanChoice struct {
	Plan string `json:"plan" doc:"Empty for none: metered, and never charged or stopped"`
}

// Account is where a tenant stands by its ledger, which leaves out the calls
// not yet sealed, but for those before HeldUntil. Usage includes them all.
type Account struct {
	Tenant        string    `json:"tenant"`
	Plan          *Plan     `json:"plan,omitempty"`
	Balance       int64     `json:"balance" doc:"In millionths of a dollar"`
	FreeCallsLeft int64     `json:"freeCallsLeft"`
	Low           bool      `json:"low"`
	Exhausted     bool      `json:"exhausted" doc:"Calls are refused for want of credit"`
	SealedUntil   time.Time `json:"sealedUntil"`
	HeldUntil     time.Time `json:"heldUntil,omitzero" doc:"While sealing waits for a long call, the balance also counts the calls that ended and were made before this time"`
	CanBuy        bool      `json:"canBuy" doc:"The deployment sells credit through Stripe"`
}

// NewCredit is the operator's own change to a balance.
type NewCredit struct {
	Amount int64  `json:"amount" doc:"In millionths of a dollar"`
	Deduct bool   `json:"deduct,omitempty" doc:"Takes the amount away instead"`
	Key    string `json:"key" doc:"A repeat with the same key changes nothing"`
	Note   string `json:"note,omitempty" doc:"Shown to the tenant"`
}

// Credit is the result of a NewCredit.
type Credit struct {
	Tenant   string      `json:"tenant"`
	Entry    LedgerEntry `json:"entry"`
	Repeated bool        `json:"repeated" doc:"The key had been used, so nothing changed"`
	Balance  int64       `json:"balance" doc:"The ledger's balance now"`
}

// NewCheckout asks to buy credit.
type NewCheckout struct {
	Amount int64 `json:"amount" doc:"In millionths of a dollar; whole cents"`
}

// Checkout is a page on which to pay for credit.
type Checkout struct {
	ID     string `json:"id"`
	URL    string `json:"url"`
	Amount int64  `json:"amount"`
}

// Plans lists the plans by name. It needs the operator's token.
func (c *Client) Plans(ctx context.Context) iter.Seq2[Plan, error] {
	return list[Plan](ctx, c, path("plans"), nil)
}

// SetPlan makes a plan, or changes it from now on. It needs the operator's token.
func (c *Client) SetPlan(ctx context.Context, name string, change PlanChange) (Plan, error) {
	return send[Plan](ctx, c, http.MethodPatch, path("plans", name), change)
}

// SetTenantPlan puts a tenant on a plan, or with "" on none, from now on. It
// needs the operator's token.
func (c *Client) SetTenantPlan(ctx context.Context, tenant, plan string) (Account, error) {
	return send[Account](ctx, c, http.MethodPut, path("tenants", tenant, "plan"), PlanChoice{Plan: plan})
}

// AddCredit changes a tenant's balance once for each key. It needs the
// operator's token.
func (c *Client) AddCredit(ctx context.Context, tenant string, credit NewCredit) (Credit, error) {
	return send[Credit](ctx, c, http.MethodPost, path("tenants", tenant, "credits"), credit)
}

// Account returns the tenant's plan and balance.
func (c *Client) Account(ctx context.Context) (Account, error) {
	return call[Account](ctx, c, http.MethodGet, path("account"))
}

// BuyCredit opens a Stripe Checkout page. The credit arrives once it is paid.
func (c *Client) BuyCredit(ctx context.Context, amount int64) (Checkout, error) {
	return send[Checkout](ctx, c, http.MethodPost, path("checkouts"), NewCheckout{Amount: amount})
}
