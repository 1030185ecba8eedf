// Package form shows a policy as one row of fields for each tool, and
// writes a changed row back into the policy's text. What calls and results may hold
// has fields of its own, which are Contents.
//
// The text is the truth. An edit changes only what its fields stand for, and a
// rule that the fields cannot say is Custom: it can be hidden, and is otherwise
// kept as it is. An edit that would make the policy invalid is refused.
package form

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/rewrite"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

// Treatment is how a policy treats a tool, in a word.
type Treatment string

// The treatments.
const (
	Allow   Treatment = "Allow"
	Limit   Treatment = "Limit"
	Approve Treatment = "Approve"
	Deny    Treatment = "Deny"
	Hide    Treatment = "Hide"
	Custom  Treatment = "Custom"
)

// Treatments returns them in the order of a form.
func Treatments() []Treatment { return []Treatment{Allow, Limit, Approve, Deny, Hide, Custom} }

// Rule is the fields of one tool.
type Rule struct {
	Tool      string
	Treatment Treatment
	// Reason is what the agent is told under Deny and Approve.
	Reason string
	// Max, Window, Scope and Counter are the tool's limit. Max is empty if it has none.
	Max, Window, Scope, Counter string
	// Per is what the limit counts apart, such as args for identical calls.
	Per     string
	Sliding bool
	Clauses []Clause

	Spare Spare
	// sharers are the other limits that use the same count.
	sharers []place
}

// Spare is the parts of an entry that some treatments take out, exactly as they
// were. A later edit that is given them puts them back.
type Spare struct {
	Reason string
	// Limit is the JSON of an entry that has only the limit.
	Limit string
}

// Or fills in from earlier what s lacks.
func (s Spare) Or(earlier Spare) Spare {
	return Spare{cmp.Or(s.Reason, earlier.Reason), cmp.Or(s.Limit, earlier.Limit)}
}

// Equal reports whether no field differs.
func (r Rule) Equal(other Rule) bool {
	return r.Tool == other.Tool && r.Treatment == other.Treatment && r.Reason == other.Reason && r.SameLimit(other) &&
		slices.Equal(r.Clauses, other.Clauses)
}

// Row is a tool's fields as the policy has them.
type Row struct {
	Rule
	// Choices are the treatments that an edit may give it.
	Choices []Treatment
	// Note says what the fields leave out.
	Note string
}

// Form is a valid policy. It belongs to one goroutine.
type Form struct {
	*source.File
	root *tree.Node
	doc  *rules.Document
	// meter pays for matching the names of all its rows.
	meter work.Meter
	// counts is nil until a row needs it.
	counts map[count][]place
}

// Open reads a policy that has no includes. Its error is a source.Diagnostics.
func Open(text string) (*Form, error) {
	file, err := source.Parse([]byte(text), source.Options{Include: func(string) ([]byte, error) {
		return nil, errors.New("the console has no files, so put its rules in this text")
	}})
	if err != nil {
		return nil, err
	}
	root, err := tree.ParseJSON(file.JSON)
	if err != nil {
		return nil, err
	}
	return &Form{File: file, root: root, doc: rules.Read(root, &tree.Reader{})}, nil
}

// Layout returns a policy's JSON as text for people.
func Layout(document []byte) string {
	root, err := tree.ParseJSON(document)
	if err != nil {
		return string(document)
	}
	return rewrite.Layout(root)
}

// DefaultAllow reports whether tools that the policy does not name are allowed.
func (f *Form) DefaultAllow() bool { return f.doc.DefaultAllow }

// Unshown names the policy's sections for which there are no fields.
func (f *Form) Unshown() (sections []string) {
	for _, section := range []string{"resources", "prompts", "methods"} {
		if n := f.root.Get(section); n != nil && len(n.Members) > 0 {
			sections = append(sections, section)
		}
	}
	return sections
}

// Needs says what a call may be judged by beside its arguments.
type Needs struct{ Time, Caller, Marks bool }

// Needs seeks the time by the policy's words, so it may name too much, and never too little.
func (f *Form) Needs() Needs {
	return Needs{Time: bytes.Contains(f.JSON, []byte(`during":`)), Caller: f.Policy.ReadsCaller(), Marks: len(f.doc.Marks) > 0}
}

