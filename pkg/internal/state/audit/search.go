package audit

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// Filter selects records. Its zero value selects all.
type Filter struct {
	// Since is inclusive and Until exclusive.
	Since, Until time.Time
	// Server may name a bundle too, since the two share their names.
	Server, Bundle string
	// Grant is a grant's id, its label, SERVER/LABEL or BUNDLE/LABEL.
	Grant string
	// Person is an address in lower case.
	Person string
	// Tool is a record's Subject, or the ShortName of that.
	Tool     string
	Decision Disposition
	Outcome  Outcome
	Class    Class
	// Found is a name for HasFind.
	Found string
}

// Matches reports whether r passes all but the filter's times.
func (f Filter) Matches(r *Record) bool {
	return (f.Server == "" || f.Server == r.Server || f.Server == r.Bundle) &&
		(f.Bundle == "" || f.Bundle == r.Bundle) &&
		(f.Grant == "" || f.Grant == r.Grant || f.Grant == r.Label || f.Grant == r.GrantHolder()+"/"+r.Label) &&
		(f.Person == "" || f.Person == r.Person || strings.Contains(r.Person, plain.Mark) && shortPerson(f.Person) == r.Person) &&
		(f.Tool == "" || f.Tool == r.Subject() || f.Tool == ShortName(r.Subject())) &&
		(f.Decision == "" || f.Decision == r.Decision) &&
		(f.Outcome == "" || f.Outcome == r.Outcome) &&
		(f.Class == "" || f.Class.includes(r.Class())) &&
		HasFind(r.Found, f.Found)
}

// Query asks for one page of a tenant's records, the newest first.
type Query struct {
	Tenant string
	Filter
	OldestFirst bool
	// Cursor is the Next of the page before.
	Cursor string
	Limit  int
	// Examine, unless zero, is about how many records one page may read, in place of maxExamined.
	Examine int
}

// Page holds records. It may be short, or empty, and still not be the last:
// only an empty Next says so.
type Page struct {
	Records []Record
	Next    string
}

// Source reads records in the order of their ids, as store.Calls does.
type Source interface {
	Records(ctx context.Context, span store.Span) ([]store.Record, error)
}

const (
	// maxExamined bounds one search's work, however little its filter matches.
	maxExamined = 20_000
	maxBatch    = 1000
)

// Search returns the next records that match q. It reads on to the match after
// them, so that a full page that is the last says so.
func Search(ctx context.Context, source Source, q Query) (Page, error) {
	var page Page
	batch := min(q.Limit, maxBatch) + 1
	for examined := 0; examined == 0 || examined < cmp.Or(q.Examine, maxExamined) && hasTime(ctx); batch = min(batch*4, maxBatch) {
		rows, err := source.Records(ctx, q.span(batch))
		if err != nil {
			return Page{}, fmt.Errorf("reading records: %w", err)
		}
		for _, row := range rows {
			record, err := Decode(row.Body)
			if err != nil {
				return Page{}, err
			}
			matches := q.Matches(&record)
			if matches && len(page.Records) == q.Limit {
				page.Next = page.Records[q.Limit-1].ID
				return page, nil
			}
			if matches {
				page.Records = append(page.Records, record)
			}
			q.Cursor = row.ID
		}
		if len(rows) < batch {
			return page, nil
		}
		examined += len(rows)
	}
	page.Next = q.Cursor
	return page, nil
}

// hasTime leaves room for one more batch from archives, which are slow to read.
func hasTime(ctx context.Context) bool {
	const reserve = 12 * time.Second
	deadline, ok := ctx.Deadline()
	return !ok || time.Until(deadline) > reserve
}

func (q Query) span(limit int) store.Span {
	span := store.Span{Tenant: q.Tenant, Reverse: !q.OldestFirst, Limit: limit}
	if !q.Since.IsZero() {
		span.After = IDBound(q.Since)
	}
	if !q.Until.IsZero() {
		span.Before = IDBound(q.Until)
	}
	switch {
	case q.Cursor == "":
	case q.OldestFirst:
		span.After = max(span.After, q.Cursor)
	case span.Before == "" || q.Cursor < span.Before:
		span.Before = q.Cursor
	}
	return span
}

// Find returns the record with this id, or store.ErrNotFound.
func Find(ctx context.Context, source Source, tenant, id string) (Record, error) {
	if _, ok := TimeOf(id); !ok {
		return Record{}, store.ErrNotFound
	}
	// Bounds are exclusive, and only the last character's 32 values lie between these.
	rows, err := source.Records(ctx, store.Span{Tenant: tenant, After: id[:len(id)-1], Before: id + "0", Limit: 32})
	if err != nil {
		return Record{}, fmt.Errorf("reading record %s: %w", id, err)
	}
	for _, row := range rows {
		if row.ID == id {
			return Decode(row.Body)
		}
	}
	return Record{}, store.ErrNotFound
}
