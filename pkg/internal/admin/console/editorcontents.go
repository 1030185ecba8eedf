package console

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
)

// contents is the fields for what some traffic may hold.
type contents struct {
	form.Traffic
	form.Contents
	// Seen is the fingerprint of the fields as they are drawn, and Means that of the rules in the text.
	Seen, Means string
	// Does words the rules in the text, and Beside those that apply with them.
	Does   string
	Beside []string
	// Open is set if the person has just changed a field.
	Open bool
	// Mistake is why the change is not in the text. Faults puts that beside the fields, if single ones are to blame.
	Mistake string
	Faults  *form.ContentsError
}

func contentsPrint(c form.Contents) string { return revisionOf(c)[:16] }

// ID starts the names of the fields.
func (c contents) ID() string {
	switch {
	case c.Calls:
		return "calls"
	case c.Tool != "":
		return rowID(c.Tool) + ".results"
	}
	return "results"
}

// fields is at least the number that it has.
func (c contents) fields() int { return 4 + len(c.Detectors) + 3*(len(c.Patterns)+1) }

// targetFields is a detector or a pattern with its fields.
type targetFields struct {
	form.Target
	Label, Hint string
	// ID starts the names of its fields.
	ID                        string
	Handlings                 []string
	NameMistake, RegexMistake string
}

// DetectorFields has those of every detector.
func (c contents) DetectorFields() (all []targetFields) {
	for i, d := range form.Detectors() {
		all = append(all, targetFields{Target: c.Detectors[i], Label: d.Finds, Hint: d.Hint, ID: c.ID() + "." + d.Name, Handlings: c.Handlings()})
	}
	return all
}

// PatternFields has those of the patterns, and of a blank one if there is room.
func (c contents) PatternFields() (all []targetFields) {
	patterns, faults := c.Patterns, cmp.Or(c.Faults, &form.ContentsError{})
	if len(patterns) < rules.MaxPatterns && !slices.ContainsFunc(patterns, form.Target.Blank) {
		patterns = append(slices.Clone(patterns), blankPattern(c.Traffic))
	}
	for i, p := range patterns {
		id := fmt.Sprint(c.ID(), ".", i, ".")
		all = append(all, targetFields{Target: p, ID: id, Handlings: c.Handlings(), NameMistake: faults.Names[i], RegexMistake: faults.Regexes[i]})
	}
	return all
}

func blankPattern(t form.Traffic) form.Target { return form.Target{Handling: t.Handlings()[0]} }

// handlingWord is a handling as a field offers it.
func handlingWord(handling string) string {
	return map[string]string{form.Redact: "Redact", form.Block: "Block", form.ApproveIf: "Ask a person", form.DenyIf: "Refuse"}[handling]
}

// postedContents keeps a removed pattern in its place, so that no other moves while it is being edited.
func (req *request) postedContents(t form.Traffic) contents {
	c := contents{Traffic: t}
	id := c.ID() + "."
	c.Seen, c.Means, c.MaxBytes = req.Posted(id+"seen"), req.Posted(id+"means"), req.Posted(id+"max_bytes")
	for _, name := range detect.Names() {
		c.Detectors = append(c.Detectors, form.Target{Name: name, Handling: req.Posted(id + name)})
	}
	used := 0
	for i := 0; i < rules.MaxPatterns && req.in.PostForm.Has(fmt.Sprint(id, i, ".name")); i++ {
		posted := func(name string) string { return req.Posted(fmt.Sprint(id, i, ".", name)) }
		p := form.Target{Name: posted("name"), Regex: posted("regex"), Handling: posted("handling")}
		if c.Patterns = append(c.Patterns, p); p != blankPattern(t) {
			used = len(c.Patterns)
		}
	}
	c.Patterns = c.Patterns[:used]
	return c
}

// applyContents comes after the rows, since a tool must be let in before it can have results.
func (e *editor) applyContents(req *request, written *form.Form, rows []string) {
	e.contents = map[form.Traffic]contents{}
	e.applyTraffic(req, written, form.Traffic{Calls: true})
	e.applyTraffic(req, written, form.Traffic{})
	for _, id := range rows {
		t := form.Traffic{Tool: req.in.PostForm.Get(id + ".tool")}
		if t.Tool == "" || req.ctx.Err() != nil {
			continue
		}
		e.applyTraffic(req, written, t)
		// The change must stay in sight, even if the text now leaves the row no fields.
		if _, kept := e.wrong[t.Tool]; !kept && e.contents[t].Mistake != "" && (e.Form == nil || (row{Row: e.Form.Row(t.Tool)}).Locked()) {
			e.keepPosted(req, id+".", "")
		}
	}
}

// applyTraffic leaves alone fields that came back as they were drawn, so that they never undo an edit of the text.
func (e *editor) applyTraffic(req *request, written *form.Form, t form.Traffic) {
	c := req.postedContents(t)
	if c.Seen == "" || req.Posted(c.ID()+".discard") != "" {
		return
	}
	if c.Open = c.Seen != contentsPrint(c.Contents); c.Open {
		if err := e.writeContents(req, written, c); err != nil {
			c.Mistake = e.explain(err)
			c.Faults, _ = errors.AsType[*form.ContentsError](err)
		} else {
			c.Seen, c.Means = contentsPrint(c.Contents), contentsPrint(e.Form.Contents(t))
		}
	}
	e.contents[t] = c
}

func (e *editor) writeContents(req *request, written *form.Form, c contents) error {
	if written == nil {
		return errTextFirst
	}
	if text := contentsPrint(written.Contents(c.Traffic)); text != c.Means && text != contentsPrint(c.Contents) {
		return errTextChanged
	}
	return e.edit(req, func(f *form.Form) (*form.Form, error) { return f.SetContents(c.Traffic, c.Contents) })
}

// contentsOf draws the fields as they were typed, for as long as the text means the same. With
// neither those nor a valid text, it has no Seen and there is nothing to draw.
func (e *editor) contentsOf(t form.Traffic) contents {
	c := e.contents[t]
	if e.Form == nil {
		return c
	}
	now := e.Form.Contents(t)
	if means := contentsPrint(now); c.Mistake == "" && c.Means != means {
		c = contents{Traffic: t, Contents: now, Seen: means, Means: means}
	}
	c.Does, c.Beside = e.Form.Does(t), e.Form.Beside(t)
	return c
}

// WholeContents are the fields for all calls and for all results.
func (e *editor) WholeContents() []contents {
	return []contents{e.contentsOf(form.Traffic{Calls: true}), e.contentsOf(form.Traffic{})}
}

// contentsMistake says why some contents could not be applied, or is empty.
func (e *editor) contentsMistake() string {
	var all []string
	for t, c := range e.contents {
		switch {
		case c.Mistake == "":
		case t.Calls:
			all = append(all, "the fields for all calls have a mistake: "+c.Mistake)
		default:
			all = append(all, "the fields for the results of "+cmp.Or(t.Tool, "all tools")+" have a mistake: "+c.Mistake)
		}
	}
	slices.Sort(all)
	return cmp.Or(all...)
}