// Named returns the names and patterns of the policy's tools and hide.
func (f *Form) Named() []string {
	var names []string
	if tools := f.root.Get("tools"); tools != nil {
		for _, m := range tools.Members {
			names = append(names, m.Key)
		}
	}
	for _, p := range f.doc.Hide.All {
		names = append(names, p.Text)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Row returns the fields of a tool, whether or not the policy names it.
func (f *Form) Row(tool string) Row {
	row := Row{Rule: Rule{Tool: tool, Treatment: Custom, Window: "minute", Scope: "grant"}, Choices: []Treatment{Custom}}
	// A policy trims and normalizes names, so an entry for some would be another tool's.
	if strings.Contains(tool, "*") || tool == "" || tool != norm.NFC.String(strings.TrimSpace(tool)) || strings.ContainsFunc(tool, plain.Hidden) {
		row.Note = "A pattern, or a name with unusual characters, can be edited only in the text."
		return row
	}
	match, entry := f.doc.Match(tool, nil, &f.meter), entryOf(f.root, tool)
	hidden := slices.ContainsFunc(f.doc.Hide.All, func(p rules.Pattern) bool { return p.Text == tool })
	byPattern := f.hiddenByPattern(tool)
	if f.meter.Stopped() {
		row.Note = "The policy has too many patterns to compare with every tool, so this one can be edited only in the text."
		return row
	}
	if match.Lookalike || match.Hidden && !hidden || byPattern {
		row.Note = "Refused, because of a pattern in hide or an entry that is spelt almost alike."
		return row
	}
	others, overruled := otherRules(match, tool)
	if others != "" {
		row.Note = "Also under " + others + "."
	}
	if fields, shown := readEntry(row.Rule, entry); shown && !overruled {
		row.Rule, row.Choices = fields, []Treatment{Allow, Limit, Approve, Deny, Hide}
		row.sharers = f.sharers(tool, entry)
		row.Note = strings.TrimSpace(row.Note + " " + limitNote(entry))
	} else {
		row.Choices = []Treatment{Hide, Custom}
		row.Note = strings.TrimSpace("The fields cannot show this rule, so it is kept as the text has it. " + row.Note)
	}
	if !f.doc.Offers(match) {
		row.Treatment = Hide
	}
	if entry == nil && !hidden && match.Admitted == nil {
		row.Note = strings.TrimSpace("Not named, so the default decides. " + row.Note)
	}
	return row
}

func (f *Form) hiddenByPattern(tool string) bool {
	return slices.ContainsFunc(f.doc.Hide.All, func(p rules.Pattern) bool { return !p.Exact() && p.Match(tool, &f.meter) })
}

// otherRules names the rules beside a tool's own that apply to it, and reports
// whether one of them has an action that its own cannot undo.
func otherRules(match rules.Match, tool string) (names string, overruled bool) {
	var ids []string
	for _, rule := range match.Rules {
		if rule.Pattern.Text != tool || rule.Included {
			ids = append(ids, rule.ID)
			overruled = overruled || rule.Action == rules.ActionDeny || rule.Action == rules.ActionApproval
		}
	}
	return strings.Join(ids, ", "), overruled
}

// Excerpt returns, as text, the parts of the policy that bear on a tool.
func (f *Form) Excerpt(tool string) string {
	part, tools := object().Add("default", f.root.Get("default")).Add("mode", f.root.Get("mode")), object()
	meter := new(work.Meter)
	for _, p := range f.doc.Hide.All {
		if p.Match(tool, meter) {
			part.Append("hide", text(p.Text))
		}
	}
	for _, rule := range f.doc.Match(tool, nil, meter).Rules {
		switch {
		case rule.Included:
			part.Remove("include")
			part.Add("include", f.root.Get("include"))
		case rule.AllTools:
			part.Add("all_tools", f.root.Get("all_tools"))
		default:
			tools.Add(rule.Pattern.Text, entryOf(f.root, rule.Pattern.Text))
		}
	}
	if len(tools.Members) > 0 {
		part.Add("tools", tools)
	}
	part.Add("results", f.root.Get("results"))
	if part.Get("include") == nil && slices.ContainsFunc(f.doc.Results, func(r *rules.Results) bool { return r.ID != "/results" }) {
		part.Add("include", f.root.Get("include"))
	}
	return rewrite.Layout(part)
}

// entryOf returns a tool's own entry, or nil.
func entryOf(root *tree.Node, tool string) *tree.Node {
	if tools := root.Get("tools"); tools != nil {
		for _, m := range tools.Members {
			if m.Key == tool {
				return m.Value
			}
		}
	}
	return nil
}

func object() *tree.Node       { return &tree.Node{Kind: tree.Object} }
func text(s string) *tree.Node { return &tree.Node{Kind: tree.String, Text: s} }

func boolean(b bool) *tree.Node { return &tree.Node{Kind: tree.Bool, Text: strconv.FormatBool(b)} }

// word returns the text of a member, or "" if there is none.
func word(n *tree.Node, key string) string {
	if value := n.Get(key); value != nil {
		return value.Text
	}
	return ""
}

// items returns the list under a key, or nil.
func items(n *tree.Node, key string) []*tree.Node {
	if list := n.Get(key); list != nil {
		return list.Items
	}
	return nil
}

// oneLine returns a text as a field can hold it.
func oneLine(s string) string { return plain.Line(strings.Join(strings.Fields(s), " ")) }

// hasOnlyKeys reports whether n has no member but these.
func hasOnlyKeys(n *tree.Node, keys ...string) bool {
	return n == nil || !slices.ContainsFunc(n.Members, func(m tree.Member) bool { return !slices.Contains(keys, tree.Keyword(m.Key)) })
}

// set gives a key a value, in its present place if it has one.
func set(n *tree.Node, key string, value *tree.Node) {
	if old := n.Get(key); old != nil {
		*old = *value
	} else {
		n.Add(key, value)
	}
}
