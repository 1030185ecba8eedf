package timetext

import (
	"testing"
	"time"
)

func TestDurations(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"0", "0s"}, {"120s", "2m"}, {"90s", "90s"}, {"1h30m", "90m"}, {"30d", "30d"}, {" 30 D ", "30d"}, {"2w", "14d"}, {"1d12h", "36h"}, {"1.5s", "1.5s"},
	} {
		if d, err := Parse(c.text); err != nil || Format(d) != c.want {
			t.Errorf("%q: got %s, %v; want %s", c.text, Format(d), err, c.want)
		}
	}
	for _, text := range []string{"", "30", "-1s", "1d-1h", "d", "1y", "999999d", "99999d2562047h"} {
		if d, err := Parse(text); err == nil {
			t.Errorf("%q was read as %s", text, d)
		}
	}
}

func TestTimes(t *testing.T) {
	want := time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC)
	for _, text := range []string{"2026-01-31", "2026-01-31 00:00", "2026-01-31 00:00:00Z", "2026-01-31T01:00:00+01:00"} {
		if got, ok := ParseTime(text); !ok || !got.Equal(want) {
			t.Errorf("%q: got %s", text, got)
		}
	}
	if got, ok := ParseTime("01/02/2026"); ok {
		t.Errorf("an ambiguous date was read as %s", got)
	}
}

func TestMoments(t *testing.T) {
	date := func(month time.Month, day int) time.Time { return time.Date(2026, month, day, 0, 0, 0, 0, time.UTC) }
	// It is a Saturday in UTC, and already Sunday where the clock is.
	now := date(1, 31).Add(12 * time.Hour).In(time.FixedZone("", 13*60*60))
	for text, want := range map[string]time.Time{
		"2026-01-30 14:00":  now.Add(-22 * time.Hour),
		"24h":               now.AddDate(0, 0, -1),
		" 2W ":              now.AddDate(0, 0, -14),
		"0":                 now,
		"now":               now,
		"3 days ago":        now.AddDate(0, 0, -3),
		"1 hour 30 minutes": now.Add(-90 * time.Minute),
		"Yesterday":         date(1, 30),
		"yesterday 9:30":    date(1, 30).Add(570 * time.Minute),
		"today":             date(1, 31),
		"tomorrow":          date(2, 1),
		"saturday":          date(1, 31),
		"sunday":            date(1, 25),
		"this week":         date(1, 26),
		"last  week":        date(1, 19),
		"last month":        date(0, 1),
		"next month":        date(2, 1),
	} {
		if m, ok := ParseMoment(text); !ok || !m.Past(now).Equal(want) {
			t.Errorf("%q: got %s, %t; want %s", text, m.Past(now), ok, want)
		}
	}
	for _, text := range []string{"", "soon", "ago", "days ago", "1 month ago", "today 25:00", "last 10:00", "-1h", "2026"} {
		if m, ok := ParseMoment(text); ok || !m.Past(now).IsZero() {
			t.Errorf("%q was read as %+v", text, m)
		}
	}
}
