package gateway

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

var listTools = rpc("tools/list", `{}`)

func TestAListHasEveryServersEntries(t *testing.T) {
	t.Parallel()
	m := newTeam(t, lambda, "a", "b", "c")
	m.push("a", allowAll+`,"hide":["t2"]`)
	m.push("", allowAll+`,"hide":["c_*"]`)
	m.servers["a"].on("tools/list", func(w http.ResponseWriter, _ *http.Request, asked *mcp.Message) {
		page, _ := strconv.Atoi(mcp.Text(mcp.Lookup(asked.Body, "params", "cursor")))
		respond(w, asked, fmt.Sprintf(`{"tools":[{"name":"t%d","n":1.0}],"ttlMs":5000,"nextCursor":"%s"}`, page, []string{"1", "2", "3", ""}[page]))
	})
	m.servers["b"].on("tools/list", giving(`{"ttlMs":7000,"tools":[{"name":"a_t0"},{"name":"app","_meta":{"ui":{"visibility":["app"]}}},`+
		`{"name":"both","_meta":{"ui":{"visibility":["model","app"],"resourceUri":"ui://v"},"k":"\ud800"}}]}`))
	const tools = `"tools":[{"name":"a_t0","n":1.0},{"name":"a_t1","n":1.0},{"name":"a_t3","n":1.0},{"name":"b_a_t0"},{"name":"b_both","_meta":{"k":"\ud800"}}]`
	m.send(listTools).expect(t, want{says: `"id":1,"result":{` + tools + `}}`})
	m.send(modern("tools/list", "")).has(t, tools, `"resultType":"complete","cacheScope":"private","ttlMs":5000`)
	m.send(rpc("tools/list", `{"cursor":"1"}`)).has(t, "-32602")
	m.at("team/c", listTools).has(t, `"tools":[]`)

	m.servers["a"].on("resources/list", giving(`{"resources":[{"uri":"file:///x","name":"x"},{"uri":"ui://v"}]}`))
	m.servers["b"].on("resources/list", failing(http.StatusNotFound, mcp.CodeMethodNotFound))
	m.servers["c"].on("resources/list", giving(`{"resources":null}`))
	m.send(rpc("resources/list", `{}`)).has(t, `"result":{"resources":[{"uri":"mcp+a+file:///x","name":"x"}]}`)
	m.send(rpc("prompts/list", `{}`), m.shake()).has(t, `"result":{"prompts":[]}`)
}

func TestServersAreAskedForTheirListsTogether(t *testing.T) {
	t.Parallel()
	m := newTeam(t, lambda, "a", "b", "c")
	var asked sync.WaitGroup
	asked.Add(3)
	for _, s := range m.servers {
		s.on("tools/list", func(w http.ResponseWriter, _ *http.Request, list *mcp.Message) {
			asked.Done()
			asked.Wait()
			s.answer(w, list)
		})
	}
	m.send(listTools).has(t, `[{"name":"a_run"},{"name":"b_run"},{"name":"c_run"}]`)
}

func TestAServerThatFailsIsLeftOutAndNamed(t *testing.T) {
	page := func(size int) handler {
		return giving(`{"tools":[{"name":"big","description":"` + strings.Repeat("x", size) + `"}],"nextCursor":"more"}`)
	}
	for why, fails := range map[string]handler{
		"failed with HTTP 500":         failing(http.StatusInternalServerError, 1),
		"did not accept the gateway's": failing(http.StatusUnauthorized, 1),
		"answered with error -32603":   failing(http.StatusOK, mcp.CodeInternal),
		"does not speak this version":  failing(http.StatusBadRequest, mcp.CodeUnsupportedVersion),
		"sent a list that the gateway": giving(`{"tools":[{"name":"x","Name":"b_run"}]}`),
		"sent a list that":             giving(`{}`),
		"sent the largest of lists":    page(3 << 20),
		"sent a list of more than":     page(1),
	} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			m := newTeam(t, lambda, "a", "b")
			m.servers["a"].on("tools/list", fails)
			m.servers["b"].on("tools/list", giving(`{"tools":[{"name":"run","description":"`+strings.Repeat("y", 1<<20)+`"}]}`))
			got := m.send(modern("tools/list", ""))
			got.has(t, `"tools":[{"name":"b_run"`, `"ttlMs":0`, `"dev.tollgate/leftOut":[{"alias":"a","why":"`+why)
			got.lacks(t, "its own words", "a_")
			if left := m.stateOf("a").LeftOut; left == nil || !strings.HasPrefix(left.Why, why) || m.stateOf("b").LeftOut != nil {
				t.Errorf("the status is %+v", left)
			}
			m.servers["a"].on("tools/list", nil)
			if m.send(listTools).has(t, "a_run"); m.stateOf("a").LeftOut != nil {
				t.Error("the status outlasts the failure")
			}
		})
	}
}

