// Package statement lays a month's statement out as lines with a running
// balance, for the CLI and the console. In its CSV, amounts are dollars with all
// six places, and text never runs as a formula.
package statement

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/money"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

// Line is the opening balance, an entry, or a day's usage.
type Line struct {
	Date, Kind, Detail string
	Usage              client.Tally
	// Amount is added to the balance.
	Amount, Balance money.Amount
}

// Lines returns them by date, with a day's usage after its entries. The last
// one's balance is the closing balance.
func Lines(s client.Statement) []Line {
	lines := []Line{{Date: s.Month + "-01", Kind: "opening"}}
	for _, entry := range s.Entries {
		lines = append(lines, Line{Date: entry.Time.Format(time.DateOnly), Kind: entry.Kind, Detail: Detail(entry), Amount: money.Amount(entry.Amount)})
	}
	for _, day := range s.Days {
		lines = append(lines, Line{Date: day.Name, Kind: "usage", Detail: counts(day.Tally), Usage: day.Tally, Amount: -money.Amount(day.Amount)})
	}
	slices.SortStableFunc(lines, func(a, b Line) int { return strings.Compare(a.Date, b.Date) })
	balance := money.Amount(s.Opening)
	for i := range lines {
		balance += lines[i].Amount
		lines[i].Balance = balance
	}
	return lines
}

func counts(t client.Tally) string {
	return fmt.Sprintf("calls: %d, refusals: %d", t.Calls, t.Refusals)
}

// Detail says in a few words what an entry is for.
func Detail(entry client.LedgerEntry) string {
	const minute = "2006-01-02 15:04"
	switch {
	case entry.Usage != nil:
		return fmt.Sprintf("%s to %s; %s", entry.From.Format(minute), entry.Until.Format("15:04"), counts(*entry.Usage))
	case !entry.From.IsZero():
		return fmt.Sprintf("any records from %s to %s expired before they were sealed", entry.From.Format(minute), entry.Until.Format(minute))
	case entry.Note != "":
		return entry.Note + " (" + entry.Source + ")"
	}
	return entry.Source
}

// WriteCSV writes the lines under a header.
func WriteCSV(w io.Writer, s client.Statement) error {
	rows := [][]string{{"date", "kind", "detail", "calls", "free_calls", "refusals", "seconds", "amount", "balance"}}
	for _, line := range Lines(s) {
		row := []string{line.Date, line.Kind, plain.Cell(line.Detail)}
		for _, n := range []int64{line.Usage.Calls, line.Usage.FreeCalls, line.Usage.Refusals, line.Usage.Seconds} {
			row = append(row, strconv.FormatInt(n, 10))
		}
		rows = append(rows, append(row, line.Amount.Decimal(), line.Balance.Decimal()))
	}
	return csv.NewWriter(w).WriteAll(rows)
}
