package console

import (
	"fmt"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
)

// dropped is the effect of a removed clause that had joined another. One that had begun a sentence has none.
// Both keep their places, so that no other line moves while it is being edited.
const dropped = "dropped"

// marking is the kind of a line that sets or clears a mark. That of a condition is what it is about.
const marking = "marking"

// mostPosted is how many lines a row can have, if each of a full row's is asked for another at once.
const mostPosted = 2 * form.MaxClauses

// line is a clause with its fields.
type line struct {
	form.Clause
	// Row is the id of its row, and ID starts the names of its fields.
	Row, ID   string
	Operators []form.Operator
	// Guards is set for the first condition of a mark.
	Guards bool
	// Marks is set for each line of a sentence that sets or clears a mark.
	Marks bool
}

func follows(c form.Clause) bool { return c.Joins() || c.Effect == dropped }

// Follows reports whether the line goes on with the one before it.
func (l line) Follows() bool { return follows(l.Clause) }

// Kind says which fields the line has. A removed mark keeps its own.
func (l line) Kind() string {
	if !l.Tests() || l.About == form.AboutArgument && l.Mark.Name != "" {
		return marking
	}
	return l.About
}

// sentenceLines are a line that begins a sentence, and those that follow it.
type sentenceLines struct {
	Lines []line
	// Joins are the ways in which another line may be added.
	Joins []string
	// Guards is set if that line would be the first condition of a mark.
	Guards bool
}

// Head is the first line.
func (s sentenceLines) Head() line { return s.Lines[0] }

// Sentences are the row's clauses, and a blank one if there is room and none has been removed.
func (r row) Sentences() (all []sentenceLines) {
	clauses, room, id := r.Clauses, len(r.Clauses) < form.MaxClauses, r.ID()
	if room && !slices.ContainsFunc(clauses, func(c form.Clause) bool { return c.Effect == "" }) {
		clauses = append(slices.Clone(clauses), form.Clause{})
	}
	for i, c := range clauses {
		l := line{Clause: c, Row: id, ID: fmt.Sprint(id, ".", i, "."), Operators: r.arguments.Operators(c)}
		if i == 0 || !l.Follows() {
			all = append(all, sentenceLines{Joins: []string{form.And, form.Or}, Guards: l.Kind() == marking})
		}
		s := &all[len(all)-1]
		s.add(l)
		if !room {
			s.Joins = nil
		}
	}
	return all
}

func (s *sentenceLines) add(l line) {
	if len(s.Lines) > 0 {
		l.Guards, l.Marks = s.Guards, s.Head().Kind() == marking
	}
	if l.Joins() && !s.Guards {
		s.Joins = []string{l.Effect}
	}
	s.Lines, s.Guards = append(s.Lines, l), s.Guards && !l.Joins()
}

// postedClauses reads a row's lines, and adds a blank one to each sentence that asks for more.
func (req *request) postedClauses(row string) (clauses []form.Clause) {
	more, used := "", 0
	for i := range mostPosted + 1 {
		id := fmt.Sprint(row, i, ".")
		c := req.postedClause(id)
		if !follows(c) {
			if more != "" {
				clauses = append(clauses, form.Clause{Effect: more})
				used = len(clauses)
			}
			more = req.Posted(id + "more")
		}
		if !req.in.PostForm.Has(id + "effect") {
			break
		}
		clauses = append(clauses, c)
		if c != (form.Clause{Op: c.Op, Optional: c.Optional}) {
			used = len(clauses)
		}
	}
	return clauses[:used]
}

// postedClause takes nothing from fields that were drawn for another kind of line, but for what a search
// looks for, which is the same in one argument as in all.
func (req *request) postedClause(id string) form.Clause {
	posted := func(name string) string { return req.Posted(id + name) }
	c := form.Clause{Effect: posted("effect")}
	if c.Tests() {
		c.About, c.Message = posted("about"), posted("message")
	}
	sought := req.postedSought(id)
	if c.Effect != "" && (line{Clause: c}).Kind() != posted("kind") {
		if c.About == form.AboutArguments || c.Tests() && c.About == form.AboutArgument && posted("op") == form.OpDetect {
			c.Op, c.Sought = form.OpDetect, sought
		}
		return c
	}
	c.Sought = sought
	c.Argument, c.Op, c.Value, c.Optional = posted("argument"), posted("op"), posted("value"), posted("optional") != ""
	c.Time = form.Times{Days: posted("days"), Hours: posted("hours"), Zone: posted("zone"), From: posted("from"), Until: posted("until")}
	c.Mark = form.Mark{Name: posted("mark"), Scope: posted("scope"), Per: posted("per"), For: posted("for"), AfterSuccess: posted("success") != ""}
	return c
}

func (req *request) postedSought(id string) form.Sought {
	sought := form.Sought{Patterns: req.Posted(id + "patterns")}
	for _, d := range form.Detectors() {
		if req.Posted(id+"holds."+d.Name) != "" {
			sought = sought.With(d.Name)
		}
	}
	return sought
}

// inUse leaves out the clauses that were removed, and the sentences whose first was.
func inUse(rule form.Rule) form.Rule {
	clauses, removed := rule.Clauses, false
	rule.Clauses = nil
	for _, c := range clauses {
		if !follows(c) {
			removed = c.Effect == ""
		}
		if !removed && c.Effect != dropped {
			rule.Clauses = append(rule.Clauses, c)
		}
	}
	return rule
}
