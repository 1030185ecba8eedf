//go:build testclock

package build

import (
	"os"
	"strings"
	"time"
)

// Clock returns a clock that black-box tests can move. TOLLGATE_TEST_CLOCK names
// a file, read at every use, that holds either a duration to add to the
// machine's time or an RFC 3339 time at which the clock stands still. Replace
// the file by renaming. TOLLGATE_TEST_SKEW is a duration added for this process.
func Clock(getenv func(string) string) func() time.Time {
	file := getenv("TOLLGATE_TEST_CLOCK")
	if file == "" {
		return time.Now
	}
	skew, _ := time.ParseDuration(getenv("TOLLGATE_TEST_SKEW"))
	return func() time.Time {
		content, _ := os.ReadFile(file) //nolint:gosec // The test names the file; without one the offset is zero.
		setting := strings.TrimSpace(string(content))
		if at, err := time.Parse(time.RFC3339Nano, setting); err == nil {
			return at.Add(skew)
		}
		offset, _ := time.ParseDuration(setting)
		return time.Now().Add(offset + skew)
	}
}
