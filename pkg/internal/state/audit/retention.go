package audit

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const (
	day = 24 * time.Hour
	// MinRetention is also the default. It leaves a stalled ledger a month to
	// archive records before they expire.
	MinRetention     = 30 * day
	maxRetentionDays = 3650
)

// RetentionFromEnv reads TOLLGATE_RETENTION_DAYS: how long records stay in the
// store.
func RetentionFromEnv(getenv func(string) string) (time.Duration, error) {
	raw := strings.TrimSpace(getenv("TOLLGATE_RETENTION_DAYS"))
	if raw == "" {
		return MinRetention, nil
	}
	days, err := strconv.Atoi(raw)
	if err != nil || days > maxRetentionDays || days < int(MinRetention/day) {
		return 0, fmt.Errorf("TOLLGATE_RETENTION_DAYS is %q; it must be a whole number of days from %d to %d", raw, MinRetention/day, maxRetentionDays)
	}
	return time.Duration(days) * day, nil
}
