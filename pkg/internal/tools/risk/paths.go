package risk

import (
	"maps"
	"strings"
)

// Types returns the paths by which a policy can refer to the tool's arguments, each with its type in
// JSON Schema's words, or "". A list has two: one with [*] for its elements, and one for the whole.
func (t Tool) Types() map[string]string {
	types := map[string]string{}
	for _, p := range t.properties {
		types[p.path] = p.kind
		if whole, list := strings.CutSuffix(p.path, "[*]"); list {
			types[whole] = "array"
		} else if p.kind == "array" {
			types[p.path+"[*]"] = ""
		}
	}
	maps.DeleteFunc(types, func(path, _ string) bool { return len(path) > maxQuote })
	return types
}
