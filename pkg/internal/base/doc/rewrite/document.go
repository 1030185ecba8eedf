package rewrite

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// span is the bytes of a text from start up to end.
type span struct{ start, end int }

// place is where a value is written, without its YAML anchor or tag.
type place struct {
	span
	// kind is Array or Object if the value has parts that can be edited, and else Null.
	kind  tree.Kind
	parts []part
	// slot is the end of what leads to the value: its colon, dash or anchor.
	slot int
	// tag is a YAML tag such as !!str, which is of this value only.
	tag span
	// block is set for a YAML list or mapping that has no brackets, and inBlock for its values.
	block, inBlock bool
	// bare is set for the missing value of a YAML key that has no colon.
	bare bool
}

// part is a member or an item. It starts at its key or dash.
type part struct {
	start int
	key   string
	value *place
}

// splice puts text in the place of a span, which may be empty.
type splice struct {
	span
	text string
}

// document is a text whose lines all end in \n, and the splices that are to be made in it.
type document struct {
	text string
	// masked is the text with its scalars blotted out, so that none is taken for a comment.
	masked []byte
	root   *place
	// sign starts a comment that runs to the end of its line.
	sign string
	// comment matches any comment. Of the space and comments that come next, gap matches
	// all, and rest those of the same line.
	comment, gap, rest *regexp.Regexp
	splices            []splice
	// openEnds are the offsets at which a YAML text that starts with | or > will end, as the splices
	// so far leave it. It would take in an indented comment that came next.
	openEnds map[int]bool
}

func newDocument(text, sign, comment string) *document {
	return &document{
		text: text, masked: []byte(text), sign: sign, comment: regexp.MustCompile(comment), openEnds: map[int]bool{},
		gap:  regexp.MustCompile(`^(?:[\s\x{85}\x{2028}\x{2029}]|` + comment + `)*`),
		rest: regexp.MustCompile(`^(?:[ \t]*(?:` + comment + `))*`),
	}
}

func (d *document) isYAML() bool { return d.sign == "#" }

func (d *document) mask(s span) { copy(d.masked[s.start:s.end], strings.Repeat("x", s.end-s.start)) }

// next returns where the next sign or value starts.
func (d *document) next(at int) int { return at + len(d.gap.Find(d.masked[at:])) }

// past returns the offset after sign if that comes next, and else at.
func (d *document) past(at int, sign string) int {
	if next := d.next(at); strings.HasPrefix(d.text[next:], sign) {
		return next + len(sign)
	}
	return at
}

// tail returns the end of the comments that follow on the same line. If nothing else
// does, that is the line's end.
func (d *document) tail(at int) (end int, endsLine bool) {
	end = at + len(d.rest.Find(d.masked[at:]))
	if rest := strings.TrimLeft(d.text[end:], " \t"); strings.HasPrefix(rest, "\n") {
		return len(d.text) - len(rest), true
	}
	return end, false
}

func (d *document) lineStart(at int) int { return strings.LastIndexByte(d.text[:at], '\n') + 1 }

func (d *document) startsLine(at int) bool {
	before := strings.TrimRight(d.text[:at], " \t")
	return before == "" || strings.HasSuffix(before, "\n")
}

// indent returns that of the line with this offset.
func (d *document) indent(at int) string {
	line := d.text[d.lineStart(at):at]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

func (d *document) hasComment(s span) bool { return d.comment.Match(d.masked[s.start:s.end]) }

func (d *document) insert(at int, text string) {
	d.splices = append(d.splices, splice{span{at, at}, text})
}

// gone stands where something was erased, until its line is tidied. No UTF-8 holds it.
const gone = "\xff"

// erase removes all of a span but its comments, which keep their lines.
func (d *document) erase(s span) {
	at, size, comments := s.start, s.end-s.start, d.comment.FindAllIndex(d.masked[s.start:s.end], -1)
	if len(comments) == 0 && size > 0 {
		d.splices = append(d.splices, splice{s, gone})
		return
	}
	for _, comment := range append(comments, []int{size, size}) {
		for line := range bytes.Lines(d.masked[at : s.start+comment[0]]) {
			start, end := len(line)-len(bytes.TrimLeft(line, " \t")), len(bytes.TrimRight(line, " \t\n"))
			if start < end {
				d.splices = append(d.splices, splice{span{at + start, at + end}, gone})
			}
			at += len(line)
		}
		at = s.start + comment[1]
	}
}

// spliced returns a span of the text with these splices, which lie in it.
func (d *document) spliced(s span, splices []splice) string {
	slices.SortStableFunc(splices, func(a, b splice) int { return a.start - b.start })
	var rough, tidied strings.Builder
	at := s.start
	for _, one := range splices {
		rough.WriteString(d.text[at:max(at, one.start)] + one.text)
		at = max(at, one.end)
	}
	for line := range strings.Lines(rough.String() + d.text[at:s.end]) {
		tidied.Write(tidy(line))
	}
	return tidied.String()
}

// tidy closes the gaps of a line, and drops one of which nothing is left.
func tidy(line string) []byte {
	const space = " \t"
	pieces := strings.Split(line, gone)
	out := []byte(pieces[0])
	for _, piece := range pieces[1:] {
		left, right := bytes.TrimRight(out, space), strings.TrimLeft(piece, space)
		switch {
		case len(left) == 0 && right == "\n":
			return nil
		case len(left) == 0, bytes.ContainsAny(left[len(left)-1:], "[{") && !strings.HasPrefix(right, "#"):
			out = append(out, right...)
		case right == "" || strings.ContainsAny(right[:1], "]},\n"):
			out = append(out[:len(left)], right...)
		case right != piece:
			out = append(out[:len(left)], piece...)
		default:
			out = append(out, piece...)
		}
	}
	return out
}
