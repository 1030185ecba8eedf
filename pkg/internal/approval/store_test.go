package approval

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest"
)

var errFault = errors.New("the store failed")

// faultyDocs is a real store whose writes can be lost, or their replies.
type faultyDocs struct {
	store.Docs
	fate func(store.Key) (apply, reply bool)
}

func (f faultyDocs) Put(ctx context.Context, doc store.Doc) (rev store.Rev, err error) {
	apply, reply := f.fate(doc.Key)
	if apply {
		rev, err = f.Docs.Put(ctx, doc)
	}
	if !apply || !reply {
		return store.Absent, errFault
	}
	return rev, err
}

// rig is a Store with a clock that stands still. The store's own clock never
// moves, so it deletes nothing.
type rig struct {
	Store
	t      *testing.T
	ids    audit.IDs
	passed *atomic.Int64
}

func newRig(t *testing.T) rig {
	t.Helper()
	start, passed := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), new(atomic.Int64)
	now := func() time.Time { return start.Add(time.Duration(passed.Load())) }
	vault := secret.File(filepath.Join(t.TempDir(), "root"))
	if err := vault.Save(t.Context(), secret.NewRoot()); err != nil {
		t.Fatal(err)
	}
	docs := storetest.Local(t, func() time.Time { return start }).Docs
	return rig{Store{Docs: docs, Ring: secret.NewRing(vault, now), Now: now, Tenant: "tenant", Retention: 24 * time.Hour}, t, audit.NewIDs(), passed}
}

func (o rig) advance(by time.Duration) { o.passed.Add(int64(by)) }

func (o rig) call(arguments string) Call {
	return Call{
		Facts:     Facts{ID: o.ids.New(o.now()), Created: o.now(), Server: "bank", ServerID: "server", Grant: "grant", Tool: "pay"},
		Arguments: []byte(arguments), TTL: time.Hour,
	}
}

func (o rig) check(err error) {
	o.t.Helper()
	if err != nil {
		o.t.Fatal(err)
	}
}

func (o rig) ask(arguments string, want Status) AskResult {
	o.t.Helper()
	answer, err := o.Ask(o.t.Context(), o.call(arguments))
	if err != nil || answer.State.Status != want {
		o.t.Fatalf("asking for %s: got %+v, %v; want %s", arguments, answer.State, err, want)
	}
	return answer
}

func (o rig) decide(r Ref, approve bool) {
	o.t.Helper()
	_, err := o.Decide(o.t.Context(), r.ID, Review{Approve: approve, By: "approver"})
	o.check(err)
}

func (o rig) approved(arguments string) Ref {
	o.t.Helper()
	r := o.ask(arguments, Pending).Ref
	o.decide(r, true)
	return r
}

func (o rig) claims(r Ref, call string) bool {
	o.t.Helper()
	state, err := o.Claim(o.t.Context(), r, call, time.Minute)
	o.check(err)
	return state.HeldBy(call)
}

// run takes a call through its whole life.
func (o rig) run(arguments string) Ref {
	o.t.Helper()
	r := o.approved(arguments)
	if !o.claims(r, "runner") {
		o.t.Fatalf("%s did not get its approval", arguments)
	}
	o.check(o.Finish(o.t.Context(), r, "runner"))
	return r
}

func (o rig) mustBe(r Ref, want Status) {
	o.t.Helper()
	if a, err := o.Get(o.t.Context(), r.ID); err != nil || a.State.Status != want {
		o.t.Fatalf("got %+v, %v; want %s", a.State, err, want)
	}
}

func (o rig) listed(status Status) (all []Approval) {
	o.t.Helper()
	for after := ""; ; {
		page, err := o.List(o.t.Context(), status, after, 7)
		o.check(err)
		all, after = append(all, page.Items...), page.Next
		if after == "" {
			return all
		}
	}
}

func together(n int, work func(i int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { work(i) })
	}
	wg.Wait()
}
