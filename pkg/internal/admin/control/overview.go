package control

import (
	"context"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// GlanceCalls is how many of the calls not yet sealed a glance reads.
const GlanceCalls = 2000

// Glance sums the calls of the last so many days, today included, by decision.
// Its cost does not grow with their number.
func (s *Service) Glance(ctx context.Context, who Caller, days int) (u billing.Usage, since time.Time, err error) {
	until := s.Now().Truncate(usageDay).Add(usageDay)
	since = until.AddDate(0, 0, -min(max(days, 1), mostUsageDays))
	u, err = read(ctx, s, who, account.Viewer, func() (billing.Usage, error) {
		return s.books().Glance(ctx, who.tenant, since, until, GlanceCalls)
	})
	return u, since, err
}
