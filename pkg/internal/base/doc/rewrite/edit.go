package rewrite

import (
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// replace writes a value anew. The comments in the old one stay.
func (d *document) replace(at part, now *tree.Node) {
	p, fresh := at.value, change{now: now}
	switch {
	case p.inBlock && len(children(now)) > 0:
		column := at.start - d.lineStart(at.start)
		d.insert(d.belowComments(p.end, column), d.blockYAML(now, column+d.yamlStep()))
	case p.bare:
		d.insert(p.slot, ": "+flowYAML(fresh))
	case p.block || p.start == p.end:
		d.insert(p.slot, " "+flowYAML(fresh))
	case d.isYAML() && now.Kind == tree.String && strings.ContainsAny(d.text[p.start:p.start+1], `"'`):
		d.insert(p.start, quotedYAML(now.Text, d.text[p.start]))
	default:
		d.insert(p.start, d.spell(fresh, d.indent(at.start)))
	}
	delete(d.openEnds, p.end)
	d.erase(p.tag)
	d.erase(p.span)
}

// spell returns a value or a member as it stands between brackets, on a line with this indentation.
func (d *document) spell(c change, indent string) string {
	if d.isYAML() {
		return flowYAML(c)
	}
	return freshJSON(c, indent)
}

// keepOrRemove carries out the change of a part that is written. Its comma, if it has one, ends at end.
func (d *document) keepOrRemove(c change, end int, inList bool) {
	switch {
	case c.now != nil:
		d.merge(c.part, c.was, c.now)
	case inList && c.was.Kind == tree.String && d.hasOwnComment(span{c.start, end}):
		// Left alone, the comment would seem to be about the next name.
		d.insert(c.start, d.sign+" ")
	default:
		d.closeLongText(span{c.start, end})
		d.erase(span{c.start, end})
	}
}

// closeLongText puts an empty comment in the place of a part that goes, if the part's own
// comments would otherwise become more lines of the text above it.
func (d *document) closeLongText(s span) {
	open := d.openEnds[len(strings.TrimRight(d.text[:s.start], " \t\n"))]
	if open && d.hasComment(span{s.start, d.belowComments(s.end, s.start-d.lineStart(s.start))}) {
		d.insert(s.start, d.sign)
		open = false
	}
	d.openEnds[s.end] = open
}

// hasOwnComment reports whether a span has one line to itself, with a comment beside or above it.
func (d *document) hasOwnComment(s span) bool {
	end, endsLine := d.tail(s.end)
	if !endsLine || !d.startsLine(s.start) || strings.Contains(d.text[s.start:end], "\n") {
		return false
	}
	start := d.lineStart(s.start)
	above := strings.TrimSpace(string(d.masked[d.lineStart(max(start-1, 0)):start]))
	return d.hasComment(span{s.start, end}) || strings.HasPrefix(above, d.sign[:1])
}

func (d *document) editBlock(p *place, all []change) {
	column := p.start - d.lineStart(p.start)
	var previous *place
	for _, c := range all {
		switch {
		case !c.isNew():
			d.keepOrRemove(c, c.value.end, p.kind == tree.Array)
			previous = c.value
		case previous == nil:
			end, _ := d.tail(p.slot)
			d.insert(end, d.blockYAML(alone(c), column))
		default:
			d.insert(d.belowComments(previous.end, column), d.blockYAML(alone(c), column))
		}
	}
}

// belowComments returns the end of a line, or of the comments after it that are indented
// beyond a column, since those belong to it. A comment may have its indentation after its sign.
func (d *document) belowComments(at, column int) int {
	end, _ := d.tail(at)
	at = end
	for line := range strings.Lines(d.text[end:]) {
		at += len(line)
		words := strings.TrimLeft(line, " \t")
		if words == "\n" {
			continue
		}
		inner := len(words) - len(strings.TrimLeft(words[1:], " ")) - len("# ")
		if !strings.HasPrefix(words, "#") || len(line)-len(words)+max(inner, 0) <= column {
			break
		}
		end = at - 1
	}
	return end
}

// editBrackets edits a list or an object whose parts are parted by commas. The last
// part has a comma if the last one had.
func (d *document) editBrackets(p *place, all []change) {
	last, lastHasComma := -1, false
	for i, c := range all {
		if c.now != nil {
			last = i
		}
	}
	if len(p.parts) > 0 {
		end := p.parts[len(p.parts)-1].value.end
		lastHasComma = d.past(end, ",") > end
	}
	at := p.start + 1
	for i, c := range all {
		comma := i < last || lastHasComma
		if c.isNew() {
			d.addInBrackets(p, at, c, comma)
			continue
		}
		at = d.past(c.value.end, ",")
		d.keepOrRemove(c, at, p.kind == tree.Array)
		if c.now != nil {
			d.setComma(c.value.end, comma)
		}
	}
}

func (d *document) setComma(valueEnd int, wanted bool) {
	switch end := d.past(valueEnd, ","); {
	case !wanted && end > valueEnd:
		d.erase(span{end - 1, end})
	case wanted && end == valueEnd:
		if after, endsLine := d.tail(valueEnd); !endsLine {
			end = after
		}
		d.insert(end, ",")
	}
}

// addInBrackets puts a new part after an offset and the comments beside it: on a line
// of its own, if the line ends there.
func (d *document) addInBrackets(p *place, after int, c change, comma bool) {
	at, endsLine := d.tail(after)
	indent, lead, end := d.indent(at), " ", ""
	if comma {
		end = ","
	}
	if endsLine {
		indent = d.indent(p.start) + step
		if i := slices.IndexFunc(p.parts, func(written part) bool { return d.startsLine(written.start) }); i >= 0 {
			indent = d.indent(p.parts[i].start)
		}
		lead = "\n" + indent
	} else if at == p.start+1 {
		lead, end = "", end+" "
	}
	d.insert(at, lead+d.spell(c, indent)+end)
}

// layOutAnew breaks a JSON value that had a line to itself, if the splices from this one on
// have made it too long for that.
func (d *document) layOutAnew(at part, from int) {
	p := at.value
	if d.isYAML() || p == d.root || !d.startsLine(at.start) || strings.Contains(d.text[p.start:p.end], "\n") {
		return
	}
	edited := d.spliced(p.span, d.splices[from:])
	// This fails if the value holds a comment.
	if n, err := tree.ParseJSON([]byte(edited)); err == nil && len(edited) > max(width, p.end-p.start) {
		d.splices = append(d.splices[:from], splice{p.span, layout(n, d.indent(at.start), false)})
	}
}
