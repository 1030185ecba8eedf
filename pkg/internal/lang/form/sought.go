package form

import (
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

// OpDetect is the test that searches arguments.
const OpDetect = "detect"

// Detector is one of the gateway's, in a form's words.
type Detector struct {
	Name string
	// Finds is a plural, and Hint says more if that is not enough.
	Finds, Hint string
}

// Detectors returns them in their order.
func Detectors() []Detector {
	return []Detector{
		{"secret", "secrets", "API keys, tokens, passwords in URLs and private keys"},
		{"private_key", "private keys", ""},
		{"card", "card numbers", ""},
		{"iban", "bank accounts (IBAN)", ""},
		{"us_ssn", "US Social Security numbers", ""},
		{"email", "e-mail addresses", ""},
		{"phone", "phone numbers", "In international form"},
		{"hidden_text", "hidden text", "Characters that a model reads and a person does not see"},
	}
}

// describeTarget words what the detector or pattern of this name finds.
func describeTarget(name string) string {
	if d, known := detect.Named(name); known {
		return Detectors()[d].Finds
	}
	return "the pattern " + name
}

// Sought is what a condition searches for.
type Sought struct {
	Detectors detect.Set
	// Patterns is the JSON of a list of the policy's own, or empty. The fields name them, and keep them as they are.
	Patterns string
}

// With returns s with the detector of this name, if there is one.
func (s Sought) With(name string) Sought {
	if d, known := detect.Named(name); known {
		s.Detectors = s.Detectors.With(d)
	}
	return s
}

// Has reports whether the detector of this name is among them.
func (s Sought) Has(name string) bool {
	d, known := detect.Named(name)
	return known && s.Detectors.Has(d)
}

// Empty reports whether nothing is sought.
func (s Sought) Empty() bool { return s == Sought{} }

// PatternNames returns those of its Patterns.
func (s Sought) PatternNames() (names []string) {
	for _, pattern := range s.patterns() {
		names = append(names, word(pattern, "name"))
	}
	return names
}

func (s Sought) patterns() []*tree.Node {
	list, err := tree.ParseJSON([]byte(s.Patterns))
	if err != nil {
		return nil
	}
	return list.Items
}

func readSought(list *tree.Node) (s Sought) {
	var patterns []string
	for _, item := range list.Items {
		if s = s.With(item.Text); item.Kind == tree.Object {
			patterns = append(patterns, plain.Line(string(item.JSON())))
		}
	}
	if patterns != nil {
		s.Patterns = "[" + strings.Join(patterns, ",") + "]"
	}
	return s
}

// write leaves in their places the items of a list that stay.
func (s Sought) write(list []*tree.Node) []*tree.Node {
	was := readSought(&tree.Node{Items: list})
	list = slices.DeleteFunc(list, func(item *tree.Node) bool {
		if item.Kind == tree.Object {
			return s.Patterns != was.Patterns
		}
		return !s.Has(item.Text)
	})
	for _, name := range detect.Names() {
		if s.Has(name) && !was.Has(name) {
			list = append(list, text(name))
		}
	}
	if s.Patterns != was.Patterns {
		list = append(list, s.patterns()...)
	}
	return list
}

// Searches reports whether the clause is a condition with Sought in place of a value.
func (c Clause) Searches() bool { return c.Op == OpDetect }

// readSearch reads a condition of detect. An argument that is absent holds nothing, so the
// fields cannot show one that says otherwise.
func readSearch(n *tree.Node) (Clause, bool) {
	c := Clause{About: AboutArguments, Op: OpDetect, Sought: readSought(n.Get("value"))}
	if path := word(n, "path"); path != AboutArguments {
		c.About, c.Argument = AboutArgument, argumentOf(path)
	}
	return c, fitsFields(c.Argument) && c.path() == word(n, "path") && word(n, "if_absent") != "true" &&
		hasOnlyKeys(n, "path", "op", "value", "if_absent")
}

func (c Clause) writeSearch(n *tree.Node, was Clause) {
	if !was.Searches() {
		n.Remove("value_from")
		n.Remove("if_absent")
		set(n, "value", &tree.Node{Kind: tree.Array})
	}
	set(n, "path", text(c.path()))
	set(n, "op", text(OpDetect))
	setItems(n, "value", c.Sought.write(items(n, "value")))
}
