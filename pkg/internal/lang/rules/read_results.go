package rules

import (
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/inspect"
)

const (
	// MaxPatterns bounds the patterns that a policy has for detectors of its own.
	MaxPatterns = 64
	// MaxResultBytes is the largest max_bytes, and the largest message that the gateway reads.
	MaxResultBytes = 16 << 20

	maxPatternName = 32
)

// results reads those of the rule with this id, or for none the policy's. It returns nil if they do nothing.
func (r *reader) results(n *tree.Node, id string) *Results {
	if !r.Object(n, `"results"`, Keys("results")...) {
		return nil
	}
	results := &Results{ID: id + "/results", Redact: r.sought(n.Get("redact"), `"redact"`), Block: r.sought(n.Get("block"), `"block"`)}
	if most := n.Get("max_bytes"); most != nil {
		results.MaxBytes = int(r.wholeNumber(most, `"max_bytes"`, 1, MaxResultBytes))
	}
	if results.Redact.Empty() && results.Block.Empty() && results.MaxBytes == 0 {
		r.Warnf(n.Pos, `these "results" do nothing, and lift no others; give them "redact", "block" or "max_bytes"`)
		return nil
	}
	r.grow(n.Pos, sizeLimit+len(results.ID))
	return results
}

// sought reads a list of detectors' names and patterns.
func (r *reader) sought(n *tree.Node, what string) (list inspect.List) {
	for item := range r.oneOrMore(n, what) {
		if item.Kind == tree.Object {
			list = list.With(r.ownDetector(item))
		} else if d, ok := detect.Named(r.detectorName(item)); ok {
			list.Detectors = list.Detectors.With(d)
		}
		r.grow(item.Pos, sizePart)
	}
	r.doc.Sought = r.doc.Sought.With(list)
	return list
}

func (r *reader) detectorName(n *tree.Node) string {
	if n.Kind == tree.String && strings.Contains(n.Text, ",") {
		r.Errorf(n.Pos, "%s is read as one detector; write a list, such as [secret, card]", tree.Quote(n.Text))
		return ""
	}
	return r.Word(n, "a detector", detect.Names()...)
}

// ownDetector compiles a pattern once, however many rules have it.
func (r *reader) ownDetector(n *tree.Node) inspect.List {
	r.Object(n, "a pattern", Keys("pattern")...)
	name, regex := r.patternName(r.Need(n, "a pattern", "name", `"employee"`)), r.Need(n, "a pattern", "regex", `"EMP-[0-9]{6}"`)
	if !r.Is(regex, tree.String, "a regular expression") || name == "" {
		return inspect.List{}
	}
	key := [2]string{name, normalizeAccents(regex)}
	switch {
	case r.patterns[key] != nil:
	case regex.Text == "":
		r.Errorf(regex.Pos, "the regular expression is empty, so it finds nothing")
		return inspect.List{}
	case len(r.patterns) == MaxPatterns:
		r.Errorf(n.Pos, "with %s the policy has more than %d patterns; join some with |", tree.Quote(name), MaxPatterns)
		return inspect.List{}
	default:
		r.patterns[key] = &inspect.Pattern{Name: name, Regexp: r.expression(regex, false)}
	}
	if r.patterns[key].Regexp.Anchored() {
		r.Warnf(regex.Pos, `the regular expression is anchored, so it misses what stands inside a longer text; write \b in place of ^ and $`)
	}
	return inspect.List{Patterns: []*inspect.Pattern{r.patterns[key]}}
}

// CanNameFinds reports whether a detector or a pattern could have this name. It then needs no escape,
// in JSON or anywhere else that a redaction may stand.
func CanNameFinds(name string) bool {
	return name != "" && len(name) <= maxPatternName && name[0] >= 'a' && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
}

func (r *reader) patternName(n *tree.Node) string {
	if r.Name(n, "a pattern's name") == "" {
		return ""
	}
	switch name := tree.Keyword(n.Text); {
	case name == "any" || slices.Contains(detect.Names(), name):
		r.Errorf(n.Pos, "the name %s is taken; give the pattern another", tree.Quote(name))
	case !CanNameFinds(name):
		r.Errorf(n.Pos, `%s cannot name a pattern; use up to %d of a-z, 0-9, "_" and "-", with a letter first`, tree.Quote(n.Text), maxPatternName)
	default:
		n.Text = name
		return name
	}
	return ""
}
