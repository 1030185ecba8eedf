package form

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// The effects that begin a sentence, which are the keys that hold it.
const (
	Require   = "require"
	DenyIf    = "deny_if"
	ApproveIf = "approve_if"
	SetMark   = "mark"
	ClearMark = "unmark"
)

// The effects of a clause that adds a condition to the sentence before it.
const (
	And = "and"
	Or  = "or"
)

// What a condition can be about.
const (
	AboutArgument  = ""
	AboutArguments = "args"
	AboutTime      = "time"
	AboutGroups    = "caller.groups"
	AboutPerson    = "caller.person"
	AboutLabel     = "caller.label"
	AboutMark      = "mark"
)

// MaxClauses is how many clauses a row shows.
const MaxClauses = 12

func effects() []string { return []string{Require, DenyIf, ApproveIf, SetMark, ClearMark} }

// Clause is one line of a row: a condition, or a mark that the call sets or clears. With the
// clauses of And or Or after it, it makes a sentence, which is one entry of the list that its Effect names.
type Clause struct {
	Effect, About string
	// Argument is a path such as amount or items[*].price, with or without "args." before it.
	Argument, Op string
	// Value is a number, true, false or text; quotes make any of them text. The
	// values of a list are parted by commas.
	Value string
	// Sought stands in for Value under OpDetect.
	Sought Sought
	// Optional lets a call that lacks the argument, or has no person, pass this condition. Under SetMark it then holds.
	Optional bool
	// Message is what the agent is told, if not the usual words. It is the first clause's.
	Message string
	Time    Times
	Mark    Mark
}

// Joins reports whether the clause goes on with a sentence.
func (c Clause) Joins() bool { return c.Effect == And || c.Effect == Or }

// Tests reports whether the clause is a condition.
func (c Clause) Tests() bool { return c.Effect != SetMark && c.Effect != ClearMark }

// Asks counts the sentences on which a person is asked.
func (r Rule) Asks() (n int) {
	for _, c := range r.Clauses {
		if c.Effect == ApproveIf {
			n++
		}
	}
	return n
}

// sentence is a clause and those that join it.
type sentence []Clause

func sentencesOf(clauses []Clause) (all []sentence) {
	for _, c := range clauses {
		if len(all) == 0 || !c.Joins() {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], c)
	}
	return all
}

func (s sentence) conditions() []Clause {
	if s[0].Tests() {
		return s
	}
	return s[1:]
}

// alternatives reports whether one of its conditions is enough.
func (s sentence) alternatives() bool { return len(s.conditions()) > 1 && s[len(s)-1].Effect == Or }

// readClauses reports false for an entry that its fields would not say in full.
func readClauses(entry *tree.Node) (all []Clause, shown bool) {
	for _, effect := range effects() {
		for _, n := range items(entry, effect) {
			s, shown := readSentence(effect, n)
			all = append(all, s...)
			if !shown || len(all) > MaxClauses {
				return nil, false
			}
		}
	}
	return all, true
}

func readSentence(effect string, n *tree.Node) (s sentence, shown bool) {
	nodes, join := conditionsOf(n)
	if head := (Clause{Effect: effect}); !head.Tests() {
		head.Mark, shown = readMark(n)
		s = append(s, head)
	} else {
		shown = len(nodes) > 0 && hasOnlyKeys(n, "conditions", "on_deny")
	}
	if !shown || len(nodes) > MaxClauses {
		return nil, false
	}
	for i, node := range nodes {
		c, shown := readCondition(effect, node)
		if !shown {
			return nil, false
		}
		c.Effect = And
		if i > 0 {
			c.Effect = join
		}
		s = append(s, c)
	}
	s[0].Effect, s[0].Message = effect, oneLine(word(n, "on_deny"))
	return s, true
}

// conditionsOf returns the conditions of a predicate or a mark, and how they are joined.
func conditionsOf(n *tree.Node) (conditions []*tree.Node, join string) {
	conditions = items(n, "conditions")
	if len(conditions) == 1 && len(items(conditions[0], "any")) > 1 {
		return items(conditions[0], "any"), Or
	}
	return conditions, And
}

