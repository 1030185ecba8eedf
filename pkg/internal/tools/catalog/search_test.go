package catalog

import (
	"errors"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/risk"
)

func TestAFilterSelectsByAllOfItsParts(t *testing.T) {
	tools := risk.New().Report(risk.Server{}, parse(t, readNote, writeNote, deleteNote), risk.Recommended).Tools
	for query, want := range map[client.CatalogQuery]string{
		{}:                                   "read_note write_note delete_note",
		{Text: "notebook"}:                   "read_note write_note delete_note",
		{Text: "WRITE_note"}:                 "write_note",
		{Text: " deletes  notebook "}:        "delete_note",
		{Text: "folder"}:                     "read_note",
		{Text: "destructive critical"}:       "delete_note",
		{Text: risk.FlagFalseHint}:           "delete_note",
		{Text: "folder deletes"}:             "",
		{Category: "write"}:                  "write_note",
		{Severity: "Medium"}:                 "write_note delete_note",
		{Severity: "high", Category: "Read"}: "",
		{Severity: "medium", Text: "writes"}: "write_note",
	} {
		filter, err := NewFilter(query)
		check(t, err)
		var got []string
		for _, tool := range tools {
			if filter.Matches("notebook", tool) {
				got = append(got, tool.Name)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%+v selects %q, want %q", query, got, want)
		}
	}
}

func TestAnUnknownWordNamesItsFieldAndTheChoices(t *testing.T) {
	for field, query := range map[string]client.CatalogQuery{"category": {Category: "risky"}, "severity": {Severity: "risky"}} {
		_, err := NewFilter(query)
		if p, ok := errors.AsType[*problem.Error](err); !ok || p.Details[0].Field != field || !strings.Contains(p.Message, "use one of") {
			t.Errorf("%s: got %v", field, err)
		}
	}
}
