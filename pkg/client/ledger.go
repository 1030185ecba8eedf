package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"time"
)

// LedgerEntry is one line of a tenant's ledger.
type LedgerEntry struct {
	Seq     int64     `json:"seq"`
	Time    time.Time `json:"time"`
	Kind    string    `json:"kind" enum:"usage,gap,credit,deduction,payment,refund,dispute" doc:"A gap is a time whose records, if it had any, expired unsealed"`
	Source  string    `json:"source" doc:"What caused it; none is posted twice"`
	Amount  int64     `json:"amount" doc:"What was added to the balance, in millionths of a dollar"`
	Balance int64     `json:"balance" doc:"The balance after it"`
	Note    string    `json:"note,omitempty"`
	From    time.Time `json:"from,omitzero" required:"false"`
	Until   time.Time `json:"until,omitzero" required:"false"`
	Usage   *Tally    `json:"usage,omitempty"`
	Hash    string    `json:"hash" doc:"SHA-256 that stands for this entry and all entries and archives before"`
}

// LedgerCheck is what checking the ledger against the archives found.
type LedgerCheck struct {
	OK         bool   `json:"ok"`
	Difference string `json:"difference,omitempty" doc:"The first thing that does not agree"`
	Entries    int64  `json:"entries"`
	Periods    int64  `json:"periods"`
	Records    int64  `json:"records"`
	// Balance and Hash are those of the last entry found right.
	Balance int64         `json:"balance"`
	Hash    string        `json:"hash,omitempty"`
	Gaps    []LedgerEntry `json:"gaps,omitempty"`
	Next    string        `json:"next,omitempty" doc:"The cursor from which to go on; absent at the end"`
}

// LedgerRunRequest goes on with a run of the ledger.
type LedgerRunRequest struct {
	Cursor string `json:"cursor,omitempty" maxLength:"300"`
}

// LedgerRun is what sealing by hand did.
type LedgerRun struct {
	Periods  int64        `json:"periods"`
	Records  int64        `json:"records"`
	Amount   int64        `json:"amount"`
	Gaps     []TenantGap  `json:"gaps,omitempty"`
	Failures []JobFailure `json:"failures,omitempty"`
	Next     string       `json:"next,omitempty" doc:"The cursor from which to go on; absent at the end"`
}

// TenantGap is a time whose records, if it had any, expired unsealed.
type TenantGap struct {
	Tenant string    `json:"tenant"`
	From   time.Time `json:"from"`
	Until  time.Time `json:"until"`
}

// Ledger lists the tenant's entries, the newest first.
func (c *Client) Ledger(ctx context.Context) iter.Seq2[LedgerEntry, error] {
	return list[LedgerEntry](ctx, c, path("ledger"), nil)
}

// VerifyLedger checks the tenant's whole ledger against its archives, in as
// many requests as that takes. A difference is in the result, not an error.
func (c *Client) VerifyLedger(ctx context.Context) (LedgerCheck, error) {
	var sum LedgerCheck
	for {
		step, err := call[LedgerCheck](ctx, c, http.MethodGet, withQuery(path("ledger", "check"), url.Values{"cursor": {sum.Next}}))
		if err != nil {
			return LedgerCheck{}, err
		}
		step.Entries, step.Periods, step.Records = step.Entries+sum.Entries, step.Periods+sum.Periods, step.Records+sum.Records
		step.Gaps = append(sum.Gaps, step.Gaps...) //nolint:gocritic // The sum moves into step.
		sum = step
		if sum.Next == "" {
			return sum, nil
		}
	}
}

// RunLedger seals all that is due for every tenant, in as many requests as that
// takes. It needs the operator's token.
func (c *Client) RunLedger(ctx context.Context) (LedgerRun, error) {
	var sum LedgerRun
	failed := map[string]bool{}
	for {
		step, err := send[LedgerRun](ctx, c, http.MethodPost, path("ledger", "run"), LedgerRunRequest{Cursor: sum.Next})
		if err != nil {
			return sum, err
		}
		sum.Periods, sum.Records, sum.Amount = sum.Periods+step.Periods, sum.Records+step.Records, sum.Amount+step.Amount
		sum.Gaps = append(sum.Gaps, step.Gaps...)
		for _, failure := range step.Failures {
			if !failed[failure.Tenant] {
				sum.Failures, failed[failure.Tenant] = append(sum.Failures, failure), true
			}
		}
		sum.Next = step.Next
		if sum.Next == "" {
			return sum, nil
		}
	}
}
