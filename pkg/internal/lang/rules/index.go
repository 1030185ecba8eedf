package rules

import (
	"math/bits"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

// fewPatterns are sooner tried than looked up.
const fewPatterns = 8

// patternSet finds, among many patterns, the few that may match a name.
type patternSet struct {
	all           []Pattern
	strict, loose *index
}

func (s *patternSet) add(p Pattern) {
	s.all = append(s.all, p)
	if len(s.all) <= fewPatterns {
		return
	}
	first := len(s.all) - 1
	if s.strict == nil {
		s.strict, s.loose, first = newIndex(), newIndex(), 0
	}
	for i := first; i < len(s.all); i++ {
		if everyName := s.strict.add(s.all[i].strict, i); !everyName {
			s.loose.add(s.all[i].loose, i)
		}
	}
}

// candidates returns, in order, the places of at least the patterns that match
// name, or whose Loose form matches loose.
func (s *patternSet) candidates(name, loose string, buffer *[fewPatterns]int, meter *work.Meter) []int {
	found := buffer[:0]
	if s.strict == nil {
		for i := range s.all {
			found = append(found, i)
		}
		return found
	}
	found = s.loose.find(loose, s.strict.find(name, found, meter), meter)
	if !slices.IsSorted(found) && meter.Spend(len(found), 10*bits.Len(uint(len(found)))) {
		slices.Sort(found)
	}
	if meter.Stopped() {
		return nil
	}
	return slices.Compact(found)
}

// index holds each wildcard under the longer of its first and last parts.
type index struct{ heads, tails affixes }

func newIndex() *index { return &index{tails: affixes{atEnd: true}} }

// add reports whether the wildcard will be found for every name.
func (x *index) add(w wildcard, place int) bool {
	head, tail := w[0], w[len(w)-1]
	if len(tail) > len(head) {
		x.tails.add(tail, place)
	} else {
		x.heads.add(head, place)
	}
	return head == "" && tail == ""
}

func (x *index) find(name string, found []int, meter *work.Meter) []int {
	return x.tails.find(name, x.heads.find(name, found, meter), meter)
}

// affixes finds the texts that a name starts with, or ends with, by their nearest 63 bytes.
type affixes struct {
	atEnd  bool
	places map[string][]int
	// lengths has a bit for each length of a key.
	lengths uint64
}

func (a *affixes) cut(text string, length int) string {
	if a.atEnd {
		return text[len(text)-length:]
	}
	return text[:length]
}

func (a *affixes) add(text string, place int) {
	if a.places == nil {
		a.places = map[string][]int{}
	}
	key := a.cut(text, min(len(text), 63))
	a.places[key], a.lengths = append(a.places[key], place), a.lengths|1<<len(key)
}

func (a *affixes) find(name string, found []int, meter *work.Meter) []int {
	for rest := a.lengths; rest != 0 && bits.TrailingZeros64(rest) <= len(name); rest &= rest - 1 {
		places := a.places[a.cut(name, bits.TrailingZeros64(rest))]
		if !meter.Spend(1, priceElement+8*len(places)) {
			break
		}
		found = append(found, places...)
	}
	return found
}
