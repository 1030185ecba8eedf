package stdio

import (
	"net/http"
	"slices"
	"strings"
	"testing"
)

func TestMessageIsOneLineWithItsValuesKept(t *testing.T) {
	s := start(t, "scripted", Options{})
	const nested = `{"id":2,"method":"crash"}`
	body := "{\"id\" : \"a\",\r\n\"method\":\"x\",\"params\":{\"a\":\n" + nested + "\n,\"n\":1.50e0,\"s\":\"a b\\u0041\u2028\"," + modernMeta + "}}"
	want := `{"id":1,"method":"x","params":{"a":` + nested + `,"n":1.50e0,"s":"a b\u0041\u2028",` + strings.Replace(modernMeta, `"p"`, "1", 1) + `}}`
	if seen := post(t, s, "", body).report(t).Seen; !slices.Equal(seen, []string{want}) {
		t.Errorf("the process read %q, want %q", seen, want)
	}
	for _, bad := range []string{ask("x") + "\n" + nested, `[` + nested + `]`, `{"id":1,"id":2,"method":"x"}`, `{}`, ``} {
		if got := post(t, s, "", bad).status; got != http.StatusBadRequest {
			t.Errorf("%s got %d", bad, got)
		}
	}
}

func TestIDsComeBackAsTheSameToken(t *testing.T) {
	s := start(t, "scripted", Options{})
	for _, id := range []string{`"1"`, `0`, `""`, `9007199254740993`, `2.0`} {
		if got := post(t, s, "", `{"method":"x","id":`+id+`}`).text(); !strings.HasSuffix(got, `,"id":`+id+`}`) {
			t.Errorf("id %s was answered with %s", id, got)
		}
	}
}

func TestRequestWithoutHandshakeGetsOne(t *testing.T) {
	got := post(t, start(t, "scripted", Options{}), "", `{"id":1,"method":"tools/list"}`).report(t)
	if len(got.Seen) < 3 || !strings.Contains(got.Seen[0], `"initialize"`) || !strings.Contains(got.Seen[1], "initialized") {
		t.Errorf("the process read %q", got.Seen)
	}
}

func TestCallersShareNothing(t *testing.T) {
	s := start(t, "scripted", Options{})
	a, b := s.For("a"), s.For("b")
	first, second := post(t, a, "", initialize), post(t, a, "", initialize)
	pids := []int{first.report(t).PID, second.report(t).PID, post(t, a, "", ask("x")).report(t).PID, post(t, b, "", ask("x")).report(t).PID}
	if again := post(t, a, first.session, ask("x")).report(t).PID; again != pids[0] {
		t.Error("a session changed its process")
	}
	slices.Sort(pids)
	if len(slices.Compact(pids)) != 4 {
		t.Errorf("processes were shared: %v", pids)
	}
	if got := post(t, b, first.session, ask("x")).status; got != http.StatusNotFound {
		t.Errorf("another caller's session gave %d", got)
	}
}

func TestRequestsWithOneIDStayApart(t *testing.T) {
	s := start(t, "scripted", Options{})
	if alone := post(t, s, "", ask("log")).text(); !strings.Contains(alone, "private") {
		t.Errorf("a lone request missed its log: %s", alone)
	}
	hung := post(t, s, "", ask("hang"))
	post(t, s, "", `{"method":"notifications/cancelled","params":{"requestId":1,`+modernMeta+`}}`)
	if other := post(t, s, "", ask("log")).text(); strings.Contains(other, "private") || strings.Contains(other, "cancelled") {
		t.Errorf("a message that names no request crossed over: %s", other)
	}
	s.Close()
	if got, want := hung.text(), `data: {"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":"p"}}`+"\n\n"; got != want {
		t.Errorf("the open request got %q", got)
	}
}

func TestCancellationReachesTheProcess(t *testing.T) {
	s := start(t, "scripted", Options{})
	session := post(t, s, "", initialize).session
	hung := post(t, s, session, ask("hang"))
	post(t, s, session, `{"method":"notifications/cancelled","params":{"requestId":1,"reason":"mine"}}`)
	if got := hung.text(); !strings.Contains(got, `"id":1,"error":{"code":-32800`) {
		t.Errorf("the cancelled stream ended with %s", got)
	}
	_ = post(t, s, session, ask("hang")).body.Close()
	eventually(t, "both cancellations", func() bool {
		got := post(t, s, session, ask("x")).report(t)
		return got.saw(`"requestId":2,"reason":"mine"`) && got.saw(`"requestId":3,`)
	})
}

func TestRequestBetweenCallsRidesOnTheNext(t *testing.T) {
	s := start(t, "scripted", Options{})
	session := post(t, s, "", initialize).session
	post(t, s, session, `{"method":"notifications/initialized"}`)
	if got := post(t, s, session, ask("x")).text(); !strings.HasPrefix(got, `data: {"jsonrpc":"2.0","id":"r","method":"roots/list"}`) {
		t.Errorf("got %s", got)
	}
	const answer = `{"id":"r","result":{"roots":[]}}`
	if post(t, s, session, answer).status != http.StatusAccepted || !post(t, s, session, ask("x")).report(t).saw(answer) {
		t.Error("the client's answer was lost")
	}
}

func TestSlowReaderLosesProgressOnly(t *testing.T) {
	s := start(t, "scripted", Options{})
	unread := post(t, s, "", ask("flood"))
	post(t, s, "", ask("x")).report(t)
	if got := unread.text(); len(got) > 2*queueBytes || !strings.HasSuffix(got, "\"id\":1}\n\n") {
		t.Errorf("%d bytes were kept, ending in %q", len(got), got[len(got)-20:])
	}
}

func TestLogLinesInJSONAreNoMessages(t *testing.T) {
	s := start(t, "scripted", Options{})
	got := post(t, s, post(t, s, "", initialize).session, ask("chatter")).text()
	if strings.Contains(got, "level") || !strings.HasPrefix(got, `{"jsonrpc":"2.0","result":`) {
		t.Errorf("got %s", got)
	}
}
