//go:build !testclock

package build

import "time"

// Clock returns the clock that wiring hands to every component: in a release,
// always the machine's.
func Clock(func(string) string) func() time.Time { return time.Now }
