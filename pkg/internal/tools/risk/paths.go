package risk

import (
	"slices"
	"strings"
)

// Paths returns the paths by which a policy can refer to the tool's arguments. A list
// has two: one with [*] for its elements, and one for the whole.
func (t Tool) Paths() (paths []string) {
	for _, p := range t.properties {
		whole, list := strings.CutSuffix(p.path, "[*]")
		if list || p.kind == "array" {
			paths = append(paths, whole+"[*]")
		}
		paths = append(paths, whole)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return len(path) > maxQuote })
}
