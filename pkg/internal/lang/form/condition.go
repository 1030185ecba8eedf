package form

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// readCondition reports false for a condition that its fields would not write again.
// The effect is that of its sentence.
func readCondition(effect string, n *tree.Node) (c Clause, shown bool) {
	for _, about := range []string{AboutTime, AboutMark} {
		for _, op := range operatorsAbout(about) {
			if n.Get(op.Name) == nil {
				continue
			}
			c = Clause{About: about, Op: op.Name}
			if about == AboutTime {
				c.Time, shown = readTimes(n.Get(op.Name))
				return c, shown && hasOnlyKeys(n, op.Name)
			}
			c.Mark = Mark{Name: word(n, op.Name), Scope: scopeOf(n), Per: readPer(n)}
			return c, fitsFields(c.Mark.Name) && hasOnlyKeys(n, op.Name, "scope", "per")
		}
	}
	if word(n, "op") == OpDetect {
		return readSearch(n)
	}
	return readComparison(effect, n)
}

// readComparison reads a condition that has a path.
func readComparison(effect string, n *tree.Node) (Clause, bool) {
	c := Clause{Op: strings.TrimSpace(word(n, "op") + " " + word(n, "value_from"))}
	if path := word(n, "path"); slices.Contains([]string{AboutGroups, AboutPerson, AboutLabel}, path) {
		c.About = path
	} else {
		c.Argument = argumentOf(path)
	}
	op, known := c.operator()
	value := n.Get("value")
	if !known || op.TakesValue() != (value != nil) || !fitsFields(c.Argument) || c.path() != word(n, "path") ||
		!hasOnlyKeys(n, "path", "op", "value", "value_from", "if_absent") {
		return c, false
	}
	holds := effect != Require && negative(op.Name)
	if stated := word(n, "if_absent"); stated != "" {
		holds = stated == "true"
	}
	c.Optional = c.MayBeAbsent() && holds == holdsIfOptional(effect)
	if value == nil {
		return c, true
	}
	c.Value = op.format(value)
	return c, string(op.parse(c.Value).JSON()) == string(value.JSON())
}

func negative(op string) bool { return strings.HasPrefix(op, "neq") || strings.Contains(op, "not_") }

func holdsIfOptional(effect string) bool { return effect == Require || effect == SetMark }

// MayBeAbsent reports whether a call can lack what the condition is about.
func (c Clause) MayBeAbsent() bool {
	return c.About == AboutArgument || c.About == AboutGroups || c.About == AboutPerson
}

func (c Clause) path() string {
	if c.About == AboutArgument {
		return pathOf(c.Argument)
	}
	return c.About
}

func (c Clause) check() error {
	subject := cmp.Or(c.Argument, c.About)
	switch op, known := c.operator(); {
	case c.About == AboutArgument && c.Argument == "":
		return errors.New("name the argument of the condition")
	case c.About == AboutTime && c.Time == (Times{Zone: c.Time.Zone}):
		return errors.New("give the days, such as mon-fri, the hours, such as 09:00-18:00, or a date")
	case c.About == AboutMark && c.Mark.Name == "":
		return errors.New("name the mark that the condition asks about")
	case notAnArgument.MatchString(c.Argument):
		return fmt.Errorf("an agent fills in an argument as it likes, so %s is not taken for one; choose the time or the caller in place of “the argument”, "+
			"or pick the argument from those that the field offers", c.Argument)
	case c.Searches() && c.Sought.Empty():
		return errors.New("tick what the condition looks for")
	case op.TakesValue() && c.Value == "" && c.About != AboutArgument:
		return errors.New("name " + map[string]string{AboutGroups: "the group", AboutPerson: "the person's address", AboutLabel: "the grant's label"}[c.About])
	case op.TakesValue() && c.Value == "":
		return fmt.Errorf(`give the condition on %s a value; empty text is ""`, subject)
	case !known:
		return fmt.Errorf("the condition on %s is not one that the form offers", subject)
	case !op.TakesValue():
	case slices.ContainsFunc(op.split(c.Value), op.misquoted):
		return fmt.Errorf(`write the value for %s without brackets or other quotes than "these"; put those round a text that starts with one`, subject)
	case op.several(c.Value):
		return fmt.Errorf(`this test of %s takes one name; add a line for each other one, or put "quotes" round a name that has a comma`, subject)
	}
	return nil
}

// write changes the keys of a condition in which c differs from what it was. Each has the effect of its sentence.
func (c Clause) write(n *tree.Node, was Clause) {
	if c.Searches() {
		c.writeSearch(n, was)
		return
	}
	if c.About != AboutTime && c.About != AboutMark {
		c.writeComparison(n, was)
		return
	}
	for i, m := range n.Members {
		if m.Key == was.Op {
			n.Members[i].Key = c.Op
		}
	}
	if c.About == AboutMark {
		set(n, c.Op, text(c.Mark.Name))
		setChangedText(n, "scope", was.Mark.Scope, c.Mark.Scope)
		writePer(n, was.Mark.Per, c.Mark.Per)
		return
	}
	if n.Get(c.Op) == nil {
		n.Add(c.Op, object())
	}
	c.Time.write(n.Get(c.Op), was.Time)
}

func (c Clause) writeComparison(n *tree.Node, was Clause) {
	op, _ := c.operator()
	name, from, _ := strings.Cut(c.Op, " ")
	set(n, "path", text(c.path()))
	set(n, "op", text(name))
	setText(n, "value_from", from)
	if !op.TakesValue() {
		n.Remove("value")
	} else if c.Op != was.Op || c.Value != was.Value {
		set(n, "value", op.parse(c.Value))
	}
	switch {
	case !c.MayBeAbsent(), c.Op == was.Op && c.Effect == was.Effect && c.Optional == was.Optional:
	case c.Effect == Require && !c.Optional:
		n.Remove("if_absent")
	default:
		set(n, "if_absent", boolean(c.Optional == holdsIfOptional(c.Effect)))
	}
}

// setChangedText removes a key whose field has been emptied.
func setChangedText(n *tree.Node, key, was, now string) {
	if now != was {
		setText(n, key, now)
	}
}
