package control

import (
	"context"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

const (
	// SummaryCalls is how many records UsageSummary reads.
	SummaryCalls = 10_000
	// busiest is how many grants and tools it ranks.
	busiest = 10
)

// Summary counts the calls from Since on.
type Summary struct {
	billing.Summary
	Since time.Time
	// Refusing is set if calls are being refused for want of credit.
	Refusing                    bool
	BusiestGrants, BusiestTools []client.UsageRow
}

// UsageSummary counts the calls of the last so many days, today included. Its cost does
// not grow with their number: what it leaves unread, the next request goes on with.
func (s *Service) UsageSummary(ctx context.Context, who Caller, days int) (Summary, error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (Summary, error) {
		until := s.Now().UTC().Truncate(usageDay).Add(usageDay)
		since := until.AddDate(0, 0, -min(max(days, 1), mostUsageDays))
		reading, cancel := context.WithTimeout(ctx, unsealedTime)
		defer cancel()
		read := 0
		counted, err := s.billing().Summary(ctx, who.tenant, since, until, func() bool {
			read++
			return read <= SummaryCalls && reading.Err() == nil
		})
		if err != nil {
			return Summary{}, err
		}
		summary := Summary{
			Summary: counted, Since: since, Refusing: who.tenant.Standing.Exhausted,
			BusiestGrants: usageRows(counted.Grants.Busiest(busiest)), BusiestTools: usageRows(counted.Tools.Busiest(busiest)),
		}
		return summary, s.nameServers(ctx, who, summary.BusiestGrants)
	})
}
