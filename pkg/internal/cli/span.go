package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/timetext"
)

// spanFlag is a duration flag that also takes days and weeks, and knows whether
// it was given.
type spanFlag struct {
	time.Duration
	given bool
}

func (f *spanFlag) Type() string { return "duration" }

func (f *spanFlag) String() string {
	if f.Duration == 0 {
		return ""
	}
	return timetext.Format(f.Duration)
}

func (f *spanFlag) Set(text string) (err error) {
	f.Duration, err = timetext.Parse(text)
	f.given = true
	return err
}

// millis returns the flag's value for the API, or nil if it was not given.
func (f *spanFlag) millis() *int64 {
	if !f.given {
		return nil
	}
	return new(f.Milliseconds())
}

// momentFlag is a time, given as such or as a distance from now.
type momentFlag struct {
	at       time.Time
	distance time.Duration
}

func (f *momentFlag) Type() string   { return "time" }
func (f *momentFlag) String() string { return "" }

func (f *momentFlag) Set(text string) error {
	if at, ok := timetext.ParseTime(text); ok {
		*f = momentFlag{at: at}
		return nil
	}
	distance, err := timetext.Parse(text)
	if err != nil || distance < time.Millisecond {
		return fmt.Errorf("%q is neither a duration such as 24h or 30d, nor a time such as 2026-01-31 or 2026-01-31T09:00:00Z", strings.TrimSpace(text))
	}
	*f = momentFlag{distance: distance}
	return nil
}

// past returns the flag's time, a distance being counted back from now. It is
// zero if the flag was not given.
func (f *momentFlag) past(now time.Time) time.Time {
	if f.distance > 0 {
		return now.Add(-f.distance)
	}
	return f.at
}
