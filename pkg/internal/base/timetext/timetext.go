// Package timetext reads and writes durations and times as people type them.
package timetext

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

var daysFirst = regexp.MustCompile(`^(\d{1,4})w|^(\d{1,5})d`)

// Parse reads a duration that is not negative, such as 90s, 1h30m, 30d or 2w. A
// number without a unit is refused, except 0.
func Parse(text string) (time.Duration, error) {
	rest := strings.ToLower(strings.Join(strings.Fields(text), ""))
	var days time.Duration
	if m := daysFirst.FindStringSubmatch(rest); m != nil {
		weeks, _ := strconv.Atoi(m[1]) // One of the two is empty.
		count, _ := strconv.Atoi(m[2])
		days, rest = time.Duration(weeks*7+count)*day, rest[len(m[0]):]
		if rest == "" {
			return days, nil
		}
	}
	d, err := time.ParseDuration(rest)
	if err != nil || d < 0 || days+d < 0 {
		return 0, fmt.Errorf("%q is not a duration such as 20s, 15m, 12h or 30d", text)
	}
	return days + d, nil
}

// Format writes d in its shortest exact form that Parse reads.
func Format(d time.Duration) string {
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}} {
		if d >= unit.size && d%unit.size == 0 {
			return strconv.FormatInt(int64(d/unit.size), 10) + unit.name
		}
	}
	return d.String()
}

// ParseTime reads a date, with or without a time. It is in UTC unless it says
// otherwise.
func ParseTime(text string) (time.Time, bool) {
	text = strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	for _, layout := range []string{time.RFC3339Nano, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC(), true
		}
	}
	return time.Time{}, false
}
