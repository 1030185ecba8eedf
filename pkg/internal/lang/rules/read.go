package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/inspect"
)

// Keys returns the keys of each kind of object in a policy, in canonical order.
func Keys(object string) []string {
	switch object {
	case "policy":
		return []string{"$schema", "version", "description", "default", "mode", "record", "hide", "all_tools", "tools", "resources", "prompts", "methods", "results", "include"}
	case "included":
		return append([]string{"name"}, Keys("policy")...)
	case "rule":
		return []string{"action", "reason", "except", "require", "deny_if", "approve_if", "rate_limit", "limits", "mark", "unmark", "results"}
	case "predicate":
		return []string{"when", "conditions", "on_deny"}
	case "condition":
		return []string{"path", "op", "value", "value_from", "ignore_case", "if_absent", "any", "during", "not_during", "marked", "not_marked", "scope", "per"}
	case "during":
		return []string{"days", "hours", "from", "until", "zone"}
	case "mark":
		return []string{"name", "for", "after", "scope", "per", "conditions"}
	case "unmark":
		return []string{"name", "scope", "after"}
	case "limit":
		return []string{"counter", "window", "max", "sliding", "scope", "increment", "increment_from", "per", "conditions", "on_deny"}
	case "rate":
		return []string{"max", "window", "sliding"}
	case "access":
		return []string{"allow", "deny", "rules"}
	case "methods":
		return []string{"allow", "deny"}
	case "results":
		return []string{"redact", "block", "max_bytes"}
	case "pattern":
		return []string{"name", "regex"}
	case "access_rule":
		return []string{"deny_if", "mark"}
	default:
		return nil
	}
}

type reader struct {
	*tree.Reader
	doc *Document
	// included names the include being read, whose rules never admit.
	included string
	includes map[string]bool
	zones    map[string]*time.Location
	// patterns holds those of detectors, by name and expression.
	patterns map[[2]string]*inspect.Pattern
	// wider is what a search of all the arguments also covers in the rule being read.
	wider beyondArgs
	// roots are what the conditions being read may start from.
	roots root
	// where names the rule being read, for a message.
	where string
	// stored is set for a policy that was accepted once, and is not held to the bounds of a new one.
	stored bool
}

// Load reads a policy from its stored JSON.
func Load(stored []byte) (*Document, error) {
	root, err := tree.ParseJSON(stored)
	if err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	r := newReader(new(tree.Reader), true)
	switch doc := r.document(root); {
	case doc != nil:
		return doc, nil
	case r.full():
		return &Document{Shadow: r.doc.Shadow, Oversize: true, size: sizeDocument}, nil
	default:
		return nil, errors.New("reading the policy: " + r.Errors[0].Message)
	}
}

// Read reads a policy, and leaves root in canonical form. It returns nil if
// notes holds any error by the end.
func Read(root *tree.Node, notes *tree.Reader) *Document {
	return newReader(notes, false).document(root)
}

func newReader(notes *tree.Reader, stored bool) *reader {
	d := &Document{size: sizeDocument, exact: map[string][]*Rule{}, spellings: map[string]int{}}
	return &reader{
		Reader: notes, doc: d, includes: map[string]bool{}, zones: map[string]*time.Location{},
		patterns: map[[2]string]*inspect.Pattern{}, roots: rootArgs | rootCaller, stored: stored,
	}
}

func (r *reader) document(root *tree.Node) *Document {
	d := r.doc
	d.start = root.Pos
	if !r.Object(root, "the policy", Keys("policy")...) {
		return nil
	}
	r.Need(root, "the policy", "version", `"1"`)
	r.Need(root, "the policy", "default", `"deny"`)
	d.DefaultAllow, d.Shadow, d.Record = r.settings(root)
	r.sections(root)
	if len(d.Rules) > MaxEntries {
		entries := slices.DeleteFunc(slices.Clone(d.Rules), func(rule *Rule) bool { return rule.AllTools })
		if len(entries) > MaxEntries {
			r.Errorf(entries[MaxEntries].Pos, "a policy holds at most 10,000 tool entries; use patterns")
		}
	}
	r.checkCounters()
	r.checkMarks()
	if !r.stored {
		r.checkLimitsPerCall()
	}
	if len(r.Errors) >= tree.MaxErrors {
		r.Errorf(root.Pos, "there are too many mistakes to read the whole policy; mend these first")
	}
	if len(r.Errors) > 0 {
		return nil
	}
	return d
}

func (r *reader) settings(n *tree.Node) (defaultAllow, shadow bool, record []Path) {
	if v := n.Get("version"); v != nil {
		if text := strings.TrimSpace(v.Text); text != "1" && text != "1.0" {
			r.Errorf(v.Pos, `the version must be "1", not %s`, v.Describe())
		}
		v.Kind, v.Text = tree.String, "1"
	}
	r.Text(n.Get("$schema"), `"$schema"`)
	r.Text(n.Get("description"), `"description"`)
	for item := range r.oneOrMore(n.Get("record"), `"record"`) {
		record = append(record, r.path(item, rootArgs))
	}
	return r.Word(n.Get("default"), `"default"`, "allow", "deny") == "allow",
		r.Word(n.Get("mode"), `"mode"`, "enforce", "shadow") == "shadow", record
}

