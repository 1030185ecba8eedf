package audit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
)

// No detector or pattern can have these names.
const (
	// AnyFind stands for all names, in a filter and in totals.
	AnyFind = "any"
	// OtherFinds is the name of the finds whose own names had no room.
	OtherFinds = "(other)"
)

// HasFind reports whether found has a find under this name, or with AnyFind under any. The empty
// name asks for nothing.
func HasFind(found map[string]int, name string) bool {
	return name == "" || found[name] > 0 || name == AnyFind && len(found) > 0
}

// FindNames returns the names in found: the detectors in their order, then the custom patterns
// by their counts, and then OtherFinds. That is the order in which they are kept and shown.
func FindNames[N int | int64](found map[string]N) []string {
	rank := func(name string) int {
		if detector, builtIn := detect.Named(name); builtIn {
			return int(detector)
		}
		if name == OtherFinds {
			return len(detect.Names()) + 1
		}
		return len(detect.Names())
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b string) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(found[b], found[a]), cmp.Compare(a, b))
	})
}

// foldFinds counts the finds of the least names under OtherFinds, until the record fits or only
// names that keep wants are left. It leaves the map that r had as it was.
func (r *Record) foldFinds(keep func(name string) bool) {
	names := slices.DeleteFunc(FindNames(r.Found), func(name string) bool { return name == OtherFinds })
	r.Found = maps.Clone(r.Found)
	for _, name := range slices.Backward(names) {
		if keep(name) || r.fits() {
			return
		}
		r.Found[OtherFinds] += r.Found[name]
		delete(r.Found, name)
		r.Cut = true
	}
}

// IsDetector reports whether name is that of a built-in detector.
func IsDetector(name string) bool {
	_, builtIn := detect.Named(name)
	return builtIn
}
