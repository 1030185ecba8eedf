package account

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// sortedDocs lists documents that would take a real store long to write.
type sortedDocs struct {
	store.Docs
	all []store.Doc
}

func (d *sortedDocs) add(sort, body string) {
	d.all = append(d.all, store.Doc{Key: store.Key{Sort: sort}, Rev: 1, Body: []byte(body)})
}

func (d *sortedDocs) List(_ context.Context, page store.Listing) ([]store.Doc, error) {
	rest := slices.DeleteFunc(slices.Clone(d.all), func(doc store.Doc) bool { return doc.Key.Sort <= page.After })
	return rest[:min(len(rest), page.Limit)], nil
}

func TestOneTenantsResetsDoNotSwellTheAgenda(t *testing.T) {
	docs := &sortedDocs{}
	for life := range 20_000 {
		docs.add(fmt.Sprintf("retired/loops/server/g/grant/%05d/", life), `{"owner":{"tenant":"loops"}}`)
	}
	docs.add("retired/quiet/server/", `{"owner":{"tenant":"quiet"}}`)
	docs.add("schedule/loops", "{}")
	agenda, err := Directory{Docs: docs}.Agenda(t.Context())
	read := map[string]int{}
	for _, it := range agenda.Retired {
		read[it.Value.Owner.Tenant]++
	}
	if err != nil || read["loops"] != 5000 || read["quiet"] != 1 || len(agenda.Schedules) != 1 {
		t.Errorf("a round reads the notes %v and %d schedules; %v", read, len(agenda.Schedules), err)
	}
}
