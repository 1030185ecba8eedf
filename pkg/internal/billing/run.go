package billing

import (
	"context"
	"errors"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/money"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// Progress is what one call of Seal did, also if it failed.
type Progress struct {
	Periods, Records int64
	Charged          money.Amount
	Gaps             []Entry
	// Unfinished says that more is due, and Lag for how long it has been.
	Unfinished bool
	Lag        time.Duration
}

// Seal seals the tenant's periods that are due, at least one and then for as
// long as more allows, and refreshes its standing.
func (b Service) Seal(ctx context.Context, tenant account.Tenant, more func() bool) (p Progress, err error) {
	for done := false; !done && !p.Unfinished; {
		var added Entry
		added, done, err = b.sealNext(ctx, tenant)
		p.add(added)
		p.Unfinished = err != nil || !done && !more()
	}
	if p.Unfinished {
		if a, err := b.account(ctx, tenant); err == nil {
			p.Lag = max(b.now().Sub(a.SealedUntil.Add(Period+SealDelay)), 0)
		}
	}
	return p, errors.Join(err, b.Refresh(ctx, tenant))
}

func (p *Progress) add(entry Entry) {
	switch entry.Kind {
	case KindUsage:
		p.Periods, p.Records, p.Charged = p.Periods+1, p.Records+entry.Tally.records(), p.Charged-entry.Amount
	case KindGap:
		p.Gaps = append(p.Gaps, entry)
	}
}
