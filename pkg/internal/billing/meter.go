package billing

import (
	"context"
	"fmt"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/money"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// Allowance counts what has been used in one month.
type Allowance struct {
	Month time.Time `json:"month,omitzero"`
	Used  int64     `json:"used,omitzero"`
}

func monthOf(t time.Time) time.Time {
	year, month, _ := t.UTC().Date()
	return time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
}

func (a Allowance) usedAt(when time.Time) int64 {
	if a.Month.Equal(monthOf(when)) {
		return a.Used
	}
	return 0
}

func (a Allowance) plus(n int64, when time.Time) Allowance {
	return Allowance{Month: monthOf(when), Used: a.usedAt(when) + n}
}

func (a Allowance) left(terms Terms, when time.Time) int64 {
	return max(terms.FreeCalls-a.usedAt(when), 0)
}

// meter prices records, which it must be given in the order of their ids.
// Sealing, verifying and the unsealed part of usage all use it.
type meter struct {
	tariff tariff
	free   Allowance
	// noneFree leaves the allowance out, so that the order does not matter.
	noneFree bool
	// pricedRefusals counts the refusals that have cost something.
	pricedRefusals int64
}

// metered is a record with what it counts for.
type metered struct {
	audit.Record
	// made is the time of the id, which decides the period.
	made  time.Time
	tally Tally
}

func (m *meter) read(body []byte) (metered, error) {
	record, err := audit.Decode(body)
	if err != nil {
		return metered{}, err
	}
	return m.measure(record)
}

func (m *meter) measure(record audit.Record) (metered, error) {
	made, ok := audit.TimeOf(record.ID)
	if !ok {
		return metered{}, fmt.Errorf("a record has the id %.40q, which holds no time", record.ID)
	}
	return metered{Record: record, made: made, tally: m.price(&record, made)}, nil
}

func (m *meter) price(r *audit.Record, made time.Time) Tally {
	terms := m.tariff.at(made).Terms
	var t Tally
	switch {
	case r.Class() == audit.ClassUnbilled:
		return Tally{Unbilled: 1}
	case r.Relayed && m.takeFree(terms, made):
		t = Tally{Calls: 1, FreeCalls: 1}
	case r.Relayed:
		t = Tally{Calls: 1, Amount: terms.CallPrice}
	case r.Rule == audit.NoCredit:
		return refusal(r.Decision, 0)
	default:
		t = refusal(r.Decision, terms.RefusalPrice)
	}
	if terms.SecondPrice > 0 {
		t.Seconds = max((r.DurationMs+999)/1000-terms.IncludedSeconds, 0)
		t.Amount += money.Amount(t.Seconds) * terms.SecondPrice
	}
	if t.Amount > 0 {
		m.pricedRefusals += t.Refusals
	}
	return t
}

func refusal(decision audit.Disposition, price money.Amount) Tally {
	t := Tally{Refusals: 1, Amount: price}
	switch decision {
	case audit.Limited:
		t.Limited = 1
	case audit.Approval:
		t.Held = 1
	default:
		t.Denied = 1
	}
	return t
}

func (m *meter) takeFree(terms Terms, made time.Time) bool {
	if m.noneFree || terms.FreeCalls == 0 || m.free.left(terms, made) == 0 {
		return false
	}
	m.free = m.free.plus(1, made)
	return true
}

const recordPage = 2000

// eachRecord visits the stored records of [from, until) in the order of their ids.
func (b Service) eachRecord(ctx context.Context, tenant string, from, until time.Time, visit func(store.Record) error) error {
	return b.eachIn(ctx, store.Span{Tenant: tenant, After: audit.IDBound(from), Before: audit.IDBound(until)}, visit)
}

func (b Service) eachIn(ctx context.Context, span store.Span, visit func(store.Record) error) error {
	span.Limit = recordPage
	for {
		records, err := b.Store.Calls.Records(ctx, span)
		if err != nil {
			return err
		}
		for _, record := range records {
			if err := visit(record); err != nil {
				return err
			}
		}
		if len(records) < span.Limit {
			return nil
		}
		span.After = records[len(records)-1].ID
	}
}
