package timetext_test

import (
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/timetext"
)

func TestTheSameMomentTwiceMeansAllOfIt(t *testing.T) {
	now := time.Date(2026, 3, 14, 12, 0, 0, 0, time.UTC)
	for _, c := range [][4]string{
		{"2026-03-01", "2026-03-01 ", "03-01 00:00:00", "03-02 00:00:00"},
		{"2026-03-01", "2026-03-03", "03-01 00:00:00", "03-03 00:00:00"},
		{"2026-03-14", "today", "03-14 00:00:00", "03-15 00:00:00"},
		{"last month", "last month", "02-01 00:00:00", "03-01 00:00:00"},
		{"this week", "this week", "03-09 00:00:00", "03-16 00:00:00"},
		{"yesterday 14:00", "yesterday 14:00", "03-13 14:00:00", "03-13 14:01:00"},
		{"2026-03-01 09:30:05 UTC", "2026-03-01\u00a009:30:05 UTC, 13 days ago", "03-01 09:30:05", "03-01 09:30:06"},
		{"2026-03-01  09:30:05Z\t", "1h", "03-01 09:30:05", "03-14 11:00:00"},
	} {
		since, sinceOK := timetext.ParseMoment(c[0])
		until, untilOK := timetext.ParseMoment(c[1])
		from, to := timetext.Between(since, until, now)
		if !sinceOK || !untilOK || from.Format(time.DateTime) != "2026-"+c[2] || to.Format(time.DateTime) != "2026-"+c[3] {
			t.Errorf("%q: got %s to %s", c, from, to)
		}
	}
}
