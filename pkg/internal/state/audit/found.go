package audit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
)

// OtherFinds is the name in Found of the finds whose own names had no room. No pattern can have it.
const OtherFinds = "(other)"

// namesByWorth returns the names in found but OtherFinds, the one to keep longest first: the
// detectors in their order, and then the custom patterns by how much they found.
func namesByWorth(found map[string]int) []string {
	rank := func(name string) int {
		if detector, builtIn := detect.Named(name); builtIn {
			return int(detector)
		}
		return len(detect.Names())
	}
	names := slices.DeleteFunc(slices.Collect(maps.Keys(found)), func(name string) bool { return name == OtherFinds })
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(found[b], found[a]), cmp.Compare(a, b))
	})
	return names
}

// foldFinds counts the finds of the least names under OtherFinds, until the record fits or only
// names that keep wants are left. It leaves the map that r had as it was.
func (r *Record) foldFinds(keep func(name string) bool) {
	names := namesByWorth(r.Found)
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

func isBuiltIn(name string) bool {
	_, builtIn := detect.Named(name)
	return builtIn
}
