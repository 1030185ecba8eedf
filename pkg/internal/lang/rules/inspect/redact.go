package inspect

import (
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// edit replaces a stretch of a text.
type edit struct {
	start, end int
	text       []byte
}

// edited takes edits that are in order, and do not overlap.
func edited(text []byte, edits []edit) []byte {
	size := len(text)
	for _, e := range edits {
		size += len(e.text) - (e.end - e.start)
	}
	out, done := make([]byte, 0, size), 0
	for _, e := range edits {
		out, done = append(append(out, text[done:e.start]...), e.text...), e.end
	}
	return append(out, text[done:]...)
}

// covered joins the finds that overlap, under the name of the first. It takes them by their starts.
func covered(finds []find) (joined []find) {
	for _, f := range finds {
		if last := len(joined) - 1; last >= 0 && f.start < joined[last].end {
			joined[last].end = max(joined[last].end, f.end)
		} else {
			joined = append(joined, f)
		}
	}
	return joined
}

func markers(edits []edit, finds []find) []edit {
	for _, f := range finds {
		edits = append(edits, edit{f.start, f.end, []byte("[redacted:" + f.name + "]")})
	}
	return edits
}

// within returns the parts of covered finds that lie from start to end, with start as their origin,
// and the finds that go on beyond end.
func within(finds []find, start, end int) (parts, rest []find) {
	for len(finds) > 0 && finds[0].start < end {
		f := finds[0]
		if from, to := max(f.start, start), min(f.end, end); from < to {
			parts = append(parts, find{start: from - start, end: to - start, name: f.name})
		}
		if f.end > end {
			break
		}
		finds = finds[1:]
	}
	return parts, finds
}

// redaction gathers the edits of one JSON value, token by token.
type redaction struct {
	*Search
	edits []edit
	// keys counts the redacted keys of each object, by their new text.
	keys map[redactedKey]int
}

type redactedKey struct {
	object int
	text   string
}

// add redacts covered finds in a token, whose text is given.
func (r *redaction) add(t token, text []byte, finds []find) {
	inside, offset := t.inside()
	edits := r.inText(text, finds)
	if !t.isString() {
		edits = []edit{{0, len(text), slices.Concat([]byte(`"`), edited(text, edits), []byte(`"`))}}
	} else {
		if t.object != 0 {
			edits = r.keepDistinct(t, text, edits)
		}
		c := newCursor(inside)
		for i, e := range edits {
			quoted, _ := jsontext.AppendQuote(nil, e.text) // It is ASCII.
			edits[i] = edit{c.toEscaped(e.start), c.toEscaped(e.end), quoted[1 : len(quoted)-1]}
		}
	}
	if r.edits = shifted(r.edits, edits, offset); len(r.edits) > 2*MaxFinds {
		r.Meter.Exhaust()
	}
}

func shifted(to, edits []edit, by int) []edit {
	for _, e := range edits {
		to = append(to, edit{e.start + by, e.end + by, e.text})
	}
	return to
}

// keepDistinct numbers a key that would repeat another, since a parser keeps one member of the two at best.
func (r *redaction) keepDistinct(key token, text []byte, edits []edit) []edit {
	if r.keys == nil {
		r.keys = map[redactedKey]int{}
	}
	redacted := redactedKey{key.object, string(edited(text, edits))}
	if r.keys[redacted]++; r.keys[redacted] == 1 {
		return edits
	}
	return append(edits, edit{len(text), len(text), []byte("#" + strconv.Itoa(r.keys[redacted]))})
}

// inText returns the edits for covered finds in a text. In what is JSON there, only tokens are changed.
func (r *redaction) inText(text []byte, finds []find) (edits []edit) {
	r.Meter.Spend(1, priceRedact*len(text)+priceFind*len(finds))
	for done := 0; len(finds) > 0 && !r.Meter.Stopped(); {
		start, end := r.nextJSON(text, done, finds)
		var before, inside []find
		before, finds = within(finds, done, start)
		inside, finds = within(finds, start, end)
		if prose := text[done:start]; !isBlank(prose) || len(prose) == len(text) {
			edits = shifted(edits, markers(nil, before), done)
		}
		if len(inside) > 0 {
			edits = shifted(edits, r.inJSON(text[start:end], inside), start)
		}
		if done = end; len(edits) > 2*MaxFinds {
			r.Meter.Exhaust()
		}
	}
	return edits
}

// inJSON returns the edits for covered finds in a valid JSON value.
func (s *Search) inJSON(data []byte, finds []find) []edit {
	r := redaction{Search: s}
	w := walker{Search: s, data: data, visit: func(t token, _ []byte, _ *shape) {
		inside, offset := t.inside()
		var parts []find
		if parts, finds = within(finds, offset, offset+len(inside)); len(parts) == 0 {
			return
		}
		starts, ends := newCursor(inside), newCursor(inside)
		for i, f := range parts {
			parts[i].start, parts[i].end = starts.toPlain(f.start, false), ends.toPlain(f.end, true)
		}
		r.add(t, t.text(), covered(parts))
	}}
	if s.Meter.Spend(1, 2*priceFind) && w.walk(nil, nil) != nil {
		s.Meter.Exhaust()
	}
	return r.edits
}
