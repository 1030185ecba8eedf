package match

import (
	"encoding/binary"
	"unicode/utf8"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

// state is the result of a step, or the number of a set of waiting instructions.
type state uint16

const (
	undecided state = iota
	matched
	failed
	firstSet
)

const (
	// maxMemo bounds a memo in bytes. A full one is emptied.
	maxMemo  = 4 << 20
	setSize  = 2*utf8.RuneSelf + 256
	wideSize = 64
	// batch is how many bytes of text are paid for at once.
	batch = 4096

	pricePerByte = 4
	pricePerWide = 25
	pricePerMiss = 300
)

// memo remembers a machine's steps, so that a long text costs one look-up a
// character: a deterministic automaton, built only as far as the text needs it.
type memo struct {
	// sets holds, by state, the kind of the last character and then the waiting instructions.
	sets   []string
	states map[string]state
	// ascii and wide give the state that follows a state and a character.
	ascii [][utf8.RuneSelf]state
	wide  map[uint64]state
	size  int
	// passed is the bytes of text that it has been used on.
	passed int
	key    []byte
}

func newMemo() *memo {
	return &memo{
		sets: make([]string, firstSet), ascii: make([][utf8.RuneSelf]state, firstSet),
		states: map[string]state{}, wide: map[uint64]state{},
	}
}

// price is that of a byte. A large table does not stay in the processor's cache.
func (c *memo) price() int { return pricePerByte + len(c.sets)/256 }

func wideKey(from state, r rune) uint64 { return uint64(from)<<32 | uint64(r+1) } //nolint:gosec // No character is below edge.

// stateOf numbers a set.
func (c *memo) stateOf(before rune, waiting []uint32) state {
	c.key = append(c.key[:0], kindOf(before))
	for _, at := range waiting {
		c.key = binary.LittleEndian.AppendUint32(c.key, at)
	}
	s, known := c.states[string(c.key)]
	if !known {
		set := string(c.key)
		s = state(len(c.sets)) //nolint:gosec // maxMemo holds 8,192 sets at most.
		c.states[set], c.size = s, c.size+setSize+len(set)
		c.sets, c.ascii = append(c.sets, set), append(c.ascii, [utf8.RuneSelf]state{})
	}
	return s
}

// restore undoes stateOf.
func (c *memo) restore(s state, waiting []uint32) (rune, []uint32) {
	c.key = append(c.key[:0], c.sets[s]...)
	for rest := c.key[1:]; len(rest) > 0; rest = rest[4:] {
		waiting = append(waiting, binary.LittleEndian.Uint32(rest))
	}
	return [...]rune{edge, '\n', 'a', ' '}[c.key[0]], waiting
}

// runRemembering is run, by way of the memo.
func (m *Machine) runRemembering(before rune, text string, meter *work.Meter) bool {
	if m.memo == nil || m.memo.size > maxMemo {
		m.memo = newMemo()
	}
	s := m.memo.stateOf(before, m.waiting)
	for i := 0; i < len(text); {
		if m.forgetful {
			before, m.waiting = m.memo.restore(s, m.waiting[:0])
			return m.run(before, text[i:], meter)
		}
		end := min(i+batch, len(text))
		if !meter.Spend(end-i, m.memo.price()) {
			return false
		}
		for m.memo.passed += end - i; i < end; {
			if s, i = m.memo.skip(s, text[:end], i); i == end {
				break
			}
			r, width := utf8.DecodeRuneInString(text[i:])
			if s, i = m.next(s, r, meter), i+width; s < firstSet {
				return s == matched
			}
		}
	}
	return m.next(s, edge, meter) == matched
}

// skip passes the ASCII characters from i on whose steps are known, and decide nothing.
func (c *memo) skip(s state, text string, i int) (state, int) {
	for table := c.ascii; i < len(text) && text[i] < utf8.RuneSelf; i++ {
		next := table[s][text[i]]
		if next < firstSet {
			break
		}
		s = next
	}
	return s, i
}

// next looks a step up, or else takes it and remembers it.
func (m *Machine) next(from state, r rune, meter *work.Meter) state {
	c, ascii := m.memo, 0 <= r && r < utf8.RuneSelf
	if !meter.Spend(1, pricePerWide+len(c.wide)/1024) {
		return failed
	}
	if ascii && c.ascii[from][r] != undecided {
		return c.ascii[from][r]
	}
	if to, known := c.wide[wideKey(from, r)]; known {
		return to
	}
	var before rune
	before, m.waiting = c.restore(from, m.waiting[:0])
	meter.Spend(1, pricePerMiss+6*len(m.waiting))
	to := m.step(before, r, meter)
	if to == undecided && c.size > maxMemo {
		m.memo, m.forgetful = newMemo(), m.forgetful || c.passed < 4*len(c.sets)
		return m.memo.stateOf(r, m.waiting)
	}
	size := c.size
	if to == undecided {
		to = c.stateOf(r, m.waiting)
	}
	if ascii {
		c.ascii[from][r] = to
	} else {
		c.wide[wideKey(from, r)], c.size = to, c.size+wideSize
	}
	meter.Spend(c.size-size, 1)
	return to
}
