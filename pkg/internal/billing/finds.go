package billing

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

// maxPatterns bounds the custom patterns, whose names a tenant chooses, that totals keep apart.
const maxPatterns = 64

// Finds counts calls by the detector or pattern that found something in them, and under
// audit.AnyFind each of those calls once.
type Finds map[string]int64

func (f *Finds) add(name string, calls int64) {
	if *f == nil {
		*f = Finds{}
	}
	(*f)[name] += calls
}

func (f *Finds) count(found map[string]int) {
	if len(found) > 0 {
		f.add(audit.AnyFind, 1)
	}
	for name := range found {
		f.add(name, 1)
	}
}

func (f *Finds) merge(other Finds) {
	for name, calls := range other {
		f.add(name, calls)
	}
}

// trim folds all but the busiest patterns into audit.OtherFinds, once there are more than
// slack times as many names. The counts of the detectors and of audit.AnyFind stay exact.
func (f *Finds) trim(slack int) {
	if len(*f) <= maxPatterns*slack {
		return
	}
	patterns := slices.DeleteFunc(audit.FindNames(*f), func(name string) bool {
		return name == audit.AnyFind || name == audit.OtherFinds || audit.IsDetector(name)
	})
	for _, name := range patterns[min(len(patterns), maxPatterns):] {
		f.add(audit.OtherFinds, (*f)[name])
		delete(*f, name)
	}
}
