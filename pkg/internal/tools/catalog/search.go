package catalog

import (
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/risk"
)

// Filter selects tools. Its zero value selects all.
type Filter struct {
	words    []string
	category risk.Category
	severity risk.Severity
}

// NewFilter reads a query.
func NewFilter(q client.CatalogQuery) (Filter, error) {
	f := Filter{words: strings.Fields(strings.ToLower(q.Text))}
	var err error
	if q.Category != "" {
		if f.category, err = risk.ParseCategory(q.Category); err != nil {
			return Filter{}, problem.Field("category", "%v", err)
		}
	}
	if q.Severity != "" {
		if f.severity, err = risk.ParseSeverity(q.Severity); err != nil {
			return Filter{}, problem.Field("severity", "%v", err)
		}
	}
	return f, nil
}

// Matches reports whether a tool of the server with this name is selected.
func (f Filter) Matches(server string, t risk.Record) bool {
	if f.category != "" && t.Category != f.category || !risk.AtLeast(t.Severity, f.severity) {
		return false
	}
	parts := append([]string{server, t.Name, t.Description, string(t.Category), string(t.Severity)}, t.Arguments...)
	for _, flag := range t.Flags {
		parts = append(parts, flag.Kind)
	}
	text := strings.ToLower(strings.Join(parts, " "))
	return !slices.ContainsFunc(f.words, func(word string) bool { return !strings.Contains(text, word) })
}
