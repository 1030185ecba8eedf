package rules

import (
	"slices"
	"time"
	_ "time/tzdata" // Lambda and Windows have no zone files.
)

const minutesADay = 24 * 60

// period is the operand of during: the times that meet all of its parts.
type period struct {
	// days has a bit for each time.Weekday.
	days  uint8
	hours []stretch
	// from is included and until is not. Either may be zero.
	from, until time.Time
	zone        *time.Location
}

// stretch is the minutes of a day from start to before end. It crosses midnight if end is the smaller.
type stretch struct{ start, end int }

// holds goes by the wall clock, so an hour that is repeated when the clocks go back counts twice.
func (p *period) holds(now time.Time) bool {
	if !p.from.IsZero() && now.Before(p.from) || !p.until.IsZero() && !now.Before(p.until) {
		return false
	}
	local := now.In(p.zone)
	minute := 60*local.Hour() + local.Minute()
	today, yesterday := p.days&(1<<local.Weekday()) != 0, p.days&(1<<((local.Weekday()+6)%7)) != 0
	return slices.ContainsFunc(p.hours, func(s stretch) bool {
		if s.start < s.end {
			return today && s.start <= minute && minute < s.end
		}
		return today && s.start <= minute || yesterday && minute < s.end
	})
}

func (c *Condition) judgeClock(args *Args) Judgment {
	if args.Facts.Now.IsZero() {
		return c.settles(args.Facts.lacking("it").about("The time"))
	}
	args.Spend(1, priceMessage+priceCompare*len(c.period.hours))
	return c.settles(truthOf(c.period.holds(args.Facts.Now) != c.negated).about(""))
}
