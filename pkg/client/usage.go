package client

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// Tally sums records. Each is one of Calls, Refusals and Unbilled.
type Tally struct {
	Calls     int64 `json:"calls" doc:"Calls that were relayed and settled"`
	FreeCalls int64 `json:"freeCalls" doc:"Those of calls that the month's allowance covered"`
	Refusals  int64 `json:"refusals"`
	Unbilled  int64 `json:"unbilled" doc:"Calls never settled, failed by the gateway, or that never left it"`
	Seconds   int64 `json:"seconds" doc:"Seconds charged for"`
	Amount    int64 `json:"amount" doc:"The cost, in millionths of a dollar"`
}

// UsageRow is the tally of one day, hour, server, bundle, grant, person or tool.
type UsageRow struct {
	Name   string `json:"name" doc:"A date, an RFC 3339 time, a name, a grant's id or a person's address; (other) sums the smallest when there are hundreds"`
	Label  string `json:"label,omitempty" doc:"A grant's label"`
	Server string `json:"server,omitempty" doc:"A grant's server or bundle; absent if that has been removed"`
	Tally
}

// Usage sums the calls of whole days in UTC, those not yet sealed included.
// Days and hours are in order and left out when empty; the other rows come
// dearest first, and then busiest.
type Usage struct {
	Since  time.Time `json:"since"`
	Until  time.Time `json:"until" doc:"Exclusive"`
	Bundle string    `json:"bundle,omitempty" doc:"Set if only this bundle's calls are summed. The plan and the balance are still the tenant's"`
	Tally
	Plan          string    `json:"plan,omitempty"`
	Balance       int64     `json:"balance" doc:"The ledger's balance now, less the cost of all unsealed calls"`
	FreeCallsLeft int64     `json:"freeCallsLeft"`
	Exhausted     bool      `json:"exhausted" doc:"Calls are refused for want of credit"`
	SealedUntil   time.Time `json:"sealedUntil"`
	Partial       bool      `json:"partial,omitempty" doc:"There were too many unsealed calls to read them all"`
	CountedUntil  time.Time `json:"countedUntil,omitzero" doc:"With partial, the time from which calls are left out"`
	UsedUp        bool      `json:"usedUp,omitempty" doc:"No credit or free call is left once the unsealed calls are counted, so calls will be refused when those are sealed"`
	Low           bool      `json:"low,omitempty" doc:"The balance, less the unsealed calls, is low"`

	Found    map[string]int64 `json:"found,omitempty" doc:"In how many calls each detector or custom pattern found something; any counts each such call once. (other) sums the names that had no room, so it may count a call twice"`
	Withheld int64            `json:"withheld,omitempty" doc:"How many of the calls had their answer withheld by a policy"`

	Days    []UsageRow `json:"days" nullable:"false"`
	Hours   []UsageRow `json:"hours,omitempty" doc:"Given for at most 8 days"`
	Servers []UsageRow `json:"servers" nullable:"false"`
	Bundles []UsageRow `json:"bundles,omitempty" doc:"Only the calls that came through a bundle"`
	Grants  []UsageRow `json:"grants" nullable:"false"`
	People  []UsageRow `json:"people,omitempty" doc:"Only the calls of grants that belong to a person"`
	Tools   []UsageRow `json:"tools" nullable:"false"`
}

// Statement is one month of the ledger. A call belongs to the month in which it
// was made.
type Statement struct {
	Tenant  string `json:"tenant"`
	Month   string `json:"month"`
	Final   bool   `json:"final" doc:"The whole month is sealed"`
	Opening int64  `json:"opening" doc:"The balance at the month's start"`
	Closing int64  `json:"closing" doc:"The opening balance plus the entries, less the amount"`
	Tally
	Days    []UsageRow    `json:"days" nullable:"false"`
	Entries []LedgerEntry `json:"entries" nullable:"false" doc:"All but those of usage"`
}

// Usage sums the days that [since, until) touches. A zero until is now, and a
// zero since the start of until's month.
func (c *Client) Usage(ctx context.Context, since, until time.Time) (Usage, error) {
	return c.BundleUsage(ctx, "", since, until)
}

// BundleUsage is Usage for the calls that came through one bundle, or with "" for all calls.
func (c *Client) BundleUsage(ctx context.Context, bundle string, since, until time.Time) (Usage, error) {
	return call[Usage](ctx, c, http.MethodGet, withQuery(path("usage"), url.Values{"since": instant(since), "until": instant(until), "bundle": {bundle}}))
}

// Statement returns that of a month written like "2026-12"; "" is this one.
func (c *Client) Statement(ctx context.Context, month string) (Statement, error) {
	return call[Statement](ctx, c, http.MethodGet, withQuery(path("statement"), url.Values{"month": {month}}))
}
