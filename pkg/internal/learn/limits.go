package learn

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
)

// counterUse is the first limit that names a counter, with its policy of today, and how many rules do.
type counterUse struct {
	limit  *tree.Node
	policy string
	uses   int
}

// limited returns the windows that get a limit: the minute, and the longest other that the calls span.
func (d *draft) limited() []int {
	for i := len(windows) - 1; i > 0; i-- {
		if d.All.Last.Sub(d.All.First) >= windows[i].length {
			return []int{0, i}
		}
	}
	return []int{0}
}

// addLimits gives a tool its limits from the peaks. A limit of today that is as low takes
// the place of one, and a higher one on the same counter gives way. It returns what is left of today's.
func (d *draft) addLimits(rule *tree.Node, tool string, use *Use, today []restriction) []restriction {
	limits := 0
	for _, x := range today {
		if x.key == "limits" {
			limits++
		}
	}
	for _, i := range d.limited() {
		w, peak := windows[i], use.Peaks[i]
		most, counter := max(peak.Calls*headroom, leastCalls), tool
		if i > 0 || slices.ContainsFunc(today, func(x restriction) bool { return x.isRateOf(tool) && wordOf(x.node, "window") != w.name }) {
			counter += "-" + w.name
		}
		evidence := fmt.Sprintf("The peak of one grant was %s in the %s from %s.", counted(peak.Calls, "call"), w.name, moment(peak.Start))
		if slices.ContainsFunc(today, func(x restriction) bool { return isPlain(x, w) && sizeOf(x.node) <= float64(most) }) {
			d.comments[rule] = append(d.comments[rule], evidence+" Today's limit is at most twice that, and stays.")
			continue
		}
		replaced := slices.IndexFunc(today, func(x restriction) bool {
			return isPlain(x, w) && !slides(x.node) && x.node.Get("counter").Text == counter && d.counters[counterOf(x.node)].uses == 1
		})
		if replaced >= 0 {
			delete(d.counters, counterOf(today[replaced].node))
			today, limits = slices.Delete(today, replaced, replaced+1), limits-1
		}
		if limits++; limits > rules.MaxLimitsPerCall {
			break
		}
		limit := d.newLimit(counter, w, most)
		if limit.Get("counter").Text == tool && !slices.ContainsFunc(today, func(x restriction) bool { return x.isRateOf(tool) }) {
			limit = text(fmt.Sprintf("%d/%s", most, w.name))
			rule.Add("rate_limit", limit)
		} else {
			rule.Append("limits", limit)
		}
		d.comments[limit] = []string{evidence + " The limit is twice that."}
		if most > peak.Calls*headroom {
			d.comments[limit] = []string{evidence + fmt.Sprintf(" No learnt limit is below %d.", leastCalls)}
		}
	}
	return today
}

// newLimit returns a limit whose counter no other has, even in another case.
func (d *draft) newLimit(counter string, w window, most int) *tree.Node {
	limit := object().Add("counter", text(counter)).Add("window", text(w.name)).Add("max", number(strconv.Itoa(most)))
	for n := 2; d.counters[counterOf(limit)].uses > 0; n++ {
		limit.Get("counter").Text = counter + "-" + strconv.Itoa(n)
	}
	d.counters[counterOf(limit)] = counterUse{limit: limit, uses: 1}
	return limit
}

// isPlain reports a limit on all of a grant's calls in a window.
func isPlain(x restriction, w window) bool {
	special := func(key string) bool { return x.node.Get(key) != nil }
	return x.key == "limits" && wordOf(x.node, "window") == w.name && wordOf(x.node, "scope") == "grant" &&
		!slices.ContainsFunc([]string{"increment", "increment_from", "per", "conditions"}, special)
}

func sizeOf(limit *tree.Node) float64 {
	size, _ := strconv.ParseFloat(limit.Get("max").Text, 64) // It was checked when it was stored.
	return size
}
