package audit

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest"
)

func second(n int) time.Time { return time.Date(2026, 3, 14, 12, 0, n, 0, time.UTC) }

// withRecords stores the tenant t's records of the rules a to f, one a second,
// and one of another tenant.
func withRecords(t *testing.T) (store.Calls, []Record) {
	t.Helper()
	calls, ids := storetest.Local(t, time.Now).Calls, NewIDs()
	records := []Record{
		{Rule: "a", Server: "notes", Grant: "g1", Label: "ann", Tool: "read", Decision: Allow},
		{Rule: "b", Server: "notes", Grant: "g2", Label: "bob", Tool: "write", Decision: Deny},
		{Rule: "c", Server: "crm", Grant: "g3", Label: "ann", Tool: "read", Decision: Allow},
		{Rule: "d", Server: "notes", Grant: "g1", Label: "ann", Tool: "read", Decision: Limited},
		{Rule: "e", Server: "notes", Grant: "g2", Label: "bob", Tool: "read", Decision: Allow},
		{Rule: "f", Server: "crm", Grant: "g3", Label: "ann", Tool: "write", Decision: Deny},
	}
	for i := range records {
		records[i].ID = ids.New(second(i))
		must(t, calls.Settle(t.Context(), store.Record{Tenant: "t", ID: records[i].ID, Body: records[i].Encode()}, nil))
	}
	must(t, calls.Settle(t.Context(), store.Record{Tenant: "other", ID: ids.New(second(2)), Body: Record{Rule: "x"}.Encode()}, nil))
	return calls, records
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// searchAll follows the pages, and returns the rules of all their records.
func searchAll(ctx context.Context, t *testing.T, source Source, q Query) (rules string, pages int) {
	t.Helper()
	for ; pages == 0 || q.Cursor != ""; pages++ {
		page, err := Search(ctx, source, q)
		if err != nil || len(page.Records) > q.Limit || pages > 10 {
			t.Fatalf("page %d is %+v, %v", pages, page, err)
		}
		for _, record := range page.Records {
			rules += record.Rule
		}
		q.Cursor = page.Next
	}
	return rules, pages
}

func TestASearchFindsEachMatchOnceWhateverThePageSize(t *testing.T) {
	calls, records := withRecords(t)
	between := Filter{Since: second(1), Until: second(4)}
	for _, test := range []struct {
		query Query
		want  string
	}{
		{Query{}, "fedcba"},
		{Query{OldestFirst: true}, "abcdef"},
		{Query{Filter: between}, "dcb"},
		{Query{Filter: between, OldestFirst: true}, "bcd"},
		{Query{Filter: between, Cursor: records[5].ID}, "dcb"},
		{Query{Filter: Filter{Since: second(3)}, OldestFirst: true, Cursor: records[0].ID}, "def"},
		{Query{Filter: Filter{Server: "crm"}}, "fc"},
		{Query{Filter: Filter{Grant: "g1"}}, "da"},
		{Query{Filter: Filter{Grant: "ann", Tool: "read", Decision: Allow}}, "ca"},
		{Query{Filter: Filter{Tool: "none"}}, ""},
	} {
		for _, limit := range []int{1, 2, 100} {
			test.query.Tenant, test.query.Limit = "t", limit
			if got, _ := searchAll(t.Context(), t, calls, test.query); got != test.want {
				t.Errorf("%+v: got %q, want %q", test.query, got, test.want)
			}
		}
	}
}

func TestASearchNearItsDeadlineStillGetsOn(t *testing.T) {
	calls, _ := withRecords(t)
	ctx, cancel := context.WithTimeout(t.Context(), 11*time.Second)
	defer cancel()
	if got, pages := searchAll(ctx, t, calls, Query{Tenant: "t", Filter: Filter{Grant: "g1"}, Limit: 2}); got != "da" || pages != 3 {
		t.Errorf("got %q in %d pages, want one batch of three for each", got, pages)
	}
}

// sourceFunc is a Source.
type sourceFunc func(store.Span) ([]store.Record, error)

func (f sourceFunc) Records(_ context.Context, span store.Span) ([]store.Record, error) {
	return f(span)
}

func TestASearchThatMatchesNothingIsBounded(t *testing.T) {
	read := 0
	endless := sourceFunc(func(span store.Span) ([]store.Record, error) {
		read += span.Limit
		if read > maxExamined+maxBatch {
			return nil, errors.New("it reads on")
		}
		rows := make([]store.Record, span.Limit)
		for i := range rows {
			rows[i] = store.Record{ID: "last", Body: []byte("{}")}
		}
		return rows, nil
	})
	if page, err := Search(t.Context(), endless, Query{Filter: Filter{Tool: "none"}, Limit: 10}); err != nil || page.Next != "last" {
		t.Errorf("got %+v, %v", page, err)
	}
}

func TestFindTakesOnlyATenantsOwnID(t *testing.T) {
	calls, records := withRecords(t)
	id := records[2].ID
	if got, err := Find(t.Context(), calls, "t", id); err != nil || got.Rule != "c" {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, miss := range [][2]string{{"other", id}, {"t", ""}, {"t", id[:25]}, {"t", strings.ToLower(id)}, {"t", NewIDs().New(second(2))}} {
		if got, err := Find(t.Context(), calls, miss[0], miss[1]); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("%q: got %+v, %v", miss, got, err)
		}
	}
}

func TestRecordsThatCannotBeReadAreNotPassedOver(t *testing.T) {
	id := NewIDs().New(second(0))
	for _, source := range []sourceFunc{
		func(store.Span) ([]store.Record, error) { return nil, errors.New("down") },
		func(store.Span) ([]store.Record, error) { return []store.Record{{ID: id, Body: []byte("{")}}, nil },
	} {
		_, searchErr := Search(t.Context(), source, Query{Limit: 10})
		if _, err := Find(t.Context(), source, "t", id); searchErr == nil || err == nil || errors.Is(err, store.ErrNotFound) {
			t.Errorf("got %v and %v", searchErr, err)
		}
	}
}
