package harness

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// Clock is the time as a deployment and its CLI see it. It runs with the
// machine's until it is frozen. It only moves forward, because the DynamoDB
// emulator expires items by the machine's clock. Timers are not affected.
type Clock struct {
	t    testing.TB
	file string

	mu     sync.Mutex
	offset time.Duration
	frozen time.Time
}

func newClock(t testing.TB) *Clock { return &Clock{t: t, file: filepath.Join(t.TempDir(), "clock")} }

// Now returns the clock's time.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now()
}

// Freeze stops the clock, so that no window ends under a test, and returns its time.
func (c *Clock) Freeze() time.Time {
	c.t.Helper()
	return c.move(func(now time.Time) time.Time { c.frozen = now; return now })
}

// Run lets a frozen clock go on from where it stands.
func (c *Clock) Run() {
	c.t.Helper()
	c.move(func(now time.Time) time.Time { c.frozen = time.Time{}; return now })
}

// Set moves the clock to a later time. A frozen clock stays frozen.
func (c *Clock) Set(to time.Time) {
	c.t.Helper()
	c.move(func(time.Time) time.Time { return to })
}

// Advance moves the clock forward and returns its time. A frozen clock stays frozen.
func (c *Clock) Advance(by time.Duration) time.Time {
	c.t.Helper()
	return c.move(func(now time.Time) time.Time { return now.Add(by) })
}

// Next moves the clock to the start of the next minute, hour or other unit, in
// UTC, and returns that time. A frozen clock stays frozen.
func (c *Clock) Next(unit time.Duration) time.Time {
	c.t.Helper()
	return c.move(func(now time.Time) time.Time { return now.Truncate(unit).Add(unit) })
}

func (c *Clock) now() time.Time {
	if !c.frozen.IsZero() {
		return c.frozen
	}
	return time.Now().Add(c.offset).UTC()
}

func (c *Clock) move(next func(now time.Time) time.Time) time.Time {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	from := c.now()
	to := next(from).UTC()
	if to.Before(from) {
		c.t.Fatalf("the clock cannot go back from %v to %v", from, to)
	}
	c.offset = time.Until(to)
	setting := c.offset.String()
	if !c.frozen.IsZero() {
		c.frozen, setting = to, to.Format(time.RFC3339Nano)
	}
	if err := os.WriteFile(c.file+".new", []byte(setting), 0o600); err != nil {
		c.t.Fatal(err)
	}
	if err := os.Rename(c.file+".new", c.file); err != nil {
		c.t.Fatal(err)
	}
	return to
}
