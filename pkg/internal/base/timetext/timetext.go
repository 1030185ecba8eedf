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
func ParseTime(text string) (time.Time, bool) { return ParseTimeIn(text, time.UTC) }

// ParseTimeIn is ParseTime for a time that is in zone unless it says otherwise.
func ParseTimeIn(text string, zone *time.Location) (time.Time, bool) {
	t, _, ok := parseTime(text, zone)
	return t, ok
}

// copied is what the console writes after a time.
var copied = regexp.MustCompile(` UTC(,.*|\.)?$`)

// parseTime also returns the last unit that was written.
func parseTime(text string, zone *time.Location) (t time.Time, unit time.Duration, ok bool) {
	text = strings.Join(strings.Fields(strings.ToUpper(text)), " ")
	if copied.MatchString(text) {
		text, zone = copied.ReplaceAllString(text, ""), time.UTC
	}
	text = strings.Replace(text, " ", "T", 1)
	for _, form := range []struct {
		layout string
		unit   time.Duration
	}{
		{time.RFC3339Nano, time.Second}, {"2006-01-02T15:04:05Z0700", time.Second}, {"2006-01-02T15:04:05", time.Second},
		{"2006-01-02T15:04Z07:00", time.Minute}, {"2006-01-02T15:04", time.Minute}, {time.DateOnly, day},
	} {
		t, err := time.ParseInLocation(form.layout, text, zone)
		switch {
		case err != nil:
		case t.Nanosecond() > 0:
			return t.UTC(), time.Millisecond, true
		default:
			return t.UTC(), form.unit, true
		}
	}
	return time.Time{}, 0, false
}
