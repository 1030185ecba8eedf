package stdio

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// occupy opens sessions, each with a call that never ends, until it is refused.
func occupy(t *testing.T, to http.RoundTripper) (sessions int, refusal error) {
	t.Helper()
	for ; ; sessions++ {
		r, err := send(t.Context(), to, http.MethodPost, "", initialize)
		if err != nil {
			return sessions, err
		}
		post(t, to, r.session, ask("hang"))
	}
}

func TestATeamFitsBesideAGreedyCaller(t *testing.T) {
	s := start(t, "scripted", Options{})
	if n, err := occupy(t, s.For("greedy")); n != 50 || !errors.Is(err, atShare.refusal) || !errors.Is(err, mcp.ErrNotSent) {
		t.Errorf("one caller got %d processes, and then %v", n, err)
	}
	var sessions [40]string
	for i := range sessions {
		sessions[i] = post(t, s.For(fmt.Sprint(i)), "", initialize).session
	}
	for i, session := range sessions {
		post(t, s.For(fmt.Sprint(i)), session, ask("x")).report(t)
	}
}

func TestBusyCallersLeaveRoomForThoseWithNone(t *testing.T) {
	s := start(t, "scripted", Options{MaxProcesses: 8})
	for i, want := range []struct {
		sessions int
		short    *shortage
	}{{4, atShare}, {2, atReserve}, {1, atReserve}, {1, atMost}, {0, atMost}} {
		if n, err := occupy(t, s.For(fmt.Sprint(i))); n != want.sessions || !errors.Is(err, want.short.refusal) {
			t.Errorf("caller %d got %d processes, and then %v", i, n, err)
		}
	}
}

func TestLoopingCallerDisplacesOnlyItsOwn(t *testing.T) {
	var log strings.Builder
	s := start(t, "scripted", Options{MaxProcesses: 4, Log: slog.New(slog.NewTextHandler(&log, nil))})
	quiet := post(t, s.For("quiet"), "", initialize).session
	var sessions []string
	for range 5 {
		sessions = append(sessions, post(t, s.For("loop"), "", initialize).session)
		if n := s.running(); n > 3 {
			t.Fatalf("%d processes run", n)
		}
	}
	if got := post(t, s.For("loop"), sessions[2], ask("x")).status; got != http.StatusNotFound {
		t.Errorf("a displaced session gave %d", got)
	}
	post(t, s.For("loop"), sessions[3], ask("x")).report(t)
	post(t, s.For("quiet"), quiet, ask("x")).report(t)
	s.Close()
	if want := `ended to make room" grant=loop forGrant=loop why="` + atShare.why; strings.Count(log.String(), want) != 3 {
		t.Errorf("the log has %s", &log)
	}
}

func TestAnotherCallersOnlySessionIsNotDisplacedWhileInUse(t *testing.T) {
	s := start(t, "scripted", Options{MaxProcesses: 3})
	a := post(t, s.For("a"), "", initialize).session
	post(t, s.For("a"), "", ask("x"))
	b := post(t, s.For("b"), "", initialize).session
	c := post(t, s.For("c"), "", initialize).session // It gets the place of a's younger process, which has no session.
	if _, err := send(t.Context(), s.For("d"), http.MethodPost, "", initialize); !errors.Is(err, atMost.refusal) {
		t.Errorf("got %v", err)
	}
	for caller, session := range map[string]string{"a": a, "b": b, "c": c} {
		post(t, s.For(caller), session, ask("x")).report(t)
	}
}

func TestAbandonedSessionsGiveWayToThoseWithNone(t *testing.T) {
	s := start(t, "scripted", Options{MaxProcesses: 3})
	sessions := map[string]string{}
	for _, caller := range []string{"busy", "gone", "back"} {
		sessions[caller] = post(t, s.For(caller), "", initialize).session
	}
	post(t, s.For("busy"), sessions["busy"], ask("hang"))
	s.mu.Lock()
	for _, l := range s.leases {
		l.lastUse = l.lastUse.Add(-sessionKept)
	}
	s.mu.Unlock()
	post(t, s.For("back"), sessions["back"], ask("x")).report(t)

	post(t, s.For("first"), "", initialize)
	if _, err := send(t.Context(), s.For("second"), http.MethodPost, "", initialize); !errors.Is(err, atMost.refusal) {
		t.Errorf("got %v", err)
	}
	for caller, want := range map[string]int{"busy": http.StatusOK, "gone": http.StatusNotFound, "back": http.StatusOK} {
		if got := post(t, s.For(caller), sessions[caller], ask("x")).status; got != want {
			t.Errorf("the session of %s gave %d", caller, got)
		}
	}
}

func TestIdleProcessesGoToThoseWithFewer(t *testing.T) {
	s := start(t, "scripted", Options{MaxProcesses: 8})
	for _, caller := range strings.Fields("many many many many x y late late late late") {
		post(t, s.For(caller), "", initialize)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if got := s.censusLocked().sessions; fmt.Sprint(got) != "map[late:2 many:3 x:1 y:1]" {
		t.Errorf("the sessions are %v", got)
	}
}

func TestRequestsThatShareAProcessDisplaceOne(t *testing.T) {
	var log strings.Builder
	s := start(t, "scripted", Options{MaxProcesses: 6, Log: slog.New(slog.NewTextHandler(&log, nil))})
	for range 3 {
		post(t, s, "", initialize)
	}
	var requests sync.WaitGroup
	for range 8 {
		requests.Go(func() {
			if _, err := send(t.Context(), s, http.MethodPost, "", ask("x")); err != nil {
				t.Error(err)
			}
		})
	}
	requests.Wait()
	s.Close()
	if strings.Count(log.String(), "to make room") != 1 {
		t.Errorf("the log has %s", &log)
	}
}

func TestAPlaceThatNobodyWaitsForIsFreed(t *testing.T) {
	s := start(t, "scripted", Options{MaxProcesses: 1, Grace: time.Minute})
	post(t, s, "", initialize)
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := send(gone, s, http.MethodPost, "", initialize); !errors.Is(err, mcp.ErrNotSent) {
		t.Errorf("got %v", err)
	}
	eventually(t, "a free place", func() bool { return s.running() == 0 })
}

func TestTheBoundGrowsButDoesNotShrink(t *testing.T) {
	s := start(t, "scripted", Options{MaxProcesses: 2})
	if !s.Grow(6) || s.Grow(4) {
		t.Error("6 was refused, or 4 was accepted after it")
	}
	if n, _ := occupy(t, s); n != 3 {
		t.Errorf("a caller got %d processes", n)
	}
}
