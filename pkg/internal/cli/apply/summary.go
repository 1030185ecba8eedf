package apply

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	// shortPlan is how many steps are shown in any case. Of more, perSort of each sort are.
	shortPlan, perSort = 20, 3
)

// sortOf is what steps are counted by.
type sortOf struct{ action, kind string }

func (s Step) sort() sortOf {
	switch s.Detail {
	case afterRevocation:
		return sortOf{"recreate", s.Kind}
	case enabling:
		return sortOf{"enable", s.Kind}
	}
	return sortOf{s.Action, s.Kind}
}

// count returns such words as "create 2 more policies". more is empty or ends in a space.
func (s sortOf) count(n int, more string) string {
	noun := s.kind
	if n != 1 {
		noun = strings.Replace(noun, "y", "ie", 1) + "s"
	}
	return fmt.Sprintf("%s %d %s%s", s.action, n, more, noun)
}

// bySort returns the sorts, those that take away last, and the steps of each.
func bySort(steps []Step) (order []sortOf, groups map[sortOf][]Step) {
	groups = map[sortOf][]Step{}
	for _, step := range steps {
		groups[step.sort()] = append(groups[step.sort()], step)
	}
	actions, kinds := []string{"create", "update", "enable", "recreate", "revoke", "remove"}, []string{"server", "bundle", "policy", "grant"}
	return slices.SortedFunc(maps.Keys(groups), func(a, b sortOf) int {
		return cmp.Or(slices.Index(actions, a.action)-slices.Index(actions, b.action), slices.Index(kinds, a.kind)-slices.Index(kinds, b.kind))
	}), groups
}

// Totals counts steps, as in "create 2 servers, revoke 1 grant".
func Totals(steps []Step) string {
	order, groups := bySort(steps)
	counts := make([]string, len(order))
	for i, sort := range order {
		counts[i] = sort.count(len(groups[sort]), "")
	}
	return strings.Join(counts, ", ")
}

// Lines describes steps. Unless all are wanted, it gives only the first few of each sort
// in a long plan, and reports whether it left any out. What may undo an emergency is never
// left out.
func Lines(steps []Step, all bool) (lines []string, cut bool) {
	order, groups := bySort(steps)
	isLong := func(sort sortOf) bool {
		return len(groups[sort]) > perSort+1 && sort.action != "recreate" && sort.action != "enable"
	}
	if all || len(steps) <= shortPlan || !slices.ContainsFunc(order, isLong) {
		return describe(steps), false
	}
	for _, sort := range order {
		group := groups[sort]
		if isLong(sort) {
			lines = append(append(lines, describe(group[:perSort])...), sort.count(len(group)-perSort, "more "))
		} else {
			lines = append(lines, describe(group)...)
		}
	}
	return lines, true
}

func describe(steps []Step) []string {
	lines := make([]string, len(steps))
	for i, step := range steps {
		lines[i] = step.String()
	}
	return lines
}