func (r *reader) sections(n *tree.Node) {
	r.names(&r.doc.Hide, n.Get("hide"), `"hide"`)
	r.entries(n.Get("tools"), `"tools"`, "tool", r.tool)
	if all := n.Get("all_tools"); all != nil {
		r.allTools(all)
	}
	r.access(&r.doc.Resources, n.Get("resources"), `"resources"`, "access")
	r.accessRules(&r.doc.Resources, n.Get("resources"), "resource", rootCaller)
	r.access(&r.doc.Prompts, n.Get("prompts"), `"prompts"`, "access")
	r.accessRules(&r.doc.Prompts, n.Get("prompts"), "prompt", rootArgs|rootCaller)
	r.access(&r.doc.Methods, n.Get("methods"), `"methods"`, "methods")
	if results := r.results(n.Get("results"), r.inInclude("")); results != nil {
		r.doc.Results = append(r.doc.Results, results)
	}
	for item := range r.each(r.List(n.Get("include"), `"include"`)) {
		r.include(item)
	}
}

// include reads a file that has been put in the place of its path.
func (r *reader) include(n *tree.Node) {
	if n.Kind == tree.String {
		r.Errorf(n.Pos, "the included file %s has not been read", tree.Quote(n.Text))
		return
	}
	if !r.Object(n, "an included policy", Keys("included")...) {
		return
	}
	inner := *r
	inner.included = r.Name(r.Need(n, "an included policy", "name", `"base"`), "an included policy's name")
	if inner.included == "" {
		return
	}
	if r.includes[inner.included] {
		r.Errorf(n.Pos, "two included policies are named %s", tree.Quote(inner.included))
	}
	r.includes[inner.included] = true
	defaultAllow, shadow, record := inner.settings(n)
	if n.Get("default") != nil && !defaultAllow && r.doc.DefaultAllow {
		r.Warnf(n.Get("default").Pos, "an included file's default has no effect: the including policy allows what it does not name")
	}
	if shadow || record != nil {
		r.Warnf(n.Pos, `an included file's "mode" and "record" have no effect; set them in the including policy`)
	}
	inner.sections(n)
}

// entries reads an object whose keys are the names or patterns of a kind of thing, in their order.
func (r *reader) entries(n *tree.Node, what, noun string, read func(Pattern, *tree.Node)) {
	if n != nil && n.Kind == tree.Null {
		n.Kind = tree.Object
	}
	if !r.Is(n, tree.Object, what) {
		return
	}
	for i := range n.Members {
		n.Members[i].Key = norm.NFC.String(strings.TrimSpace(n.Members[i].Key))
	}
	slices.SortStableFunc(n.Members, func(a, b tree.Member) int { return strings.Compare(a.Key, b.Key) })
	for i, m := range n.Members {
		if r.halted() {
			return
		}
		if i > 0 && m.Key == n.Members[i-1].Key {
			r.Errorf(m.Pos, "the %s %s is repeated; merge the two", noun, tree.Quote(m.Key))
		}
		read(r.pattern(m.New(tree.String, m.Key), "a "+noun+"'s name"), m.Value)
	}
}

func (r *reader) accessRules(a *Access, section *tree.Node, noun string, roots root) {
	r.entries(section.Get("rules"), `"rules"`, noun, func(pattern Pattern, n *tree.Node) {
		a.Rules = append(a.Rules, r.accessRule(noun+"s", pattern, n, roots))
	})
}

func (r *reader) access(a *Access, n *tree.Node, what, object string) {
	if !r.Object(n, what, Keys(object)...) {
		return
	}
	r.names(&a.Deny, n.Get("deny"), `"deny"`)
	if r.included == "" {
		r.names(&a.Allow, n.Get("allow"), `"allow"`)
	} else if allow := n.Get("allow"); allow != nil {
		r.names(new(Names), allow, `"allow"`)
		r.Warnf(allow.Pos, `"allow" has no effect in an included file, which only restricts`)
	}
}

func (r *reader) names(names *Names, n *tree.Node, what string) {
	if n != nil && n.Kind == tree.String && len(strings.Fields(n.Text)) > 1 {
		r.Warnf(n.Pos, `%s is read as one name; write a list, in which each name follows "- " or stands in quotes`, tree.Quote(n.Text))
	}
	for item := range r.oneOrMore(n, what) {
		if names.All == nil {
			r.grow(item.Pos, 2*sizeSet)
		}
		names.add(r.pattern(item, "an entry of "+what))
	}
}

func (r *reader) pattern(n *tree.Node, what string) Pattern {
	r.Name(n, what)
	text := normalizeAccents(n)
	switch {
	case strings.ContainsFunc(text, func(c rune) bool { return unicode.IsControl(c) || unicode.Is(unicode.Cf, c) }):
		r.Errorf(n.Pos, "%s holds an invisible character", tree.Quote(text))
	case !strings.Contains(text, ":") && (strings.ContainsAny(text, "^$|?[,") || text == ".*" || strings.Contains(text, "_.*")):
		r.Warnf(n.Pos, "%s is one name, read literally but for *, which matches any run of characters", tree.Quote(text))
	}
	r.grow(n.Pos, sizePattern+2*len(text)+sizePart*strings.Count(text, "*"))
	return newPattern(text, n.Pos)
}
