package console

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/risk"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

// maxShown bounds the mistakes and the warnings that stand by the text.
const maxShown = 100

// maxWarning bounds the bytes of a warning, which may name every tool of the server.
const maxWarning = 500

// findings are what a valid draft is doubted for.
type findings struct {
	// mismatches are where the draft names what the scan does not have, and fresh are
	// the messages of those that it did not begin with.
	mismatches []rules.Mismatch
	fresh      []string
	// Opened names the tools that a new default lets through, the riskiest first.
	Opened []string
}

// compare holds the draft against the scans, as a check on the command line does.
func (e *editor) compare(req *request) (findings, error) {
	if e.Form == nil || !e.Scanned() && e.Bundle == nil {
		return findings{}, nil
	}
	return control.InPolicyTurn(req.ctx, len(e.Text), func() (f findings, _ error) {
		names, tools := declaredTools(e.Scan)
		f.mismatches = e.mismatchesOf(e.Form, tools)
		if e.Form == e.began {
			return f, nil
		}
		old := map[string]bool{}
		if e.began != nil {
			f.Opened = e.Form.OpenedByDefault(e.began, names)
			for _, m := range e.mismatchesOf(e.began, tools) {
				old[m.Rule+m.Message] = true
			}
		}
		for _, m := range f.mismatches {
			if !old[m.Rule+m.Message] {
				f.fresh = append(f.fresh, m.Message)
			}
		}
		return f, nil
	})
}

func (h holder) mismatchesOf(f *form.Form, tools map[string][]string) []rules.Mismatch {
	if h.Bundle != nil {
		return f.CompareBundle(h.Bundle.aliases(), tools)
	}
	return f.Compare(tools)
}

// declaredTools returns a scan's tools, the riskiest first, and the arguments of each.
func declaredTools(scan client.Scan) (names []string, arguments map[string][]string) {
	arguments = map[string][]string{}
	for _, tool := range risk.WorstFirst(scan.Tools) {
		names, arguments[tool.Name] = append(names, tool.Name), tool.Arguments
	}
	return names, arguments
}

// warningsByTool returns the messages of the mismatches that bear on each tool's row.
func (f findings) warningsByTool() map[string][]string {
	warnings := map[string][]string{}
	for _, m := range f.mismatches {
		if len(m.Tools) > 1 {
			m.Message = fmt.Sprintf("%s reads the argument %s, which this tool does not declare", tree.Clip(m.Rule), tree.Quote(m.Argument))
		}
		for _, tool := range append([]string{m.Pattern}, m.Tools...) {
			if !slices.Contains(warnings[tool], m.Message) && len(warnings[tool]) < 10 {
				warnings[tool] = append(warnings[tool], m.Message)
			}
		}
	}
	return warnings
}

// caution is something that a person is told before a draft is saved. Its id stands for all
// of it, though its text may leave some names out.
type caution struct{ id, text string }

func (e *editor) cautions() (all []caution) {
	add := func(about []string, text string) { all = append(all, caution{revisionOf(about)[:16], text}) }
	if len(e.Opened) > 0 {
		add(e.Opened, "allowing by default opens "+listed(e.Opened))
	}
	for _, tool := range slices.Sorted(maps.Keys(e.typed)) {
		if e.typed[tool].Narrowed {
			add([]string{"narrowed", tool}, "a person would no longer be asked about every call of "+listed([]string{tool}))
		}
	}
	for _, mark := range e.Form.UnsetMarks() {
		if !slices.Contains(e.began.UnsetMarks(), mark) {
			add([]string{"unset", mark}, neverSet(mark))
		}
	}
	for _, message := range e.fresh {
		add([]string{message}, message)
	}
	return all
}

func neverSet(mark string) string {
	return "nothing in this policy sets the mark " + tree.Quote(mark) + ", so it is set only if another policy of the same caller does"
}

// untold returns the cautions that no earlier try to save was refused for. That a page
// has shown one is not enough, since it may have come between a press and its release.
func (e *editor) untold() (texts []string) {
	told := map[string]bool{}
	for id := range strings.FieldsSeq(e.Told) {
		told[id] = true
	}
	for _, c := range e.cautions() {
		if !told[c.id] {
			texts = append(texts, c.text)
		}
	}
	return texts
}

func (e *editor) checkTold() error {
	if untold := e.untold(); len(untold) > 0 {
		return problem.Conflict.Errorf("nothing was saved yet. %s If that is meant, save again", firstOf(untold, 3))
	}
	return nil
}

// noteTold is for the page that follows a try to save.
func (e *editor) noteTold() {
	var ids []string
	for _, c := range e.cautions() {
		ids = append(ids, c.id)
	}
	e.Told = strings.Join(ids, " ")
}

// firstOf gives the first messages, and counts the rest.
func firstOf(messages []string, most int) string {
	var parts []string
	for _, message := range first(messages, most) {
		parts = append(parts, sentence(plain.Cut(message, maxWarning)))
	}
	if rest := len(messages) - most; rest > 0 {
		parts = append(parts, "The draft has "+counted(rest, "more warning")+".")
	}
	return strings.Join(parts, " ")
}

// Cautioned reports whether the draft has something to be told before it is saved.
func (e *editor) Cautioned() bool { return len(e.cautions()) > 0 }

// Anyway reports whether all of that has been told.
func (e *editor) Anyway() bool { return e.Cautioned() && len(e.untold()) == 0 }

// Warnings are those of a text that has no mistakes. One whose line is not known has 0.
func (e *editor) Warnings() (all []source.Diagnostic) {
	for _, m := range first(e.mismatches, maxShown) {
		all = append(all, source.Diagnostic{Line: m.Line, Column: m.Column, Message: plain.Cut(m.Message, maxWarning)})
	}
	if e.Form != nil {
		all = append(all, first(e.Form.Warnings, maxShown)...)
	}
	return all
}

// Lines counts those of the text.
func (e *editor) Lines() int { return strings.Count(e.Text, "\n") + 1 }

// gutterRun is line numbers that look alike.
type gutterRun struct{ Class, Numbers string }

// Gutter numbers the text's lines, and marks those with a mistake or a warning.
func (e *editor) Gutter() []gutterRun {
	classes := map[int]string{}
	for _, d := range e.Warnings() {
		classes[d.Line] = "warn"
	}
	for _, d := range e.Mistakes {
		classes[d.Line] = "bad"
	}
	var runs []gutterRun
	var plainRun strings.Builder
	for line := range e.Lines() {
		if class := classes[line+1]; class == "" {
			fmt.Fprintln(&plainRun, line+1)
		} else {
			runs = append(runs, gutterRun{"", plainRun.String()}, gutterRun{class, fmt.Sprintln(line + 1)})
			plainRun.Reset()
		}
	}
	return append(runs, gutterRun{"", plainRun.String()})
}
