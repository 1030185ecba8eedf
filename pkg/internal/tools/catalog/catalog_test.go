package catalog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/pin"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/risk"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/scan"
)

const (
	readNote   = `{"name":"read_note","description":"Reads a note.","inputSchema":{"type":"object","properties":{"folder":{"type":"string"}}}}`
	writeNote  = `{"name":"write_note","description":"Writes a note."}`
	deleteNote = `{"name":"delete_note","description":"Deletes a note.","annotations":{"readOnlyHint":true}}`
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t *testing.T, definitions ...string) []risk.Tool {
	t.Helper()
	tools := make([]risk.Tool, len(definitions))
	for i, definition := range definitions {
		var err error
		tools[i], err = risk.ParseTool([]byte(definition))
		check(t, err)
	}
	return tools
}

func names(tools []risk.Tool) string {
	var all []string
	for _, tool := range tools {
		all = append(all, tool.Name)
	}
	return strings.Join(all, " ")
}

// hookedBlobs is a real store that runs a hook before it opens or puts a blob.
// The hook's error is the store's.
type hookedBlobs struct {
	store.Blobs
	hook func() error
}

func (h hookedBlobs) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	if err := h.hook(); err != nil {
		return nil, err
	}
	return h.Blobs.Open(ctx, key)
}

func (h hookedBlobs) Put(ctx context.Context, key string, content io.ReadSeeker) error {
	if err := h.hook(); err != nil {
		return err
	}
	return h.Blobs.Put(ctx, key, content)
}

// rig is a catalog with one server in the tenant "tenant".
type rig struct {
	*Catalog
	t      *testing.T
	server account.Server
}

func newRig(t *testing.T) rig {
	return rig{New(storetest.Local(t, time.Now)), t, account.Server{ID: "server"}}
}

// hooked returns another instance over the same store.
func (r rig) hooked(hook func() error) rig {
	backend := r.backend
	backend.Blobs = hookedBlobs{backend.Blobs, hook}
	r.Catalog = New(backend)
	return r
}

func day(n int) time.Time { return time.Date(2030, 1, n, 0, 0, 0, 0, time.UTC) }

func (r rig) keep(at time.Time, definitions ...string) {
	r.t.Helper()
	result := scan.Result{Server: risk.Server{Instructions: "Be brief."}, Tools: parse(r.t, definitions...)}
	check(r.t, r.Keep(r.t.Context(), "tenant", r.server.ID, result, at))
}

func (r rig) latest() (Entry, scan.Result) {
	r.t.Helper()
	entry, result, err := r.Latest(r.t.Context(), "tenant", r.server)
	check(r.t, err)
	return entry, result
}

func (r rig) wantOnlyBlob(want string) {
	r.t.Helper()
	got, err := r.backend.Blobs.List(r.t.Context(), Folder("tenant", r.server.ID), "", 10)
	if err != nil || !slices.Equal(got, []string{want}) {
		r.t.Errorf("the store holds %v, %v; want only %s", got, err, want)
	}
}

func TestAKeptScanIsReadAndRatedByAnotherInstance(t *testing.T) {
	r := newRig(t)
	r.keep(day(1), readNote, deleteNote)
	r.Catalog = New(r.backend)
	entry, result := r.latest()
	if entry.Tools != 2 || entry.Flagged != 1 || !entry.Scanned.Equal(day(1)) || entry.Failure != "" {
		t.Errorf("the entry is %+v", entry)
	}
	if names(result.Tools) != "read_note delete_note" || string(result.Tools[0].Raw) != readNote || result.Server.Instructions != "Be brief." {
		t.Errorf("the scan is %+v", result)
	}
	for _, profile := range []risk.Profile{risk.Recommended, risk.ReadOnly, risk.Recommended} {
		_, report, err := r.Report(t.Context(), "tenant", r.server, profile)
		check(t, err)
		if report.Profile != string(profile) || report.Grade != entry.Grade || report.Tools[1].Category != risk.Destructive {
			t.Errorf("for %s: the profile %s, the grade %s and the category %s", profile, report.Profile, report.Grade, report.Tools[1].Category)
		}
	}
}

func TestAScanBelongsToOneServerOfOneTenant(t *testing.T) {
	r := newRig(t)
	r.keep(day(1), readNote)
	entries, err := r.Entries(t.Context(), "tenant", account.Server{ID: "other"}, r.server)
	if err != nil || entries[0] != (Entry{}) || entries[1].Tools != 1 {
		t.Errorf("got %+v, %v", entries, err)
	}
	if _, _, err := r.Report(t.Context(), "other", r.server, risk.Recommended); !errors.Is(err, ErrNotScanned) {
		t.Errorf("another tenant got %v", err)
	}
}

