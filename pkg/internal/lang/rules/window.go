package rules

import (
	"math"
	"strconv"
	"time"
)

// Window is a fixed span of time in UTC.
type Window struct {
	// Name is the normal form: a word where one fits, else a number of seconds.
	Name string
	// Seconds orders windows by length. It is nominal for month and total.
	Seconds int64
}

const (
	day              = 24 * 60 * 60
	maxWindowSeconds = 10 * 366 * day
)

func namedWindows() []Window {
	return []Window{
		{"second", 1}, {"minute", 60}, {"hour", 3600}, {"day", day}, {"week", 7 * day},
		{"month", 31 * day}, {"total", math.MaxInt64},
	}
}

func windowOfSeconds(seconds int64) Window {
	for _, w := range namedWindows() {
		if w.Seconds == seconds && w.Name != "month" {
			return w
		}
	}
	return Window{strconv.FormatInt(seconds, 10), seconds}
}

// Span returns the window that holds now. Both times are zero for total.
func (w Window) Span(now time.Time) (start, end time.Time) {
	var origin int64
	switch w.Name {
	case "total":
		return start, end
	case "month":
		year, month, _ := now.UTC().Date()
		start = time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
		return start, start.AddDate(0, 1, 0)
	case "week":
		origin = 4 * day // the first Monday of 1970
	}
	elapsed := ((now.Unix()-origin)%w.Seconds + w.Seconds) % w.Seconds
	first := now.Unix() - elapsed
	return time.Unix(first, 0).UTC(), time.Unix(first+w.Seconds, 0).UTC()
}

// phrase follows an amount: "per minute".
func (w Window) phrase() string {
	switch {
	case w.Name == "total":
		return "in total"
	case w.Name[0] <= '9':
		return "per " + w.Name + " seconds"
	default:
		return "per " + w.Name
	}
}
