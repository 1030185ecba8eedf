package console

import (
	"fmt"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
)

// chart is stacked bars. Its measures are percentages of the plot, so that it
// fits any width without stretching its text.
type chart struct {
	Bars  []bar
	Ticks []tick
	// Top and Middle label the grid.
	Top, Middle int64
}

type bar struct {
	X, Width float64
	Title    string
	Parts    []barPart
}

type barPart struct {
	Decision  string
	Y, Height float64
}

type tick struct {
	X     float64
	Label string
}

func drawChart(hours billing.Breakdown, since time.Time, days int) chart {
	step, barsPerTick, layout := time.Hour, 6, "15:04"
	if days > 7 {
		step, barsPerTick, layout = 24*time.Hour, 7, "Jan 2"
	} else if days > 1 {
		step, barsPerTick, layout = 6*time.Hour, 4, "Mon"
	}
	decisions := [...]string{"allow", "limited", "deny", "approval"}
	sums := make([][len(decisions)]int64, time.Duration(days)*24*time.Hour/step)
	var tallest int64
	for name, row := range hours {
		hour, err := time.Parse(time.RFC3339, name)
		if i := int(hour.Sub(since) / step); err == nil && i >= 0 && i < len(sums) {
			t, s := row.Tally, &sums[i]
			*s = [...]int64{s[0] + t.Calls, s[1] + t.Limited, s[2] + t.Denied, s[3] + t.Held}
			tallest = max(tallest, s[0]+s[1]+s[2]+s[3])
		}
	}
	c := chart{Top: roundUp(tallest)}
	c.Middle = c.Top / 2
	slot := 100 / float64(len(sums))
	for i, sum := range sums {
		from := since.Add(time.Duration(i) * step)
		b, y := bar{X: (float64(i) + 0.14) * slot, Width: 0.72 * slot}, 100.0
		b.Title = fmt.Sprintf("From %s UTC: %d allowed, %d limited, %d denied, %d held", from.Format("Jan 2 15:04"), sum[0], sum[1], sum[2], sum[3])
		for d, calls := range sum {
			height := 100 * float64(calls) / float64(c.Top)
			if calls > 0 {
				y -= height
				b.Parts = append(b.Parts, barPart{decisions[d], y, height})
			}
		}
		c.Bars = append(c.Bars, b)
		if i%barsPerTick == 0 {
			c.Ticks = append(c.Ticks, tick{b.X, from.Format(layout)})
		}
	}
	return c
}

// roundUp returns the least round, even number that is not below n.
func roundUp(n int64) int64 {
	for scale := int64(1); ; scale *= 10 {
		for _, digit := range []int64{2, 4, 6, 8, 10} {
			if digit*scale >= n {
				return digit * scale
			}
		}
	}
}
