package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/build"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/timetext"
)

// durationFlag is a duration flag that also takes days and weeks, and knows whether
// it was given.
type durationFlag struct {
	time.Duration
	given bool
}

func (f *durationFlag) Type() string { return "duration" }

func (f *durationFlag) String() string {
	if f.Duration == 0 {
		return ""
	}
	return timetext.Format(f.Duration)
}

func (f *durationFlag) Set(text string) (err error) {
	f.Duration, err = timetext.Parse(text)
	f.given = true
	return err
}

// millis returns the flag's value for the API, or nil if it was not given.
func (f *durationFlag) millis() *int64 {
	if !f.given {
		return nil
	}
	return new(f.Milliseconds())
}

// now is what a momentFlag counts from.
func (a *app) now() time.Time { return build.Clock(a.Getenv)() }

// between returns the bounds that --since and --until give.
func (a *app) between(since, until momentFlag) (from, to time.Time) {
	return timetext.Between(since.Moment, until.Moment, a.now())
}

// month writes words such as "last month" like 2026-12, and leaves other text as it is.
func (a *app) month(text string) string {
	text = strings.TrimSpace(text)
	if m, ok := timetext.ParseMoment(text); ok && strings.HasSuffix(strings.ToLower(text), "month") {
		return m.Past(a.now()).Format("2006-01")
	}
	return text
}

// The help of the flags that bound a search.
const (
	sinceHelp = "from this time, such as yesterday or 2026-01-31, or this long ago"
	untilHelp = "before this time, or this long ago; the same day as --since means all of that day"
)

// momentFlag is a time, given as such, in words or as a distance from now.
type momentFlag struct{ timetext.Moment }

func (f *momentFlag) Type() string   { return "time" }
func (f *momentFlag) String() string { return "" }

func (f *momentFlag) Set(text string) error {
	// The API takes a distance in milliseconds, and reads 0 as none.
	m, ok := timetext.ParseMoment(text)
	if !ok || m.Relative && m.Distance < time.Millisecond {
		return fmt.Errorf("%q is %s", strings.TrimSpace(text), timetext.MomentHelp)
	}
	f.Moment = m
	return nil
}
