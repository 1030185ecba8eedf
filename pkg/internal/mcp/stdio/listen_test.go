package stdio

import (
	"bufio"
	"net/http"
	"strings"
	"testing"
)

const initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`

func listen(t *testing.T, to http.RoundTripper, session string) reply {
	t.Helper()
	r, err := send(t.Context(), to, http.MethodGet, session, "")
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestASessionsGETHearsWhatIsSaidBetweenRequests(t *testing.T) {
	s := start(t, "scripted", Options{})
	session := post(t, s, "", initialize).session
	if other, none := listen(t, s.For("other"), session), listen(t, s, ""); other.status != http.StatusNotFound || none.status != http.StatusMethodNotAllowed {
		t.Errorf("another caller got %d, and a GET outside a session %d", other.status, none.status)
	}
	first := listen(t, s, session)
	second := listen(t, s, session)
	if text := first.text(); strings.Contains(text, "jsonrpc") {
		t.Errorf("the replaced stream had %s", text)
	}
	post(t, s, session, initialized)
	lines := bufio.NewScanner(second.body)
	for lines.Scan() && !strings.Contains(lines.Text(), "roots/list") {
		continue
	}
	if text := post(t, s, session, ask("log")).text(); !strings.Contains(text, "private") || strings.Contains(text, `"method":"roots/list"`) {
		t.Errorf("the request's own stream had %s", text)
	}
	if _, err := send(t.Context(), s, http.MethodDelete, session, ""); err != nil {
		t.Fatal(err)
	}
	for lines.Scan() {
		if lines.Text() != "" {
			t.Errorf("the stream went on with %s", lines.Text())
		}
	}
}

func TestAConnectedClientsProcessIsNotEndedAsIdle(t *testing.T) {
	s := start(t, "scripted", Options{})
	connected, gone := post(t, s, "", initialize).session, post(t, s, "", initialize).session
	stream := listen(t, s, connected)
	timeUp := func(session string) { s.retireIfLeft(s.processOf(session)) }
	timeUp(connected)
	timeUp(gone)
	post(t, s, connected, ask("x")).report(t)
	_ = stream.body.Close()
	timeUp(connected)
	eventually(t, "both processes' end", func() bool { return s.running() == 0 })
}

func (s *Server) processOf(session string) *process {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.serving[seat{session: session}]
}

func TestANewSessionTakesThePlaceOfItsGrantsIdleOne(t *testing.T) {
	s := start(t, "scripted", Options{MaxProcesses: 1})
	old := post(t, s, "", initialize).session
	stream := listen(t, s, old)
	post(t, s, post(t, s, "", initialize).session, ask("x")).report(t)
	stream.text()
	if got := post(t, s, old, ask("x")); got.status != http.StatusNotFound || s.running() != 1 {
		t.Errorf("the old session got %d, and %d processes run", got.status, s.running())
	}
}

func TestASessionWhoseClientHasGoneGivesWayFirst(t *testing.T) {
	s := start(t, "scripted", Options{MaxProcesses: 4})
	connected := post(t, s, "", initialize).session
	listen(t, s, connected)
	for range 3 {
		post(t, s, "", initialize)
	}
	post(t, s, connected, ask("x")).report(t)
}
