package pin

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest"
)

const tenant, serverID = "t1", "s1"

type fixture struct {
	*testing.T
	backend store.Backend
	dir     account.Directory
}

func definition(name, description string) []byte {
	return fmt.Appendf(nil, `{"name":%q,"description":%q}`, name, description)
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Error(err)
	}
}

func newFixture(t *testing.T, names ...string) fixture {
	backend := storetest.Local(t, time.Now)
	f := fixture{t, backend, account.Directory{Docs: backend.Docs}}
	f.must(f.dir.CreateServer(t.Context(), tenant, account.Server{ID: serverID, Name: "notes"}))
	f.pin(names...)
	return f
}

func (f fixture) pin(names ...string) {
	var set Set
	for _, name := range names {
		set.Tools = append(set.Tools, Tool{name, definition(name, "pinned")})
	}
	p, err := New(f.backend).Store(f.Context(), tenant, serverID, set)
	f.must(err)
	_, err = f.dir.UpdateServer(f.Context(), tenant, "notes", func(s *account.Server) error {
		s.Pin = p
		return nil
	})
	f.must(err)
}

// request is a new request on an instance of its own.
func (f fixture) request() *Check { return f.requestOn(New(f.backend)) }

func (f fixture) requestOn(instance *Pins) *Check {
	server, err := f.dir.ServerByID(f.Context(), tenant, serverID)
	f.must(err)
	state, err := f.dir.ServerState(f.Context(), tenant, serverID)
	f.must(err)
	check, err := instance.Check(f.Context(), tenant, &server, state)
	f.must(err)
	return check
}

func (f fixture) list(check *Check, name, description string) bool {
	shown := check.Shows(name, definition(name, description))
	_, err := check.Save(f.Context())
	f.must(err)
	return shown
}

func TestChangeIsHeldUntilPinnedAgain(t *testing.T) {
	f := newFixture(t, "a", "b")
	if c := f.request(); !c.Shows("a", []byte(`{ "description":"pinne\u0064", "name":"a" }`)) || !c.Allows("a") || c.Allows("new") {
		t.Error("the pin does not tell the accepted tools from others")
	}
	if f.list(f.request(), "a", "changed") || f.request().Allows("a") || f.list(f.request(), "a", "pinned") || !f.request().Allows("b") {
		t.Error("the changed tool, and it alone, must stay held")
	}
	f.pin("a", "b")
	if !f.request().Allows("a") {
		t.Error("pinning the same definitions again keeps the hold")
	}
}

func TestUnsavedHoldIsStoredByTheNextRequest(t *testing.T) {
	f := newFixture(t, "a")
	instance := New(f.backend)
	f.requestOn(instance).Shows("a", definition("a", "changed"))
	next := f.requestOn(instance)
	if next.Allows("a") || f.request().Allows("a") {
		t.Error("a tool that was seen to change may be called")
	}
	seen, err := instance.Sightings(t.Context(), tenant, next.server)
	f.must(err)
	if len(seen) != 1 || !strings.Contains(seen[0].Definition, "changed") {
		t.Errorf("kept for review: %v", seen)
	}
	f.pin("a")
	if !f.requestOn(instance).Allows("a") {
		t.Error("the hold outlasts its pin")
	}
}

func TestLateRequestKeepsTheHoldsOfALaterPin(t *testing.T) {
	f := newFixture(t, "a", "b")
	late := f.request()
	f.pin("a", "b")
	f.list(f.request(), "a", "changed")
	f.list(late, "b", "changed")
	if c := f.request(); c.Allows("a") || c.Allows("b") {
		t.Errorf("a hold was lost: only %v are held", c.held)
	}
}

func TestChangeSeenAfterAReviewOutlastsThePinning(t *testing.T) {
	f := newFixture(t, "reviewed", "late")
	old := f.request().server
	f.list(f.request(), "reviewed", "changed")
	f.list(f.request(), "late", "changed")
	f.pin("reviewed", "late")
	f.must(New(f.backend).CarryOverHolds(t.Context(), tenant, old, []Tool{{Name: "reviewed"}}))
	if c := f.request(); !c.Allows("reviewed") || c.Allows("late") {
		t.Errorf("%v are held", c.held)
	}
}

func TestConcurrentHoldsAreAllKept(t *testing.T) {
	names := strings.Fields("a b c d e f g h")
	f := newFixture(t, names...)
	var group sync.WaitGroup
	for _, name := range names {
		group.Go(func() { f.list(f.request(), name, "changed") })
	}
	group.Wait()
	for _, name := range names {
		if f.request().Allows(name) {
			t.Errorf("the hold of %s was lost", name)
		}
	}
}

func TestHoldsAreBoundedAndFailClosed(t *testing.T) {
	var h holds
	for i := range 1000 {
		h.add(fmt.Sprint("new", i), false)
	}
	h.add(Everything, false)
	if len(h) != maxNew || h.covers("other") {
		t.Errorf("new tools took %d places, or hold the rest", len(h))
	}
	for i := range 1000 {
		h.add(fmt.Sprint("changed", i), true)
	}
	if len(h) != maxHeld+1 || !h.covers("changed999") {
		t.Errorf("changed tools took %d places, or one went unheld", len(h))
	}
}

func TestDigestKeepsNumbersApart(t *testing.T) {
	if Digest([]byte(`{"max":9007199254740993}`)) == Digest([]byte(`{"max":9007199254740992}`)) {
		t.Error("two numbers have one digest")
	}
}

func TestMissingSetIsAnError(t *testing.T) {
	server := &account.Server{ID: serverID, Pin: &account.Pin{Hash: "gone"}}
	if _, err := New(storetest.Local(t, time.Now)).Check(t.Context(), tenant, server, account.ServerState{}); err == nil {
		t.Error("a pin that cannot be read passes")
	}
}

func TestTheKeysOfAHugeDefinitionAreNotSorted(t *testing.T) {
	for keys, sorted := range map[int]bool{1000: true, maxSortedKeys + 1: false} {
		definition := []byte("{")
		for i := range keys {
			definition = fmt.Appendf(definition, `"%d":0,`, keys-i)
		}
		definition[len(definition)-1] = '}'
		if got := strings.HasPrefix(string(Canonical(definition)), `{"1":`); got != sorted {
			t.Errorf("%d keys: sorted is %t", keys, got)
		}
	}
}
