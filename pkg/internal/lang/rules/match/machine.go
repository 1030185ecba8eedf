package match

import (
	"regexp/syntax"
	"unicode/utf8"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

const (
	// edge stands for the character before a text's start and after its end.
	edge rune = -1
	// patience is how many steps an expression takes before they are worth remembering.
	patience = 256

	pricePerStep        = 30
	pricePerInstruction = 10
	pricePerClass       = 10
	pricePerLargeClass  = 50
)

// Machine follows all the ways through a program at once, a character at a time. It
// belongs to one decision, so what a call costs never depends on other calls. The
// zero value works.
type Machine struct {
	re      *Regexp
	program *syntax.Prog
	// fromStart is set if a match can begin only where the text does.
	fromStart bool
	steps     int
	// waiting holds the instructions that the next step begins with.
	waiting, stack []uint32
	// seen holds, for each instruction, the round in which it was last reached.
	seen  []uint32
	round uint32
	memo  *memo
	// forgetful is set once the memo has proved dearer than the steps that it saves.
	forgetful bool
}

// Regexp reports whether the text holds a match.
func (m *Machine) Regexp(re *Regexp, text string, meter *work.Meter) bool {
	if len(text) < re.shortest || !m.load(re, meter) {
		return false
	}
	m.waiting = m.waiting[:0]
	return m.run(edge, text, meter)
}

// run goes on from the waiting instructions to the text's end.
func (m *Machine) run(before rune, text string, meter *work.Meter) bool {
	for i, r := range text {
		if m.steps > patience && !m.forgetful {
			return m.runRemembering(before, text[i:], meter)
		}
		if result := m.step(before, r, meter); result != undecided {
			return result == matched
		}
		before = r
	}
	return m.step(before, edge, meter) == matched
}

func (m *Machine) load(re *Regexp, meter *work.Meter) bool {
	if m.re == re {
		return true
	}
	program := re.compiled(meter)
	if program == nil || !meter.Spend(len(program.Inst), 4) {
		return false
	}
	m.re, m.program, m.steps, m.memo, m.forgetful = re, program, 0, nil, false
	m.fromStart = program.StartCond()&syntax.EmptyBeginText != 0
	if n := len(program.Inst); n > len(m.seen) {
		all := make([]uint32, 3*n)
		m.seen, m.waiting, m.stack = all[:n], all[n:n:2*n], all[2*n:2*n]
	}
	return true
}

// step takes the waiting instructions past r, which follows before.
func (m *Machine) step(before, r rune, meter *work.Meter) state {
	m.steps++
	m.round++
	m.stack = m.stack[:0]
	m.reach(uint32(m.program.Start)) //nolint:gosec // MaxSize bounds it.
	for _, at := range m.waiting {
		m.reach(at)
	}
	m.waiting = m.waiting[:0]
	found, price := m.follow(syntax.EmptyOpContext(before, r), r)
	switch paid := meter.Spend(1, price); {
	case paid && found:
		return matched
	case !paid || r == edge || m.fromStart && len(m.waiting) == 0:
		return failed
	default:
		return undecided
	}
}

func (m *Machine) reach(at uint32) {
	if m.seen[at] != m.round {
		m.seen[at], m.stack = m.round, append(m.stack, at)
	}
}

// follow empties the stack. What follows an instruction that accepts r waits for the next step.
func (m *Machine) follow(context syntax.EmptyOp, r rune) (found bool, price int) {
	for price = pricePerStep; len(m.stack) > 0; price += pricePerInstruction {
		last := len(m.stack) - 1
		in := &m.program.Inst[m.stack[last]]
		m.stack = m.stack[:last]
		switch in.Op { //nolint:exhaustive // The rest read a character.
		case syntax.InstMatch:
			return true, price
		case syntax.InstAlt, syntax.InstAltMatch:
			m.reach(in.Out)
			m.reach(in.Arg)
		case syntax.InstNop, syntax.InstCapture:
			m.reach(in.Out)
		case syntax.InstEmptyWidth:
			if in.Arg&^uint32(context) == 0 {
				m.reach(in.Out)
			}
		default:
			accepted, cost := accepts(in, r)
			if price += cost; accepted {
				m.waiting = append(m.waiting, in.Out)
			}
		}
	}
	return false, price
}

// accepts reports whether an instruction reads r.
func accepts(in *syntax.Inst, r rune) (accepted bool, price int) {
	switch in.Op { //nolint:exhaustive // The rest read nothing.
	case syntax.InstRune1:
		return r == in.Rune[0], 0
	case syntax.InstRuneAny:
		return true, 0
	case syntax.InstRuneAnyNotNL:
		return r != '\n', 0
	case syntax.InstRune:
		return in.MatchRune(r), classPrice(in.Rune)
	default:
		return false, 0
	}
}

// kindOf returns all that ^, $ and \b ask of a character.
func kindOf(r rune) byte {
	switch {
	case r == edge:
		return 0
	case r == '\n':
		return 1
	case syntax.IsWordChar(r):
		return 2
	}
	return 3
}

// classPrice is that of searching a class, or of trying each case of a lone character.
func classPrice(class []rune) int {
	if len(class) > 8 || len(class) == 1 && class[0] >= utf8.RuneSelf {
		return pricePerLargeClass
	}
	return pricePerClass
}
