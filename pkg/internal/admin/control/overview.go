package control

import (
	"context"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// SummaryCalls is how many of the calls not yet sealed UsageSummary reads.
const SummaryCalls = 2000

// UsageSummary sums the calls of the last so many days, today included, by decision.
// Its cost does not grow with their number.
func (s *Service) UsageSummary(ctx context.Context, who Caller, days int) (u billing.Usage, since time.Time, err error) {
	until := s.Now().Truncate(usageDay).Add(usageDay)
	since = until.AddDate(0, 0, -min(max(days, 1), mostUsageDays))
	u, err = checkAndRead(ctx, s, who, account.Viewer, func() (billing.Usage, error) {
		return s.billing().BoundedUsage(ctx, who.tenant, since, until, SummaryCalls)
	})
	return u, since, err
}