func checkClauses(clauses []Clause) error {
	if len(clauses) > MaxClauses {
		return fmt.Errorf("the form holds %d conditions and marks for a tool; add more in the text", MaxClauses)
	}
	for _, s := range sentencesOf(clauses) {
		if err := s.check(); err != nil {
			return err
		}
	}
	return nil
}

func (s sentence) check() error {
	switch head := s[0]; {
	case !slices.Contains(effects(), head.Effect):
		return errors.New("a line does not begin in a way that the form offers")
	case !head.Tests() && head.Mark.Name == "":
		return errors.New("name the mark, with a word of your choice")
	case head.Effect == SetMark && head.Mark.For == "":
		return fmt.Errorf("say how long the mark %s lasts, such as 30m, 1h or 7d", head.Mark.Name)
	case head.Effect == ClearMark && len(s) > 1:
		return errors.New("clearing a mark takes no conditions; remove them")
	}
	for i, c := range s.conditions() {
		if i > 0 && (c.Effect == Or) != s.alternatives() {
			return errors.New(`the fields cannot mix "and" with "or"; use one of them, or write the rule in the text`)
		}
		if err := c.check(); err != nil {
			return err
		}
	}
	return nil
}

// writeClauses edits each predicate and mark in its place, so that all else in it stays.
func writeClauses(entry *tree.Node, wasClauses, nowClauses []Clause) {
	var written []*tree.Node
	for _, effect := range effects() {
		written = append(written, items(entry, effect)...)
	}
	was, now := sentencesOf(wasClauses), sentencesOf(nowClauses)
	lists := map[string][]*tree.Node{}
	for i, from := range origins(heads(was), heads(now)) {
		n, old := object(), sentence{{}}
		if from >= 0 {
			n, old = written[from], was[from]
		}
		lists[now[i][0].Effect] = append(lists[now[i][0].Effect], now[i].write(n, old))
	}
	for _, effect := range effects() {
		setItems(entry, effect, lists[effect])
	}
}

func heads(sentences []sentence) (all []Clause) {
	for _, s := range sentences {
		all = append(all, s[0])
	}
	return all
}

// write changes the keys of a predicate or a mark in which s differs from what it was, and returns it.
func (s sentence) write(n *tree.Node, was sentence) *tree.Node {
	head := s[0]
	switch {
	case slices.Equal(s, was):
		return n
	case head.Effect == ClearMark:
		return head.Mark.writeClearing(n, was[0].Mark)
	case head.Effect == SetMark:
		head.Mark.writeSetting(n, was[0].Mark)
	}
	written, _ := conditionsOf(n)
	before, after := was.conditions()[:len(written)], s.conditions()
	var nodes []*tree.Node
	for i, from := range origins(before, after) {
		node, old := object(), Clause{}
		if from >= 0 {
			node, old = written[from], before[from]
		}
		c := after[i]
		c.Effect, old.Effect = head.Effect, was[0].Effect
		c.write(node, old)
		nodes = append(nodes, node)
	}
	if s.alternatives() {
		nodes = []*tree.Node{object().Add("any", &tree.Node{Kind: tree.Array, Items: nodes})}
	}
	setItems(n, "conditions", nodes)
	if head.Tests() && head.Message != was[0].Message {
		setText(n, "on_deny", head.Message)
	}
	return n
}

// origins gives, for each clause of now, the likeliest of was to have become it, or -1. The two have the same keys.
func origins(was, now []Clause) []int {
	from := slices.Repeat([]int{-1}, len(now))
	for _, alike := range []func(a, b Clause) bool{
		func(a, b Clause) bool { return a == b },
		func(a, b Clause) bool { return a.Argument == b.Argument && a.Mark.Name == b.Mark.Name },
		func(a, b Clause) bool { return a.Op == b.Op && a.Value == b.Value && a.Sought == b.Sought },
	} {
		for i, c := range now {
			for j, old := range was {
				akin := (old.About == c.About || old.Searches() && c.Searches()) && (old.Effect == c.Effect || old.Tests() && c.Tests())
				if from[i] < 0 && !slices.Contains(from, j) && akin && alike(old, c) {
					from[i] = j
				}
			}
		}
	}
	return from
}
