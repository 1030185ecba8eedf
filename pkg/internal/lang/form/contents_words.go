package form

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
)

// mostNamed is how many targets or rules a sentence names.
const mostNamed = 10

// String says what is done, as in "redacts secrets; blocks card numbers". It is empty if nothing is.
func (c Contents) String() string {
	names := map[string][]string{}
	for _, t := range c.handled() {
		names[t.Handling] = append(names[t.Handling], t.Name)
	}
	return describeHandlings(names, c.MaxBytes)
}

// Does words the fields of some traffic, with the tools that they leave out. It is empty if they do nothing.
func (f *Form) Does(t Traffic) string {
	does, except := f.Contents(t).String(), exceptOf(f.root.Get("all_tools"))
	if t.Calls && does != "" && except != "" {
		return does + ", but not in calls of " + except
	}
	return does
}

func exceptOf(allTools *tree.Node) string {
	return oneLine(strings.Join(abridged(texts(allTools.Get("except"))), ", "))
}

func describeHandlings(names map[string][]string, maxBytes string) string {
	var parts []string
	for _, h := range [][2]string{{DenyIf, "refuses"}, {ApproveIf, "asks a person about"}, {Redact, "redacts"}, {Block, "blocks"}} {
		var words []string
		for _, name := range names[h[0]] {
			words = append(words, describeTarget(name))
		}
		if words != nil {
			parts = append(parts, h[1]+" "+strings.Join(abridged(words), ", "))
		}
	}
	if maxBytes != "" {
		parts = append(parts, "blocks more than "+maxBytes+" bytes")
	}
	return strings.Join(parts, "; ")
}

func abridged(all []string) []string {
	if len(all) <= mostNamed {
		return all
	}
	return append(all[:mostNamed], "and "+strconv.Itoa(len(all)-mostNamed)+" more")
}

// describeResults words each, after its path.
func describeResults(all []*rules.Results) (words []string) {
	for _, r := range all {
		maxBytes := ""
		if r.MaxBytes > 0 {
			maxBytes = strconv.Itoa(r.MaxBytes)
		}
		words = append(words, tree.Clip(r.ID)+" "+describeHandlings(map[string][]string{Redact: r.Redact.Names(), Block: r.Block.Names()}, maxBytes))
	}
	return abridged(words)
}

// ResultsOf words all the rules that a tool's results meet, as in "/results redacts secrets".
func (f *Form) ResultsOf(tool string) []string { return describeResults(f.resultsOf(tool)) }

func (f *Form) resultsOf(tool string) []*rules.Results {
	all := slices.Clone(f.doc.Results)
	if len(f.doc.ToolResults) == 0 {
		return all
	}
	for _, rule := range f.doc.Match(tool, nil, &f.meter).Rules {
		if rule.Results != nil {
			all = append(all, rule.Results)
		}
	}
	return all
}

// Beside words what else bears on some traffic, which its fields neither show nor change.
func (f *Form) Beside(t Traffic) []string {
	switch {
	case t.Calls:
		return f.besideCalls()
	case t.Tool != "":
		return describeResults(slices.DeleteFunc(f.resultsOf(t.Tool), func(r *rules.Results) bool { return r.ID == "/tools/"+t.Tool+"/results" }))
	}
	all := slices.DeleteFunc(slices.Clone(f.doc.Results), func(r *rules.Results) bool { return r.ID == "/results" })
	for _, rule := range f.doc.Rules {
		if rule.Results != nil && (rule.AllTools || rule.Included) {
			all = append(all, rule.Results)
		}
	}
	return describeResults(all)
}

func (f *Form) besideCalls() []string {
	all := f.root.Get("all_tools")
	words := unshownOfCalls("/all_tools", all, all)
	for _, included := range items(f.root, "include") {
		id, theirs := "/include/"+word(included, "name"), included.Get("all_tools")
		if does := (Traffic{Calls: true}).read(theirs).String(); does != "" {
			words = append(words, id+" "+does)
		}
		words = append(words, unshownOfCalls(id, included, theirs)...)
	}
	return abridged(words)
}

// unshownOfCalls words what the Contents of an all_tools leave out of the part that has it, or is it.
func unshownOfCalls(id string, part, allTools *tree.Node) (words []string) {
	t := Traffic{Calls: true}
	if rules.CountSearches(part) > len(t.lists(allTools, DenyIf))+len(t.lists(allTools, ApproveIf)) {
		words = append(words, id+" has other conditions that search what an agent sends")
	}
	if except := exceptOf(allTools); except != "" && rules.CountSearches(allTools) > 0 {
		words = append(words, id+" leaves out "+except)
	}
	return words
}
