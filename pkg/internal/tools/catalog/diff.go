package catalog

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/pin"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/risk"
)

// diffBudget keeps all of a server's diffs within one reply of the API.
const diffBudget = 1 << 20

// Candidates is what a person may accept: the tools of the latest scan, and the
// definitions that caused a hold but that the scan does not show.
type Candidates struct {
	Present, Earlier []pin.Tool
}

// NewCandidates joins a scan with the sightings under the present pin.
func NewCandidates(tools []risk.Tool, sightings []pin.Sighting) Candidates {
	var candidates Candidates
	for _, t := range tools {
		candidates.Present = append(candidates.Present, pin.Tool{Name: t.Name, Definition: pin.Canonical(t.Raw)})
	}
	present := definitions(candidates.Present)
	for _, s := range sightings {
		if !present[s.Definition] {
			candidates.Earlier = append(candidates.Earlier, pin.Tool{Name: s.Name, Definition: jsontext.Value(s.Definition)})
		}
	}
	return candidates
}

// Updated returns the candidates that a scan would find now, if the server shows it what
// was seen of these tools since the last one.
func (c Candidates) Updated(seenSince []string) Candidates {
	updated := Candidates{Present: slices.Clone(c.Present)}
	for _, t := range c.Earlier {
		if !slices.Contains(seenSince, t.Name) || !t.Definition.IsValid() {
			updated.Earlier = append(updated.Earlier, t)
			continue
		}
		updated.Present = append(slices.DeleteFunc(updated.Present, func(old pin.Tool) bool { return old.Name == t.Name }), t)
	}
	return updated
}

func definitions(tools []pin.Tool) map[string]bool {
	set := map[string]bool{}
	for _, t := range tools {
		set[string(t.Definition)] = true
	}
	return set
}

// Accept returns the definitions to pin.
func (c Candidates) Accept(withEarlier bool) []pin.Tool {
	tools := slices.Clone(c.Present)
	for _, t := range c.Earlier {
		if withEarlier && t.Definition.IsValid() {
			tools = append(tools, t)
		}
	}
	return tools
}

// ReviewID names the candidates, whatever their order.
func (c Candidates) ReviewID() string {
	var parts []string
	for mark, tools := range map[string][]pin.Tool{"present": c.Present, "earlier": c.Earlier} {
		for _, t := range tools {
			// The name stands for a definition that was too large to keep.
			parts = append(parts, mark+cmp.Or(string(t.Definition), " "+t.Name))
		}
	}
	slices.Sort(parts)
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:16])
}

// difference is a tool before and after. A side that it lacks is nil.
type difference struct {
	name          string
	before, after jsontext.Value
	earlier       bool
}

func differences(pinned []pin.Tool, candidates Candidates) []difference {
	accepted, before := definitions(pinned), map[string]jsontext.Value{}
	for _, t := range slices.Backward(pinned) {
		before[t.Name] = t.Definition
	}
	var found []difference
	listed := map[string]bool{}
	for _, t := range candidates.Present {
		listed[t.Name] = true
		if !accepted[string(t.Definition)] {
			found = append(found, difference{t.Name, before[t.Name], t.Definition, false})
		}
	}
	for _, t := range candidates.Earlier {
		found = append(found, difference{t.Name, before[t.Name], t.Definition, true})
	}
	for name, definition := range before {
		if !listed[name] {
			found = append(found, difference{name: name, before: definition})
		}
	}
	slices.SortStableFunc(found, func(a, b difference) int { return cmp.Compare(a.name, b.name) })
	return found
}

// Diff returns how the candidates differ from what is pinned, by name. Held names the
// tools that are held, so that each is shown even if its sighting was lost.
func (c *Catalog) Diff(pinned []pin.Tool, candidates Candidates, held []string) []client.ToolChange {
	found := differences(pinned, candidates)
	for _, name := range held {
		if name != pin.Everything && !slices.ContainsFunc(found, func(d difference) bool { return d.name == name }) {
			found = append(found, difference{name: name, earlier: true})
		}
	}
	changes := make([]client.ToolChange, len(found))
	for i, d := range found {
		changes[i] = c.change(d, diffBudget/len(found))
	}
	return changes
}

func (c *Catalog) change(d difference, room int) client.ToolChange {
	const maxName = 256
	change := client.ToolChange{Name: plain.Cut(d.name, maxName), Change: "changed", Earlier: d.earlier, Flags: []risk.Flag{}}
	switch {
	case d.earlier && len(d.after) == 0:
		change.Cut = true
		return change
	case d.before == nil:
		change.Change = "added"
	case d.after == nil:
		change.Change = "removed"
	}
	change.Was = c.record(d.before).Category
	now := c.record(d.after)
	change.Category, change.Flags = now.Category, append(change.Flags, now.Flags...)
	whole := plain.Text(udiff.Unified("pinned", "now", indented(d.before), indented(d.after)))
	change.Diff, change.Cut = plain.Cut(whole, room), len(whole) > room
	return change
}

// record rates one definition; it is zero for one that cannot be read.
func (c *Catalog) record(definition []byte) risk.Record {
	t, err := risk.ParseTool(definition)
	if err != nil {
		return risk.Record{}
	}
	return c.classifier().Report(risk.Server{}, []risk.Tool{t}, risk.Recommended).Tools[0]
}

func indented(definition jsontext.Value) string {
	if len(definition) == 0 {
		return ""
	}
	return plain.Indent(definition) + "\n"
}
