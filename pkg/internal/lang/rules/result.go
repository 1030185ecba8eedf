package rules

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// Result is a tool's result, for the paths that start with result. It belongs to one goroutine.
type Result struct {
	args *Args
	// structured and text are structuredContent, and the JSON in a single text block. Either may be nil.
	structured, text *value
}

var errResultTooCostly = errors.New("reading its values takes more work than the gateway allows")

// ReadResult reads the result of a tools/call, within the work of one decision.
func ReadResult(raw []byte) (*Result, error) {
	a := NewArgs(raw)
	if !a.Valid() && !a.Stopped() {
		return nil, errors.New("it is not one JSON object in UTF-8 with no repeated key")
	}
	r := &Result{args: a, structured: a.member(&a.root, "structuredContent")}
	if block := a.onlyText(a.member(&a.root, "content")); block != nil {
		text := bytes.TrimSpace(unquote(block.raw))
		if a.Spend(len(block.raw), priceValidate) && jsontext.Value(text).IsValid() {
			r.text = &value{raw: text}
		}
	}
	if a.Stopped() {
		return nil, errResultTooCostly
	}
	return r, nil
}

// HasJSON reports whether there is anything in which a path could be sought. Python servers
// wrap any text as {"result": "…"}, which makes it no more JSON than it was.
func (r *Result) HasJSON() bool {
	if r.text != nil || r.structured == nil {
		return r.text != nil
	}
	wrapped := r.args.member(r.structured, "result")
	isWrapper := wrapped != nil && wrapped.kind() == tree.String && len(r.args.children(r.structured)) == 1
	return !isWrapper && !r.args.Stopped()
}

// member returns nil unless v is an object that has a value under key.
func (a *Args) member(v *value, key string) (at *value) {
	a.walk(v, []step{keyStep(key)}, func(f found) bool {
		at = f.value
		return false
	})
	return at
}

// onlyText returns the text of the one text block among a result's content, or nil.
func (a *Args) onlyText(content *value) (text *value) {
	if content == nil || content.kind() != tree.Array {
		return nil
	}
	for _, block := range a.elements(content) {
		if kind := a.member(block, "type"); kind == nil || kind.kind() != tree.String || kind.text() != "text" {
			continue
		}
		if text != nil {
			return nil
		}
		if text = a.member(block, "text"); text == nil || text.kind() != tree.String {
			return nil
		}
	}
	return text
}

// valuesAt looks in the text only where structuredContent has no value, as when a server
// wraps its JSON in one string there.
func (r *Result) valuesAt(p Path) (distinct, error) {
	here, want := r.valuesIn(r.structured, p)
	if len(here) == 0 && r.text != nil {
		var inText string
		if here, inText = r.valuesIn(r.text, p); len(here) > 0 || r.wrapsText(p) {
			want = ""
		}
		want = cmp.Or(inText, want)
	}
	switch {
	case r.args.Stopped():
		return nil, errResultTooCostly
	case want != "":
		return nil, errors.New(p.Text + " cannot be read: " + want)
	}
	return here, nil
}

// wrapsText reports whether the path fails in structuredContent only for not being meant for it.
func (r *Result) wrapsText(p Path) bool {
	if len(p.steps) == 0 || p.steps[0].index != byKey {
		return true
	}
	first := r.args.member(r.structured, p.steps[0].key)
	return first == nil || first.kind() == tree.String
}

func (r *Result) valuesIn(root *value, p Path) (here distinct, want string) {
	r.args.walk(root, p.steps, func(f found) bool {
		want = f.want
		if v := f.value; v != nil {
			if v.kind() == tree.Number && !bytes.ContainsAny(v.raw, ".eE") {
				v = &value{raw: tree.AppendString(nil, string(v.raw))} // A long id keeps every digit.
			}
			var hashed Value
			if hashed, want = markValue(v, &r.args.Meter); want == "" {
				want = here.add(hashed, &r.args.Meter)
			}
		}
		return want == ""
	})
	return here, want
}
