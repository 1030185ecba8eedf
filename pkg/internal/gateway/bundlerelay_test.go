package gateway

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

func last(all []received) received { return append([]received{{}}, all...)[len(all)] }

func TestOnlyTheNameOfACallChanges(t *testing.T) {
	t.Parallel()
	m := newTeam(t, lambda, "a", "b")
	const body = `{ "jsonrpc":"2.0", "id":1.0, "method":"tools/call", "params":{"arguments":{"name":"a_x","uri":"mcp+a+x:y","n":1e2},"uri":"mcp+a+x:y", "name" : "NAME",
		"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}`
	named := func(name string) string { return strings.Replace(body, "NAME", name, 1) }
	for _, tt := range [][3]string{{"team", "a_b_run", "b_run"}, {"team/a", "b_run", "b_run"}, {"team", "a_größe", "größe"}} {
		m.at(tt[0], named(tt[1]), "Mcp-Name: "+mcp.HeaderValue(tt[1]), "Mcp-Param-N: 100", "Mcp-Protocol-Version: 2026-07-28").has(t, "ran on a")
		got := last(m.servers["a"].received(""))
		if got.body != named(tt[2]) || got.header.Get("Mcp-Name") != mcp.HeaderValue(tt[2]) || got.header.Get("Mcp-Param-N") != "100" {
			t.Errorf("%v: the server got %v", tt, got)
		}
	}
	// Headers are checked against the request as it came.
	m.send(named("a_run"), "Mcp-Name: run").expect(t, want{status: http.StatusBadRequest, says: "Header mismatch", record: "deny refused (malformed)"})
	if got := m.servers["b"].received(""); len(got) != 0 {
		t.Errorf("the other server got %v", got)
	}
}

func TestURIsCarryTheirAliasBothWays(t *testing.T) {
	t.Parallel()
	m := newTeam(t, lambda, "a", "b")
	a := m.servers["a"]
	m.push("", allowAll+`,"resources":{"deny":["file:///secret"]},"prompts":{"deny":["a_bad"]}`)
	a.on("tools/call", giving(`{"content":[{"type":"resource_link","uri":"mcp+b+file:///x","URI":"b"},{"type":"resource","resource":{"uri":"file:///y"}},{"type":"text","text":"file:///z"}]}`))
	m.send(toolCall("a_run", `{}`)).has(t, `"uri":"mcp+a+mcp+b+file:///x","URI":"mcp+a+b"`, `"uri":"mcp+a+file:///y"`, `"text":"file:///z"`)
	m.at("team/a", toolCall("run", `{}`)).lacks(t, "mcp+a")

	a.on("tools/call", giving(`{"content":[`+strings.Repeat(`{"uri":""},`, 100_000)+`{}]}`))
	m.send(toolCall("a_run", `{}`)).has(t, "too many links", "The tool may have run")

	a.on("resources/read", giving(`{"contents":[{"uri":"file:///y","text":"why"}]}`))
	read := m.send(rpc("resources/read", `{"uri":"mcp+a+file:///y"}`))
	if read.has(t, `"uri":"mcp+a+file:///y"`); read.record.Tool != "file:///y" {
		t.Errorf("the record is %+v", read.record)
	}
	for sent, own := range map[string]string{
		rpc("resources/unsubscribe", `{"uri":"mcp+a+x:y"}`):                                    `{"uri":"x:y"}`,
		rpc("completion/complete", `{"ref":{"type":"ref/resource","uri":"mcp+a+x:{y}"}}`):      `"uri":"x:{y}"`,
		rpc("completion/complete", `{"ref":{"type":"ref/prompt","name":"a_good","uri":null}}`): `"name":"good"`,
		rpc("prompts/get", `{"name":"a_good"}`):                                                `"name":"good"`,
	} {
		if m.send(sent); !strings.Contains(last(a.received("")).body, own) {
			t.Errorf("for %s the server got %v", sent, last(a.received("")))
		}
	}
	m.send(rpc("resources/read", `{"uri":"mcp+a+file:///secret"}`)).has(t, `The resource \"mcp+a+file:///secret\" is not allowed`)
	m.at("team/b", rpc("resources/read", `{"uri":"file:///secret"}`)).has(t, `The resource \"file:///secret\" is not allowed`)
	m.at("team/a", rpc("prompts/get", `{"name":"bad"}`)).has(t, `The prompt \"bad\" is not allowed`)
}

// quoted returns the string that follows a key in what the agent got, with its quotes.
func (got result) quoted(t *testing.T, key string) string {
	t.Helper()
	match := regexp.MustCompile(`"` + key + `":("(?:[^"\\]|\\.)*")`).FindStringSubmatch(got.Body.String())
	if match == nil {
		t.Fatalf("no %s in %s", key, got.Body)
	}
	return match[1]
}

