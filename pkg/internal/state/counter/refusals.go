package counter

import (
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// Of one grant's refused calls, the argument values of so many are kept in a
// minute, and so many bytes of them in a day.
const (
	RefusalsKeptAMinute  = 5
	RefusedBytesKeptADay = 4 << 20
)

// RefusedValues returns the charges for keeping size bytes of a refused call's values.
func RefusedValues(tenant, grant string, size int, now time.Time) []store.Charge {
	charge := func(window time.Duration, amount, most int64) store.Charge {
		start := now.Truncate(window)
		return store.Charge{
			Counter: store.Counter{Tenant: tenant, Name: name(start, 0, "refused values", grant, window.String())},
			Amount:  amount, Max: most, Expires: start.Add(window + kept),
		}
	}
	return []store.Charge{charge(time.Minute, 1, RefusalsKeptAMinute), charge(24*time.Hour, int64(size), RefusedBytesKeptADay)}
}
