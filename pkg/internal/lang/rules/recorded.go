package rules

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// MaxRecordedBytes bounds what Record returns.
const MaxRecordedBytes = 64 << 10

const nothingKept = `{"args":{},"not_kept":["args"]}`

// excerpt is a value with parts left out, and the paths of those parts.
type excerpt struct {
	args    *Args
	json    []byte
	notKept []byte
}

func (e *excerpt) size() int { return len(e.json) + len(e.notKept) }

// full reports that the excerpt will give way, so that the rest is wasted work.
func (e *excerpt) full() bool { return e.size() > MaxRecordedBytes || e.args.Stopped() }

func (e *excerpt) omit(at string) { e.notKept = tree.AppendString(append(e.notKept, ','), at) }

// Record returns the values at paths as {"args": {…}, "not_kept": [paths]}.
// Whatever is in neither was absent. The largest arguments give way until it fits.
// If the meter stops, nothing is kept.
func Record(paths []Path, args *Args) []byte {
	if !args.Valid() {
		return []byte(nothingKept)
	}
	wanted := make([][]step, len(paths))
	for i, p := range paths {
		wanted[i] = p.steps
	}
	kids := args.children(&args.root)
	if len(kids) > MaxRecordedBytes/len(`"":0,`) {
		return []byte(nothingKept)
	}
	parts, order, size := make([]excerpt, len(kids)), make([]int, len(kids)), len(nothingKept)
	for i := range kids {
		parts[i] = excerpt{args: args, json: []byte{'{'}}
		parts[i].member(&kids[i], "args", wanted)
		order[i], size = i, size+parts[i].size()
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(parts[b].size(), parts[a].size()) })
	for _, i := range order {
		if size <= MaxRecordedBytes {
			break
		}
		size -= parts[i].size()
		parts[i] = excerpt{json: []byte{'{'}}
		parts[i].omit("args" + keyStep(string(kids[i].key)).String())
		size += parts[i].size()
	}
	if size > MaxRecordedBytes || args.Stopped() {
		return []byte(nothingKept)
	}
	return assemble(parts)
}

// RecordNames returns what Record would if it kept the arguments' names alone.
func RecordNames(names []string) []byte {
	e := excerpt{json: []byte{'{'}}
	for _, name := range names {
		e.omit("args" + keyStep(name).String())
	}
	return assemble([]excerpt{e})
}

func assemble(parts []excerpt) []byte {
	out, notKept := []byte(`{"args":{`), []byte(nil)
	for _, part := range parts {
		if len(part.json) > 1 {
			out = append(tree.Comma(out), part.json[1:]...)
		}
		notKept = append(notKept, part.notKept...)
	}
	out = append(out, '}')
	if notKept != nil {
		out = append(append(append(out, `,"not_kept":[`...), notKept[1:]...), ']')
	}
	return append(out, '}')
}

// pathsBelow returns what is left of the wanted paths once a step is taken.
func pathsBelow(wanted [][]step, follows func(step) bool) [][]step {
	var rest [][]step
	for _, steps := range wanted {
		if len(steps) == 0 {
			return [][]step{nil}
		}
		if follows(steps[0]) {
			rest = append(rest, steps[1:])
		}
	}
	return rest
}

func wantsWhole(wanted [][]step) bool {
	return slices.ContainsFunc(wanted, func(steps []step) bool { return len(steps) == 0 })
}

func keeps(v *value, wanted [][]step) bool {
	return v.kind() == tree.Null || wantsWhole(wanted) || len(wanted) > 0 && (v.kind() == tree.Object || v.kind() == tree.Array)
}

func (e *excerpt) member(v *value, parent string, wanted [][]step) {
	if !e.args.Spend(1, priceMessage+priceCompare*len(wanted)+priceExcerpt*len(parent)+(priceNormalize+priceFold+len(wanted)/8)*len(v.key)) {
		return
	}
	key := string(v.key)
	at := parent + keyStep(key).String()
	wanted = pathsBelow(wanted, func(s step) bool { return s.index == byKey && s.key == key })
	if !keeps(v, wanted) {
		e.omit(at)
		return
	}
	e.json = append(tree.AppendString(tree.Comma(e.json), key), ':')
	e.value(v, at, wanted)
}

func (e *excerpt) value(v *value, at string, wanted [][]step) {
	switch {
	case e.full():
	case !keeps(v, wanted):
		e.json = append(e.json, "null"...)
		e.omit(at)
	case wantsWhole(wanted) || v.kind() == tree.Null:
		e.args.Spend(len(v.raw), priceValidate)
		compact := jsontext.Value(slices.Clone(v.raw))
		_ = compact.Compact() // Valid has seen it
		e.json = append(e.json, compact...)
	case v.kind() == tree.Object:
		e.json = append(e.json, '{')
		for i := range e.args.children(v) {
			if e.full() {
				break
			}
			e.member(&v.kids[i], at, wanted)
		}
		e.json = append(e.json, '}')
	default:
		e.json = append(e.json, '[')
		for i, element := range e.args.elements(v) {
			if e.full() || !e.args.Spend(1, priceMessage+priceCompare*len(wanted)+priceExcerpt*len(at)) {
				break
			}
			e.json = tree.Comma(e.json)
			e.value(element, at+step{index: i}.String(), pathsBelow(wanted, func(s step) bool { return s.index == i || s.index == everyElement }))
		}
		e.json = append(e.json, ']')
	}
}

// RestoreArgs reads what Record returned. What it cannot read counts as not kept.
func RestoreArgs(recorded []byte) *Args {
	unknown := &Args{checked: true, valid: true}
	root, err := tree.ParseJSON(recorded)
	if err != nil || root.Get("args") == nil {
		return unknown
	}
	args := NewArgs(root.Get("args").JSON())
	if !args.Valid() {
		return unknown
	}
	for _, item := range cmp.Or(root.Get("not_kept"), new(tree.Node)).Items {
		if p, err := ParsePath(item.Text); err != nil || !args.forget(&args.root, p.steps) {
			return unknown
		}
	}
	return args
}

// forget marks the value at steps as not kept, and reports whether there is such a place.
func (a *Args) forget(v *value, steps []step) bool {
	if len(steps) == 0 || v.raw == nil {
		v.raw, a.forgotten = nil, true
		return true
	}
	i := steps[0].index
	switch {
	case i == byKey && v.kind() == tree.Object:
		i = slices.IndexFunc(a.children(v), func(kid value) bool { return string(kid.key) == steps[0].key })
		if !a.Spend(len(v.kids), priceText) {
			return false
		}
		if i < 0 {
			i, v.kids = len(v.kids), append(v.kids, value{key: []byte(steps[0].key)})
		}
	case i < 0 || v.kind() != tree.Array || i >= len(a.children(v)):
		return false
	}
	return a.forget(&v.kids[i], steps[1:])
}