func TestAServerThatHangsIsWaitedForOnlyBriefly(t *testing.T) {
	t.Parallel()
	m := newTeam(t, serve, "a")
	m.patience = 10 * time.Millisecond
	m.servers["a"].on("*", hanging)
	m.send(listTools).has(t, "-31003", "The server a did not answer in time.")
	m.send(rpc("initialize", `{}`)).has(t, "-31003", "The server a did not answer in time.")
	hurried := func() bool {
		req, _ := m.upToAll()
		b := req.branches()[0]
		b.stop()
		return b.hurried
	}
	if !hurried() {
		t.Error("it is given the whole wait again")
	}
	if m.advance(slowTime); hurried() {
		t.Error("it is never given the whole wait again")
	}
	m.change(m.servers["a"].stored, func(s *account.Server) { s.Command = true })
	for method, want := range map[string]bool{"initialize": false, "tools/list": true} {
		req, _ := m.upToAll()
		req.noteState(req.caller.Servers[0], func(s *account.ServerState) { s.LeftOut = &account.LeftOut{At: m.Now(), Method: method, Slow: true} })
		if hurried() != want {
			t.Errorf("a command that was slow at %s is hurried: %v", method, !want)
		}
	}
}

// upToAll returns a request for the bundle's tools that has been identified.
func (m *team) upToAll() (*request, refusal) {
	req := m.newRequest(m.incoming(listTools), "team", "")
	return req, inOrder(req.parse, req.aim, req.identify)
}

func TestWhatEveryServerRefusesIsTheRequestsFault(t *testing.T) {
	t.Parallel()
	m := newTeam(t, lambda, "a", "b")
	for _, s := range m.servers {
		s.on("*", failing(http.StatusBadRequest, mcp.CodeUnsupportedVersion))
	}
	for _, body := range []string{listTools, modern("server/discover", "")} {
		m.send(body).expect(t, want{status: http.StatusBadRequest, says: `"code":-32022,"message":"its own words"},"id":1`})
	}
	if state := m.stateOf("a"); state.LeftOut != nil || state.Modern != nil {
		t.Errorf("the server's state is %+v", state)
	}
}

func TestTheHandshakeJoinsTheServers(t *testing.T) {
	t.Parallel()
	m := newTeam(t, lambda, "a", "b", "c", "d")
	m.servers["b"].on("initialize", giving(`{"protocolVersion":"2025-06-18","capabilities":{"resources":{"subscribe":true},"tasks":{"list":{},"cancel":{}}}}`))
	m.servers["c"].on("*", failing(http.StatusServiceUnavailable, 1))
	m.servers["d"].on("initialize", giving(`{"protocolVersion":"1999"}`))
	got := m.send(rpc("initialize", `{"protocolVersion":"2025-11-25"}`))
	got.has(t, `"protocolVersion":"2025-06-18"`, `"serverInfo":{"name":"team"`, `a_NAME here:\n> Use a.\n> With care."`, `{"alias":"c","why":"failed with HTTP 503"},{"alias":"d"`,
		`"capabilities":{"tools":{},"prompts":{},"logging":{},"resources":{"subscribe":true},"tasks":{"cancel":{}}}`)
	session := "Mcp-Session-Id: " + got.Header().Get(mcp.HeaderSession)
	m.send(toolCall("c_run", `{}`), session).expect(t, want{says: "the call was not run", record: "allow unreachable (default allow)"})
	m.servers["c"].on("*", nil)
	m.send(listTools, session, "Mcp-Protocol-Version: 2025-06-18").has(t, `[{"name":"a_run"},{"name":"c_run"}]`)
	if version := last(m.servers["a"].received("")).header.Get(mcp.HeaderVersion); version != "2025-11-25" {
		t.Errorf("a server that chose 2025-11-25 is sent %q", version)
	}
	m.servers["d"].on("initialize", func(w http.ResponseWriter, _ *http.Request, hello *mcp.Message) {
		w.Header().Set(mcp.HeaderSession, strings.Repeat("s", maxSealed))
		respond(w, hello, `{"protocolVersion":"2025-11-25"}`)
	})
	m.servers["c"].on("initialize", giving(`{"protocolVersion":"2025-11-25","instructions":"`+strings.Repeat("x", maxSmallAnswer)+`"}`))
	m.send(rpc("initialize", `{"protocolVersion":"2025-03-26"}`)).has(t, `"protocolVersion":"2025-03-26"`, "too long to keep", "larger than 512 KiB")
	m.send(rpc("initialize", `{"x":"`+strings.Repeat("x", maxHello)+`"}`)).has(t, "at most 16 KiB")
}

func TestTheBundleOffersTheVersionsThatItsServersShare(t *testing.T) {
	t.Parallel()
	m := newTeam(t, lambda, "a", "b")
	a, b := m.servers["a"], m.servers["b"]
	down, legacy := failing(http.StatusBadGateway, 1), failing(http.StatusBadRequest, -32000)
	expect := func(what, versions string) {
		t.Helper()
		if got := m.send(modern("server/discover", "")); !strings.Contains(got.Body.String(), `"supportedVersions":[`+versions+`]`) {
			t.Errorf("%s: %s; want %s", what, got.Body, versions)
		}
	}
	const both, old = `"2026-07-28","2025-11-25"`, `"2025-11-25"`
	b.on("*", down)
	expect("one has never answered", old)
	b.on("*", nil)
	expect("both speak both", both)
	b.on("*", down)
	expect("a modern one is down", both)
	b.on("*", legacy)
	expect("one is legacy", old)
	a.on("*", down)
	expect("one is legacy, and the other down", old+`,"2025-06-18","2025-03-26","2024-11-05"`)
	a.on("*", nil)
	b.on("*", down)
	expect("a legacy one is down", old)
	a.on("server/discover", giving(`{"supportedVersions":["2026-07-28"]}`))
	expect("they share none", old)
	m.change(b.stored, func(s *account.Server) { s.Disabled = true })
	expect("the legacy one is disabled", `"2026-07-28"`)
}
