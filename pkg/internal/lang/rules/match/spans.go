package match

import (
	"regexp/syntax"
	"unicode/utf8"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

// Spans passes yield the matches that Go's FindAllStringIndex gives, but for the empty ones, until
// yield returns false.
func (m *Machine) Spans(re *Regexp, text string, meter *work.Meter, yield func(start, end int) bool) {
	if !m.Regexp(re, text, meter) {
		return
	}
	s := spanner{Machine: m, text: text, meter: meter}
	for from := 0; from < len(text) && s.first(from); from = s.end {
		if s.start == s.end {
			_, width := utf8.DecodeRuneInString(text[s.end:])
			s.end += width
		} else if !yield(s.start, s.end) {
			return
		}
	}
}

// spanner follows the ways through a program in the order of their preference, which a memo forgets.
type spanner struct {
	*Machine
	text  string
	meter *work.Meter
	// ways wait for the present character, and onward for the one after it.
	ways, onward []way
	// start and end are those of the best match so far, if found is set.
	start, end int
	found      bool
}

// way is an instruction, and where the match began that has reached it.
type way struct {
	at    uint32
	start int
}

// first finds the first match from a place on.
func (s *spanner) first(from int) bool {
	s.ways, s.found = s.ways[:0], false
	for at, matches := s.approach(from); matches; {
		before, r, width := s.around(at)
		if !s.found {
			s.ways = append(s.ways, way{uint32(s.program.Start), at}) //nolint:gosec // MaxSize bounds it.
		}
		if !s.advance(at, syntax.EmptyOpContext(before, r), r) {
			return false
		}
		if at += width; r == edge || s.found && len(s.ways) == 0 {
			return s.found
		}
	}
	return false
}

// approach reads by way of the memo, which is many times cheaper, until some match ends. It returns the last
// place before that at which no way was open, since no match starts earlier.
func (s *spanner) approach(at int) (idle int, matches bool) {
	if s.memo == nil {
		s.memo = newMemo()
	}
	before, _, _ := s.around(at)
	now, paid := s.memo.stateOf(before, nil), at
	for idle = at; now >= firstSet; {
		if len(s.memo.sets[now]) == 1 {
			idle = at
		}
		if at-paid >= batch {
			if !s.meter.Spend(at-paid, s.memo.price()) {
				return idle, false
			}
			paid = at
		}
		if at < len(s.text) && s.text[at] < utf8.RuneSelf && s.memo.ascii[now][s.text[at]] != undecided {
			now, at = s.memo.ascii[now][s.text[at]], at+1
			continue
		}
		_, r, width := s.around(at)
		now, at = s.next(now, r, s.meter), at+width
	}
	return idle, s.meter.Spend(1, 2*pricePerStep+(at-paid)*s.memo.price()) && now == matched
}

// around returns the character at a place, and the last byte before it, which says all that a step asks.
func (s *spanner) around(at int) (before, r rune, width int) {
	before, r = edge, edge
	if at > 0 {
		before = rune(s.text[at-1])
	}
	if at < len(s.text) {
		r, width = utf8.DecodeRuneInString(s.text[at:])
	}
	return before, r, width
}

// advance takes the ways past r, and reports whether that was paid for. A way that ends in a match
// cuts off those that are less preferred.
func (s *spanner) advance(at int, context syntax.EmptyOp, r rune) bool {
	s.round++
	s.onward = s.onward[:0]
	price := 2 * pricePerStep
	for _, w := range s.ways {
		matched, cost := s.followInOrder(w, context, r)
		if price += cost; matched {
			s.start, s.end, s.found = w.start, at, true
			break
		}
	}
	s.ways, s.onward = s.onward, s.ways
	return s.meter.Spend(1, price)
}

func (s *spanner) followInOrder(w way, context syntax.EmptyOp, r rune) (matched bool, price int) {
	for s.stack = append(s.stack[:0], w.at); len(s.stack) > 0; price += pricePerInstruction {
		at := s.stack[len(s.stack)-1]
		if s.stack = s.stack[:len(s.stack)-1]; s.seen[at] == s.round {
			continue
		}
		s.seen[at] = s.round
		switch in := &s.program.Inst[at]; in.Op { //nolint:exhaustive // The rest read a character.
		case syntax.InstMatch:
			return true, price
		case syntax.InstAlt, syntax.InstAltMatch:
			s.stack = append(s.stack, in.Arg, in.Out)
		case syntax.InstNop, syntax.InstCapture, syntax.InstEmptyWidth:
			if in.Op != syntax.InstEmptyWidth || in.Arg&^uint32(context) == 0 {
				s.stack = append(s.stack, in.Out)
			}
		default:
			accepted, cost := accepts(in, r)
			if price += cost; accepted {
				s.onward = append(s.onward, way{in.Out, w.start})
			}
		}
	}
	return false, price
}