func TestAnAnswerReachesOnlyTheServerThatAsked(t *testing.T) {
	t.Parallel()
	m := newTeam(t, lambda, "a", "b")
	a, b, session := m.servers["a"], m.servers["b"], m.shake()
	a.on("tools/call", giving(`{}`, `{"jsonrpc":"2.0","id":"b:7","method":"sampling/createMessage","params":{"includeContext":"thisServer","_meta":{"progressToken":3}}}`,
		`{"jsonrpc":"2.0","id":9,"method":"tasks/list"}`))
	asked := m.send(toolCall("a_run", `{}`), session)
	asked.has(t, `"includeContext":"none"`)
	asked.lacks(t, "tasks/list")
	id := asked.quoted(t, "id")
	answer := func(id string) {
		m.send(`{"jsonrpc":"2.0","id":`+id+`,"result":{"secret":1}}`, session).expect(t, want{status: http.StatusAccepted})
	}
	for _, id := range []string{id, `"b:7"`, `7`, strings.Replace(id, `"a:`, `"b:`, 1), strings.Replace(id, `\"b:7\"`, `1,\"x\":2`, 1)} {
		answer(id)
	}
	m.send(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":`+asked.quoted(t, "progressToken")+`}}`, session)
	if got := last(a.received("notifications/progress")).body; !strings.Contains(got, `"progressToken":3}`) {
		t.Errorf("the server got the progress %q", got)
	}
	// A later session of the same server may use the id again.
	a.restart()
	m.send(rpc("tools/list", `{}`), session)
	answer(id)
	got := a.received("response")
	if len(got) != 2 || !strings.Contains(got[0].body, `"id":9,"error"`) || got[1].body != `{"jsonrpc":"2.0","id":"b:7","result":{"secret":1}}` || len(b.received("response")) > 0 {
		t.Errorf("the answers are %v and %v", got, b.received("response"))
	}
}

func TestAServerReportsOnlyItsOwnProgress(t *testing.T) {
	t.Parallel()
	m := newTeam(t, serve, "a", "b")
	session := m.shake()
	progress := func(token string) string {
		return `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":` + token + `}}`
	}
	call := func(tool, token string) result {
		return m.send(rpc("tools/call", `{"name":"`+tool+`","_meta":{"progressToken":`+token+`}}`), session)
	}
	call("b_run", `"of b"`)
	call("a_run", `"earlier"`)
	m.servers["a"].on("tools/call", giving(`{}`, progress(`"of b"`), progress(`"earlier"`), progress(`"\u0061"`), progress(`5`), logged("said")))
	got := call("a_run", `"a"`)
	got.has(t, progress(`"earlier"`), progress(`"\u0061"`), "said")
	got.lacks(t, "of b", progress(`5`))
}

func TestATasksIDLeadsOnlyItsGrantToItsServer(t *testing.T) {
	t.Parallel()
	m := newTeam(t, lambda, "a", "b")
	a := m.servers["a"]
	status := func(id string) string {
		return `{"jsonrpc":"2.0","method":"notifications/tasks/status","params":{"taskId":"` + id + `"}}`
	}
	a.on("tools/call", giving(`{"task":{"taskId":"task-1"}}`))
	a.on("tasks/result", giving(`{"content":[{"uri":"x:y"}],"_meta":{"io.modelcontextprotocol/related-task":{"taskId":"task-1"}}}`, status("task-1"), status("task-2")))
	id := m.send(rpc("tools/call", `{"name":"a_run","task":{}}`)).quoted(t, "taskId")
	m.Gateway = New(m.Deployment) // Any instance routes it.
	got := m.send(rpc("tasks/result", `{"taskId":`+id+`}`), "Mcp-Name: "+strings.Trim(id, `"`))
	if got.lacks(t, "task-1", "task-2"); strings.Count(got.Body.String(), id) != 2 || last(a.received("")).header.Get("Mcp-Name") != "task-1" {
		t.Errorf("the agent got %s, and the server %v", got.Body, last(a.received("")))
	}
	got.has(t, "mcp+a+x:y")
	refused := func(id string) {
		m.send(rpc("tasks/get", `{"taskId":`+id+`}`)).has(t, "no resource or task of this key's")
	}
	for _, forged := range []string{`"task-1"`, `"a:task-1"`, `"a::task-1"`, strings.Replace(id, `"a:`, `"b:`, 1)} {
		refused(forged)
	}
	_, m.key = m.grantOf(m.bundle.ID, "")
	refused(id)
	if n := len(a.received("tasks/get")) + len(m.servers["b"].received("")); n != 0 {
		t.Errorf("%d requests arrived", n)
	}
	m.send(rpc("tasks/list", `{}`)).has(t, "-32601")
}

func TestAServerGetsOnlyItsOwnCredentialAndSession(t *testing.T) {
	t.Parallel()
	m := newTeam(t, lambda, "a", "b")
	hello := m.send(rpc("initialize", `{"protocolVersion":"2025-11-25","capabilities":{"tasks":{"list":{}},"extensions":{"io.modelcontextprotocol/ui":{},"kept":{}}}}`))
	session := "Mcp-Session-Id: " + hello.Header().Get(mcp.HeaderSession)
	m.servers["a"].on("tools/call", giving(`{"content":[{"text":"`+credential+`a"}]}`))
	m.send(toolCall("a_run", `{}`), session).lacks(t, credential)
	m.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"r1","reason":"private"}}`, session).expect(t, want{status: http.StatusAccepted})
	m.send(rpc("logging/setLevel", `{"level":"error"}`), session).has(t, `"result":{}`)
	m.send("", session).expect(t, want{status: http.StatusNoContent})
	m.send(rpc("ping", `{}`), session).expect(t, want{status: http.StatusNotFound})
	for alias, s := range m.servers {
		var methods []string
		for i, r := range s.received("") {
			methods = append(methods, r.method)
			own := r.header.Get("Authorization") == "Bearer "+credential+alias && (i == 0 || strings.HasPrefix(r.header.Get(mcp.HeaderSession), alias+"-session"))
			if !own || strings.Contains(r.body, "private") || strings.Contains(r.body, "tasks") || strings.Contains(r.body, "/ui") {
				t.Errorf("%s got %v", alias, r)
			}
		}
		want := "initialize notifications/initialized tools/call notifications/cancelled logging/setLevel DELETE"
		if alias == "b" {
			want = strings.Replace(want, "tools/call ", "", 1)
		}
		if got := strings.Join(methods, " "); got != want || !strings.Contains(s.received("initialize")[0].body, "kept") {
			t.Errorf("%s got %s", alias, got)
		}
	}
}

func TestASessionIsItsGrantsAndEndsAfterAnIdleDay(t *testing.T) {
	t.Parallel()
	m := newTeam(t, lambda, "a")
	session, own, ping := m.shake(), m.key, rpc("ping", `{}`)
	lost := want{status: http.StatusNotFound, says: "-31005"}
	m.send(ping, session+"x").expect(t, lost)
	m.at("team/a", ping, session).expect(t, lost)
	_, m.key = m.grantOf(m.bundle.ID, "")
	m.send(ping, session).expect(t, lost)
	m.send("", session).expect(t, lost)
	m.key = own
	for range 3 {
		m.advance(24 * time.Hour)
		m.send(ping, session).expect(t, want{says: `"result"`})
	}
	m.advance(25 * time.Hour)
	m.send(ping, session).expect(t, lost)
}

func TestAServerThatLostItsSessionIsOpenedAgain(t *testing.T) {
	for name, can := range map[string]deployment.Capabilities{"serve": serve, "lambda": lambda} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newTeam(t, can, "a", "b")
			a, session, run := m.servers["a"], m.shake(), toolCall("a_run", `{}`)
			m.send(rpc("logging/setLevel", `{"level":"error"}`), session)
			expect := func(says string, calls, handshakes int) {
				t.Helper()
				got := m.send(run, session)
				if got.has(t, says); got.Code != http.StatusOK || len(a.received("tools/call")) != calls || len(a.received("initialize")) != handshakes {
					t.Errorf("HTTP %d after %v", got.Code, a.received(""))
				}
			}
			a.restart()
			expect("had lost its session", 1, 2) // The call is not sent again.
			m.Gateway = New(m.Deployment)
			t.Cleanup(m.Close)
			expect("ran on a", 2, 2)

			// After a failure or a long pause, the server is asked before the call.
			a.on("*", failing(http.StatusBadGateway, 1))
			expect("failed with HTTP 502", 3, 2)
			a.on("*", nil)
			a.restart()
			expect("ran on a", 4, 3)
			a.restart()
			m.advance(trustTime + 1)
			expect("ran on a", 5, 4)

			// An HTTP error of one server's must not end the session, whatever it means.
			a.on("tools/call", failing(http.StatusBadRequest, -32000))
			expect(`"id":1`, 6, 4)
			if levels, others := len(a.received("logging/setLevel")), len(m.servers["b"].received("initialize")); levels != 4 || others != 1 {
				t.Errorf("the level was set %d times, and the other server shook hands %d times", levels, others)
			}
		})
	}
}

func TestAfterARestartOfServeASessionIsCheckedBeforeACall(t *testing.T) {
	t.Parallel()
	m := newTeam(t, serve, "a")
	session := m.shake()
	m.servers["a"].restart()
	m.advance(time.Second)
	m.Started = m.Now()
	m.send(toolCall("a_run", `{}`), session).has(t, "ran on a")
}

func TestNoSessionGoesToAServersNewURL(t *testing.T) {
	t.Parallel()
	m := newTeam(t, lambda, "a")
	session := m.shake()
	m.advance(time.Second)
	m.change(m.servers["a"].stored, func(s *account.Server) { s.URLChanged = m.Now() })
	for range 2 {
		m.send(toolCall("a_run", `{}`), session).has(t, "ran on a")
	}
	if got := m.servers["a"].received("initialize"); len(got) != 2 {
		t.Errorf("the handshakes are %v", got)
	}
}