func TestOnlyADifferentScanReplacesTheBlob(t *testing.T) {
	r := newRig(t)
	r.keep(day(1), readNote)
	first, _ := r.latest()
	r.keep(day(2), readNote)
	if same, _ := r.latest(); same.Blob != first.Blob || !same.Scanned.Equal(day(2)) {
		t.Errorf("the same scan made %+v of %+v", same, first)
	}
	r.wantOnlyBlob(first.Blob)

	r.keep(day(3), readNote, writeNote)
	if _, report, err := r.Report(t.Context(), "tenant", r.server, risk.Recommended); err != nil || len(report.Tools) != 2 {
		t.Errorf("the report of a different scan has %d tools, %v", len(report.Tools), err)
	}
	r.keep(day(4), readNote)
	back, _ := r.latest()
	if back.Hash != first.Hash || back.Blob == first.Blob {
		t.Errorf("the first scan came back as %+v, after %+v", back, first)
	}
	r.wantOnlyBlob(back.Blob)
}

func TestAFailureIsNotedBesideTheLastGoodScan(t *testing.T) {
	r := newRig(t)
	check(t, r.Fail(t.Context(), "tenant", r.server.ID, "down", day(1)))
	if entry, _, err := r.Latest(t.Context(), "tenant", r.server); !errors.Is(err, ErrNotScanned) || entry.Failure != "down" {
		t.Errorf("with no good scan: %+v, %v", entry, err)
	}
	r.keep(day(2), readNote)
	if entry, _ := r.latest(); entry.Failure != "" {
		t.Errorf("a good scan left the failure %q", entry.Failure)
	}
	check(t, r.Fail(t.Context(), "tenant", r.server.ID, "down again", day(3)))
	entry, result := r.latest()
	if entry.Failure != "down again" || !entry.Tried.Equal(day(3)) || !entry.Scanned.Equal(day(2)) || names(result.Tools) != "read_note" {
		t.Errorf("got %+v with the tools %q", entry, names(result.Tools))
	}
}

func TestAScanThatCannotBeStoredLeavesTheLastOne(t *testing.T) {
	r, full := newRig(t), errors.New("the disk is full")
	r.keep(day(1), readNote)
	err := r.hooked(func() error { return full }).Keep(t.Context(), "tenant", r.server.ID, scan.Result{Tools: parse(t, writeNote)}, day(2))
	if entry, result := r.latest(); !errors.Is(err, full) || !entry.Scanned.Equal(day(1)) || names(result.Tools) != "read_note" {
		t.Errorf("got %v, and then %+v", err, entry)
	}
}

func TestOfTwoScansAtOnceOneBlobStays(t *testing.T) {
	r := newRig(t)
	r.keep(day(1), readNote)
	r.hooked(func() error {
		r.keep(day(2), writeNote)
		return nil
	}).keep(day(3), deleteNote)
	entry, result := r.latest()
	if names(result.Tools) != "delete_note" {
		t.Errorf("the scan that ended last was lost to %q", names(result.Tools))
	}
	r.wantOnlyBlob(entry.Blob)
}

func TestAReaderFollowsNewerScansButNotForEver(t *testing.T) {
	r := newRig(t)
	r.keep(day(1), readNote)
	var left int
	reader := r.hooked(func() error {
		if left > 0 {
			left--
			r.keep(day(2), fmt.Sprintf(`{"name":"left_%d"}`, left))
		}
		return nil
	})
	left = 2
	if _, result := reader.latest(); names(result.Tools) != "left_0" {
		t.Errorf("read %q", names(result.Tools))
	}
	left = 10
	if _, _, err := reader.Report(t.Context(), "tenant", r.server, risk.Recommended); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("with a blob that is always gone: %v", err)
	}
}

func TestBrokenTextIsKeptWithoutLookingLikeAChange(t *testing.T) {
	r := newRig(t)
	for _, definition := range []string{`{"name":"a","description":"half \ud83d"}`, "{\"name\":\"a\",\"description\":\"\xff\"}"} {
		r.keep(day(1), definition)
		if _, result := r.latest(); pin.Digest(result.Tools[0].Raw) != pin.Digest([]byte(definition)) {
			t.Errorf("%q came back as %q", definition, result.Tools[0].Raw)
		}
	}
}
