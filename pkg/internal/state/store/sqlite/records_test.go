package sqlite

import (
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

func TestRecordsAreReadFromEveryStage(t *testing.T) {
	t.Parallel()
	db := openAt(t, tempPath(t))
	settle := func(stage, ids string, expires time.Time) {
		for _, id := range ids {
			ok(t, db.Settle(t.Context(), store.Record{Tenant: "t", ID: string(id), Body: []byte(stage), Expires: expires}, nil))
		}
	}
	settle("1", "abcdg", time.Time{})
	ok(t, db.fold())
	db.writer.mu.Lock()
	defer db.writer.mu.Unlock()
	settle("2", "dfg", time.Time{})
	db.recent.beginFold()
	settle("3", "eg", time.Time{})
	settle("3", "a", time.Now().Add(-time.Hour))
	ok(t, db.Settle(t.Context(), store.Record{Tenant: "other", ID: "b"}, nil))

	for want, span := range map[string]store.Span{
		"b1 c1 d2 e3 f2 g3": {Limit: 9},
		"b1 c1":             {Limit: 2},
		"g3 f2 e3":          {Limit: 3, Reverse: true},
		"e3 f2":             {Limit: 9, After: "d", Before: "g"},
	} {
		span.Tenant = "t"
		page, err := db.Records(t.Context(), span)
		ok(t, err)
		var got []string
		for _, record := range page {
			got = append(got, record.ID+string(record.Body))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%+v gave %v, want %s", span, got, want)
		}
	}
}
