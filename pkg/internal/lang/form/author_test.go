package form_test

import (
	"fmt"
	"regexp"
	"strings"

	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// author writes a policy in the many ways that people do. Each comment is unique, and
// says whether it stands above a tool, or in or beside one.
type author struct {
	t    *rapid.T
	yaml bool
	// aliases and longTexts allow what may keep an edit from being written.
	aliases, longTexts bool
	anchors            map[string]string
	notes              int
	lines              []writtenLine
	// owner is the tool or the setting that is being written.
	owner string
}

type writtenLine struct {
	text   string
	owners []string
}

// authoredRules gives a tool a counter of its own, since an edit of a shared one changes other tools too.
func authoredRules(tool string) []string {
	return []string{
		`{}`, `{"action":"require_approval"}`, `{"Action":"Deny","reason":"not # here, // nor /* here: ü"}`, `{"rate_limit":"5/minute"}`,
		`{"rate_limit":{"max":5,"window":"day"},"action":"require_approval"}`, `{"limits":null,"require":[]}`,
		`{"limits":[{"counter":"of ` + tool + `","window":"hour","max":9,"scope":"server"}],"reason":"it's two\nlines"}`,
		`{"deny_if":[{"conditions":[{"path":"args.a","op":"in","value":["x","y, z"]}],"on_deny":"no more"},{"conditions":[{"path":"args.b","op":"gt","value":1}]}]}`,
		`{"reason":"ask us first","deny_if":[{"conditions":[{"path":"args.b","op":"gt","value":1}]}],"rate_limit":{"max":5,"window":"day"}}`,
		`{"require":[{"conditions":[{"op":"under","path":"args.p","value":"/srv"}]}],"action":"allow"}`,
	}
}

func (a *author) one(of ...string) string { return rapid.SampledFrom(of).Draw(a.t, "choice") }
func (a *author) sometimes() bool         { return rapid.IntRange(0, 3).Draw(a.t, "chance") == 3 }

func (a *author) policy() string {
	var tools []string
	for i := range rapid.IntRange(0, 4).Draw(a.t, "tools") {
		tools = append(tools, fmt.Sprintf(`"tool%d":%s`, i, a.one(authoredRules(fmt.Sprint("tool", i))...)))
	}
	members := []string{`"version":"1"`, `"default":"` + a.one("deny", "allow") + `"`, `"tools":{` + strings.Join(tools, ",") + `}`}
	if len(tools) == 0 {
		members[2] = a.one(members[2], `"tools":null`, `"mode":"enforce"`)
	}
	members = append(members, a.one(`"description":"ours"`, `"hide":null`, `"hide":[]`, `"hide":"tool1"`, `"hide":["tool0"]`, `"hide":["tool2","other","tool1"]`))
	root, err := tree.ParseJSON([]byte("{" + strings.Join(rapid.Permutation(members).Draw(a.t, "order"), ",") + "}"))
	if err != nil {
		a.t.Fatal(err)
	}
	a.lines, a.anchors = []writtenLine{{}}, map[string]string{}
	a.noteLines(0, "free")
	if a.yaml {
		a.write(a.one("", "---"))
		a.block(root, rapid.IntRange(0, 1).Draw(a.t, "margin"), 0, false)
	} else {
		a.newLine(0)
		a.brackets(root, 0, 0)
		a.beside()
	}
	a.noteLines(0, "free")
	var text strings.Builder
	for _, line := range a.lines {
		text.WriteString(line.text + "\n")
	}
	return strings.ReplaceAll(strings.TrimSuffix(text.String(), a.one("", "\n")), "\n", a.one("\n", "\r\n"))
}

func (a *author) write(text string) {
	line := &a.lines[len(a.lines)-1]
	line.text, line.owners = line.text+text, append(line.owners, a.owner)
}

func (a *author) newLine(indent int) {
	a.lines = append(a.lines, writtenLine{text: strings.Repeat(" ", indent)})
}

func (a *author) note(where string) string {
	a.notes++
	if where == "in" && !strings.HasPrefix(a.owner, "tool") || a.owner == "tools" {
		where = "free"
	}
	return fmt.Sprintf("<%s %d>%s", where, a.notes, a.one("", ` "old": {"action": "deny"},`, " old: [it's]"))
}

func (a *author) lineNote(where string) string {
	if a.yaml {
		return "# " + a.note(where)
	}
	return fmt.Sprintf(a.one("// %s", "/* %s */"), a.note(where))
}

func (a *author) beside() {
	if a.sometimes() {
		a.write(a.one(" ", "   ") + a.lineNote("in"))
	}
}

// noteLines writes comments that have a line to themselves, which no edit may touch.
func (a *author) noteLines(indent int, where string) {
	for a.sometimes() {
		a.newLine(indent)
		a.lines[len(a.lines)-1].text += a.lineNote(where)
		if a.sometimes() {
			a.newLine(0)
		}
	}
}

// parts writes each member or item, once begin has gone to its place.
func (a *author) parts(n *tree.Node, depth int, each func(i int, where, key string, value *tree.Node)) {
	outer := a.owner
	for i, item := range n.Items {
		each(i, "in", "", item)
	}
	for i, m := range n.Members {
		where := "in"
		if depth == 0 || outer == "tools" {
			a.owner, where = m.Key, "above"
		}
		each(i, where, a.text(m.Key)+a.one(":", ":", " :"), m.Value)
	}
	a.owner = outer
}

var plainText = regexp.MustCompile(`^[a-zA-Z/][\w./ ]*$|^5/minute$`)

func (a *author) text(s string) string {
	spellings := []string{string(tree.AppendString(nil, s))}
	if a.yaml && !strings.Contains(s, "\n") {
		spellings = append(spellings, "'"+strings.ReplaceAll(s, "'", "''")+"'")
	}
	if a.yaml && plainText.MatchString(s) {
		spellings = append([]string{s, s, s, "!!str " + s}, spellings...)
	}
	return a.one(spellings...)
}

// inline writes a value that starts on this line.
func (a *author) inline(n *tree.Node, indent, depth int) {
	switch {
	case n.Kind == tree.String:
		a.write(a.text(n.Text))
	case n.Kind == tree.Null && a.yaml:
		a.write(a.one("", "~", "null"))
	case n.Kind == tree.Array || n.Kind == tree.Object:
		a.brackets(n, indent, depth)
	default:
		a.write(string(n.JSON()))
	}
}

func (a *author) brackets(n *tree.Node, indent, depth int) {
	signs, count := map[tree.Kind]string{tree.Array: "[]", tree.Object: "{}"}[n.Kind], len(n.Items)+len(n.Members)
	broken, inner := a.sometimes() != (depth < 2), indent+rapid.IntRange(1, 4).Draw(a.t, "step")
	a.write(signs[:1])
	if broken {
		a.beside()
	}
	a.parts(n, depth, func(i int, where, key string, value *tree.Node) {
		if broken {
			a.noteLines(inner, where)
			a.newLine(inner)
		}
		a.write(key + " ")
		a.inline(value, inner, depth+1)
		if !a.yaml && a.sometimes() {
			a.write(" /* " + a.note("in") + " */")
		}
		if i < count-1 || a.sometimes() {
			a.write(",")
		}
		if broken {
			a.beside()
		}
	})
	if broken {
		a.noteLines(inner, "in")
		a.newLine(indent + 1)
	}
	a.write(signs[1:])
}

// block writes YAML's indented form. After a dash, it may start on the same line.
func (a *author) block(n *tree.Node, indent, depth int, afterDash bool) {
	a.parts(n, depth, func(i int, where, key string, value *tree.Node) {
		if i > 0 || !afterDash {
			a.noteLines(indent, where)
			a.newLine(indent)
		}
		if key == "" {
			key = "-"
		}
		a.write(key)
		a.blockValue(value, indent, depth, key == "-")
	})
}

func (a *author) blockValue(n *tree.Node, indent, depth int, item bool) {
	meaning, inner := string(n.JSON()), indent+rapid.IntRange(1, 4).Draw(a.t, "step")
	if name := a.anchors[meaning]; name != "" && a.aliases {
		if n.Kind == tree.Object && a.sometimes() {
			a.write(" {<<: *" + name + "}")
		} else {
			a.write(" *" + name)
		}
		a.beside()
		return
	}
	if !item && a.sometimes() {
		a.notes++
		a.anchors[meaning] = fmt.Sprint("anchor", a.notes)
		a.write(" &" + a.anchors[meaning])
	}
	switch {
	case a.longTexts && n.Kind == tree.String && strings.Contains(n.Text, " "):
		a.write(" |-")
		a.beside()
		for line := range strings.SplitSeq(n.Text, "\n") {
			a.newLine(inner)
			a.write(line)
		}
	case len(n.Items)+len(n.Members) == 0 || a.sometimes():
		a.write(" ")
		a.inline(n, indent, depth+1)
		a.beside()
	case item && !a.sometimes():
		a.write(" ")
		a.block(n, indent+2, depth+1, true)
	default:
		if n.Kind == tree.Array && !item && a.sometimes() {
			inner = indent
		}
		a.beside()
		a.block(n, inner, depth+1, false)
		if last := a.lines[len(a.lines)-1]; !a.longTexts || strings.Contains(last.text, "#") && !strings.Contains(last.text, "here") {
			a.noteLines(max(inner, indent+1), "in")
		}
	}
}
