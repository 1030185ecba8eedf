package form

import (
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/syntax"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// Compare checks the policy against a server's tools, each given with the names of its
// top-level arguments. A mismatch has its place in the text, unless that is in another dialect.
// It takes at most one decision's work.
func (f *Form) Compare(tools map[string][]string) []rules.Mismatch {
	return f.placed(func(doc *rules.Document) []rules.Mismatch { return doc.CompareWithin(tools, new(work.Meter)) })
}

// CompareBundle is Compare for a bundle's policy, with those of its tools that are known.
func (f *Form) CompareBundle(aliases []string, tools map[string][]string) []rules.Mismatch {
	return f.placed(func(doc *rules.Document) []rules.Mismatch { return doc.CompareBundle(aliases, tools, new(work.Meter)) })
}

// placed returns what compare finds, at its places in the text.
func (f *Form) placed(compare func(*rules.Document) []rules.Mismatch) []rules.Mismatch {
	found := compare(f.doc)
	if len(found) == 0 {
		return nil
	}
	var notes tree.Reader
	root, _ := syntax.Parse("", f.Text, &notes)
	if written := rules.Read(root, &notes); written != nil {
		return compare(written)
	}
	for i := range found {
		found[i].Pos = tree.Pos{}
	}
	return found
}

// OpenedByDefault returns those of the tools that an earlier policy did not offer, and that
// this one allows only because its default has become allow.
func (f *Form) OpenedByDefault(earlier *Form, tools []string) (opened []string) {
	if !f.DefaultAllow() || earlier.DefaultAllow() {
		return nil
	}
	meter, budget := new(work.Meter), new(policy.Budget)
	for _, tool := range tools {
		match := f.doc.Match(tool, nil, meter)
		byDefault := f.doc.Offers(match) && match.Admitted == nil || meter.Stopped()
		if byDefault && earlier.Policy.Listing(policy.Request{Name: tool, Budget: budget}).Effect != policy.Allow {
			opened = append(opened, tool)
		}
	}
	return opened
}
