// Package match tells whether a text matches a regular expression or a glob, and where, and
// pays a work.Meter for it. Its verdicts are those of Go's regexp and of doublestar.
// Where the meter stops, the verdict means nothing.
//
// Package regexp cannot be metered or stopped, and takes 100 ns a byte for ordinary
// expressions. So this package takes Go's parser and compiler, and runs the program itself.
package match

import (
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

const (
	// MaxSize is the size of the largest expression that is ever compiled.
	MaxSize = 16 << 20
	// pricePerSize is the work of compiling, for each byte of size.
	pricePerSize = 32

	instructionSize = 40
	nodeSize        = 128
)

// Regexp is an RE2 expression. It is not changed once it has been made.
type Regexp struct {
	expression string
	// program is nil if there was no room for it. Each Machine then compiles its own.
	program *syntax.Prog
	// size is the bytes that it takes compiled, or that reading it is worth, if those are more.
	size int
	// held is the part of size that NewRegexp used.
	held int
	// shortest is a number of bytes that no match is shorter than.
	shortest int
	anchored bool
}

// NewRegexp reads an expression, and compiles it if its size is at most room.
// One that is too large even to be read in that room is not checked for mistakes.
func NewRegexp(expression string, room int) (*Regexp, error) {
	re := &Regexp{expression: expression, size: readingSize(expression), held: nodeSize + len(expression)}
	if re.size > room {
		return re, nil
	}
	re.held = re.size
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return re, err
	}
	s := shapeOf(parsed)
	re.size = max(re.size, 2*nodeSize+len(expression)+s.instructions*instructionSize+s.leafBytes)
	re.shortest, re.anchored = s.shortest, anchored(parsed, true) || anchored(parsed, false)
	if re.size > room {
		return re, nil
	}
	re.held = re.size
	if re.program, err = syntax.Compile(parsed.Simplify()); err == nil {
		re.program.Inst = slices.Clone(re.program.Inst)
	}
	return re, err
}

// Size returns the room that the expression needs. For one that was not read, it may be more.
func (re *Regexp) Size() int { return re.size }

// Held returns the room that the expression has taken.
func (re *Regexp) Held() int { return re.held }

// Anchored reports whether every match touches the text's start, or every match its end.
func (re *Regexp) Anchored() bool { return re.anchored }

// compiled returns the program, or nil and a stopped meter.
func (re *Regexp) compiled(meter *work.Meter) *syntax.Prog {
	if re.program != nil {
		return re.program
	}
	// Reading may show that it is larger, and then more has to be paid.
	for size := re.size; size <= MaxSize && meter.Spend(size, pricePerSize); {
		own, err := NewRegexp(re.expression, size)
		if err != nil {
			break
		}
		if own.program != nil {
			return own.program
		}
		size = own.size
	}
	meter.Exhaust()
	return nil
}

// readingSize prices the parser's work from the text alone, as a size. A Unicode
// class is a table of kilobytes, a range that ignores case is folded one character
// at a time, and some steps of the parser are quadratic.
func readingSize(expression string) int {
	n := min(len(expression), MaxSize)
	size := 2*nodeSize + 64*n + n/32*(n/32)
	size += 12 << 10 * (strings.Count(expression, `\p`) + strings.Count(expression, `\P`))
	if ignoresCase(expression) {
		for _, after := range strings.Split(expression, "-")[1:] {
			size += 2 * rangeEnd(after)
		}
	}
	return size
}

// ignoresCase errs towards true.
func ignoresCase(expression string) bool {
	for _, after := range strings.Split(expression, "(?")[1:] {
		if strings.HasPrefix(strings.TrimLeft(after, "msU"), "i") {
			return true
		}
	}
	return false
}

// rangeEnd returns how many characters with a case a range may hold, if text starts with its end.
func rangeEnd(text string) int {
	const lastWithCase, longestOctal = 0x1e943, 0o777
	end, _ := utf8.DecodeRuneInString(text)
	if hex, ok := strings.CutPrefix(text, `\x{`); ok {
		hex, _, _ = strings.Cut(hex, "}")
		n, _ := strconv.ParseUint(hex, 16, 31) // What is no number is a mistake, at which the parser stops.
		end = rune(n)
	} else if text == "" || end == '\\' {
		end = longestOctal
	}
	return int(min(end, lastWithCase))
}

// shape is what an expression's tree tells of its program.
type shape struct{ instructions, leafBytes, shortest int }

func shapeOf(re *syntax.Regexp) shape {
	var s shape
	for i, sub := range re.Sub {
		part := shapeOf(sub)
		s.instructions, s.leafBytes = s.instructions+part.instructions, s.leafBytes+part.leafBytes
		if re.Op == syntax.OpAlternate && i > 0 {
			s.instructions, s.shortest = s.instructions+1, min(s.shortest, part.shortest)
		} else {
			s.shortest += part.shortest
		}
	}
	switch re.Op { //nolint:exhaustive // The rest are one instruction at most.
	case syntax.OpLiteral:
		return shape{len(re.Rune), nodeSize + 4*cap(re.Rune), len(re.Rune)}
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return shape{1, nodeSize + 4*cap(re.Rune), 1}
	case syntax.OpStar, syntax.OpQuest:
		s.instructions, s.shortest = s.instructions+2, 0
	case syntax.OpCapture:
		s.instructions += 2
	case syntax.OpRepeat:
		copies := max(re.Min, re.Max, 1)
		// An optional copy takes one instruction more, and two nodes while it is compiled.
		s.instructions, s.shortest = copies*s.instructions+(copies-re.Min)*(1+2*nodeSize/instructionSize)+1, re.Min*s.shortest
	default:
		s.instructions++
	}
	return s
}

// anchored reports whether every match touches the text's start, or else its end.
func anchored(re *syntax.Regexp, start bool) bool {
	switch re.Op {
	case syntax.OpBeginText:
		return start
	case syntax.OpEndText:
		return !start
	case syntax.OpCapture, syntax.OpConcat:
		if start {
			return anchored(re.Sub[0], start)
		}
		return anchored(re.Sub[len(re.Sub)-1], start)
	case syntax.OpAlternate:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !anchored(sub, start) })
	default:
		return false
	}
}
