package console

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

// selection is the calls that some figures count.
type selection struct {
	since, until time.Time
	// filter is a parameter of the log and its value, or empty.
	filter []string
}

// selectCalls returns those of a period that lie before countedUntil, unless that is zero.
func selectCalls(since, until, countedUntil time.Time) selection {
	if !countedUntil.IsZero() && countedUntil.Before(until) {
		until = slices.MaxFunc([]time.Time{since, countedUntil}, time.Time.Compare)
	}
	return selection{since: since, until: until}
}

func (s selection) of(parameter, name string) selection {
	s.filter = []string{parameter, audit.WriteName(name)}
	return s
}

// Log is the address that lists those of the calls that are counted as class, or all for "".
func (s selection) Log(class string) string {
	return address("log", url.Values{}, append([]string{"since", exactTime(s.since), "until", exactTime(s.until), "countedAs", class}, s.filter...))
}

// exactTime writes a time for a filter, as briefly as it can. The zero time is empty.
func exactTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return strings.TrimSuffix(t.UTC().Format("2006-01-02 15:04:05.999"), " 00:00:00")
}

// tallyRow is a row of figures. One that no filter can select has no Selection.
type tallyRow struct {
	// Server is that of a grant.
	Server, Name string
	client.Tally
	Selection *selection
}

// All counts the row's records.
func (r tallyRow) All() int64 { return r.Calls + r.Refusals + r.Unbilled }

// cell is a figure with the address of its calls, if it has any that can be listed.
type cell struct {
	N   int64
	Log string
}

// Cell returns the row's figure for a class of calls.
func (r tallyRow) Cell(class string, n int64) cell {
	if r.Selection == nil || n == 0 {
		return cell{N: n}
	}
	return cell{n, r.Selection.Log(class)}
}

// tallyRows names rows, and selects their calls by a parameter of the log.
func tallyRows(rows []client.UsageRow, within selection, parameter string) []tallyRow {
	alike := map[[2]string]int{}
	for _, row := range rows {
		alike[[2]string{row.Server, row.Label}]++
	}
	named := make([]tallyRow, len(rows))
	for i, row := range rows {
		named[i] = tallyRow{Name: cmp.Or(row.Label, row.Name), Tally: row.Tally, Selection: new(within.of(parameter, row.Name))}
		if row.Label == "" {
			continue
		}
		named[i].Server = cmp.Or(row.Server, "(removed)")
		// Revoking a grant frees its label.
		if alike[[2]string{row.Server, row.Label}] > 1 {
			named[i].Name += " (" + row.Name + ")"
		}
	}
	return named
}

// credit is what a page warns of. All but Refusing count the calls that are not yet billed.
type credit struct {
	Balance               int64
	Refusing, UsedUp, Low bool
}
