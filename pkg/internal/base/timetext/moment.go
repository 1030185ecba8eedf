package timetext

import (
	"strings"
	"time"
)

// Moment is a time as people give it: as such, in words, or as a distance from
// now. The zero Moment stands for the zero time.
type Moment struct {
	// Relative says that only Distance was given, which may count back or ahead.
	Relative bool
	Distance time.Duration
	// at works out any other moment from the present.
	at func(now time.Time) time.Time
	// unit is the length of what was named, such as a day for a date.
	unit time.Duration
}

// month stands for a unit whose length varies.
const month = 31 * day

// MomentHelp completes the sentence "TEXT is" for what ParseMoment refuses.
const MomentHelp = "neither a duration such as 24h or 30d, nor a time such as yesterday, tomorrow, 2026-01-31 or 2026-01-31T09:00:00Z"

// ParseMoment reads what ParseTime or Parse reads, and words such as "now",
// "3 days ago", "last month", "monday" and "yesterday 14:00". A day, a week or a
// month stands for its start in UTC.
func ParseMoment(text string) (Moment, bool) {
	if at, unit, ok := parseTime(text, time.UTC); ok {
		return Moment{at: func(time.Time) time.Time { return at }, unit: unit}, true
	}
	text = strings.ToLower(strings.Join(strings.Fields(text), " "))
	if text == "now" {
		text = "0 ago"
	}
	length, ago := strings.CutSuffix(text, " ago")
	distance, err := Parse(shortUnits.Replace(length))
	switch {
	case err != nil:
		return parseNamed(text)
	case ago:
		return Moment{at: func(now time.Time) time.Time { return now.Add(-distance) }}, true
	}
	return Moment{Relative: true, Distance: distance}, true
}

var shortUnits = strings.NewReplacer(
	"weeks", "w", "week", "w", "days", "d", "day", "d", "hours", "h", "hour", "h", "minutes", "m", "minute", "m", "seconds", "s", "second", "s",
)

// parseNamed reads a name that startOf knows, with or without a time of day.
func parseNamed(text string) (Moment, bool) {
	var timeOfDay time.Duration
	name, rest, _ := strings.Cut(text, " ")
	unit := map[string]time.Duration{"": day, "week": 7 * day, "month": month}[rest]
	if clock, err := time.Parse("15:04", rest); err == nil {
		text, timeOfDay = name, time.Duration(clock.Hour())*time.Hour+time.Duration(clock.Minute())*time.Minute
		unit = time.Minute
	}
	if _, ok := startOf(text, time.Time{}); !ok {
		return Moment{}, false
	}
	return Moment{unit: unit, at: func(now time.Time) time.Time {
		start, _ := startOf(text, now.UTC().Truncate(day))
		return start.Add(timeOfDay)
	}}, true
}

// startOf returns the start of the named day, week or month. A weekday is the
// latest one, today included, and a week starts on Monday.
func startOf(name string, today time.Time) (time.Time, bool) {
	latest := func(weekday time.Weekday) time.Time { return today.AddDate(0, 0, -int(today.Weekday()-weekday+7)%7) }
	first := today.AddDate(0, 0, 1-today.Day())
	starts := map[string]time.Time{
		"yesterday": today.Add(-day), "today": today, "tomorrow": today.Add(day),
		"last week": latest(time.Monday).Add(-7 * day), "this week": latest(time.Monday), "next week": latest(time.Monday).Add(7 * day),
		"last month": first.AddDate(0, -1, 0), "this month": first, "next month": first.AddDate(0, 1, 0),
	}
	for weekday := range time.Saturday + 1 {
		starts[strings.ToLower(weekday.String())] = latest(weekday)
	}
	start, ok := starts[name]
	return start, ok
}

// At returns the time, or zero if the moment is Relative.
func (m Moment) At(now time.Time) time.Time {
	if m.at == nil {
		return time.Time{}
	}
	return m.at(now)
}

// Past returns the time, a distance being counted back from now.
func (m Moment) Past(now time.Time) time.Time {
	if m.Relative {
		return now.Add(-m.Distance)
	}
	return m.At(now)
}

// Between returns the bounds of a search, of which the second is exclusive. If both
// moments are the same, the search is for all of what until names, such as a day.
func Between(since, until Moment, now time.Time) (from, to time.Time) {
	from, to = since.Past(now), until.Past(now)
	switch {
	case !from.Equal(to):
		return from, to
	case until.unit == month:
		return from, to.AddDate(0, 1, 0)
	}
	return from, to.Add(until.unit)
}
