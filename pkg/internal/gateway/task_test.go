package gateway

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

const relatedToTask = `"_meta":{"io.modelcontextprotocol/related-task":{"taskId":"task-1"}}`

// tasker reaches a server that runs every tool as the task task-1, in one era and at one URL.
type tasker struct {
	*team
	server       *bundled
	path, prefix string
	modern       bool
}

// eachWay runs a test at all three URLs, and in both eras and on both backends.
func eachWay(t *testing.T, policy string, test func(t *testing.T, k tasker)) {
	t.Helper()
	for name, k := range map[string]tasker{
		"direct legacy": {path: "a_server"},
		"direct modern": {path: "a_server", modern: true},
		"alias legacy":  {path: "team/a"},
		"merged modern": {path: "team", prefix: "a_", modern: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k.team = teamOf(t, newRigOn(t, lambda, "", name == "direct modern"), "a")
			k.server = k.servers["a"]
			k.push("a", policy)
			k.change(k.server.stored, func(s *account.Server) { s.Subscriptions = true })
			k.newKey()
			test(t, k)
		})
	}
}

func (k tasker) newKey() {
	if k.path == "a_server" {
		k.grant, k.key = k.grantOf(k.server.stored.ID, "of a")
	} else {
		k.grant, k.key = k.grantOf(k.bundle.ID, "")
	}
}

func (k tasker) ask(method, params string, headers ...string) result {
	if k.modern {
		return k.at(k.path, modern(method, params), headers...)
	}
	return k.at(k.path, rpc(method, "{"+params+"}"), headers...)
}

// use calls a tool that answers at once.
func (k tasker) use(tool string, arguments ...string) result {
	k.server.on(mcp.MethodCallTool, nil)
	return k.ask(mcp.MethodCallTool, `"name":"`+k.prefix+tool+`","arguments":{`+strings.Join(arguments, ",")+`}`)
}

// begin returns the agent's id of a new task, in JSON.
func (k tasker) begin(tool string) string {
	k.t.Helper()
	created := `{` + relatedToTask + `,"task":{"taskId":"task-1","status":"working"}}`
	if k.modern {
		created = `{"resultType":"task","taskId":"task-1","status":"working"}`
	}
	k.server.on(mcp.MethodCallTool, giving(created))
	return k.ask(mcp.MethodCallTool, `"name":"`+k.prefix+tool+`","task":{}`).quoted(k.t, "taskId")
}

// poll has the server say that the task has a status, and no result.
func (k tasker) poll(id, status string) result {
	k.server.on("tasks/get", giving(`{"taskId":"task-1","status":"`+status+`"}`))
	return k.ask("tasks/get", `"taskId":`+id)
}

// fetch asks another instance for the task's result.
func (k tasker) fetch(id, outcome string) result {
	k.anotherInstance()
	method := mcp.MethodTaskResult
	if outcome = `{` + relatedToTask + `,` + outcome[1:]; k.modern {
		method, outcome = "tasks/get", `{"resultType":"complete","taskId":"task-1","status":"completed","result":`+outcome+`}`
	}
	k.server.on(method, giving(outcome))
	return k.ask(method, `"taskId":`+id, "Mcp-Name: "+strings.Trim(id, `"`))
}

func TestUnderMarksATaskIsReachedOnlyByItsSeal(t *testing.T) {
	t.Parallel()
	eachWay(t, withTools(readsPrivate, sendsMail), func(t *testing.T, k tasker) {
		for _, tool := range []string{"other", "read_private"} {
			id := k.begin(tool)
			k.fetch(id, succeeds).has(t, id, `"ran"`)
			if sent := last(k.server.received("")); id == `"task-1"` || !strings.Contains(sent.body, `"taskId":"task-1"`) || sent.header.Get("Mcp-Name") != "task-1" {
				t.Errorf("for %s the server got %+v", id, sent)
			}
		}
		id, reached := k.begin("read_private"), len(k.server.received(""))
		for _, forged := range []string{`"task-1"`, `"tollgate::task-1"`, strings.Replace(id, ":m.", ":", 1), `["task-1"]`, `""`} {
			k.ask("tasks/get", `"taskId":`+forged).has(t, `"error"`)
		}
		k.ask("Tasks/get", `"taskId":"task-1"`).has(t, `"error"`)
		key := k.key
		k.newKey()
		k.fetch(id, succeeds).has(t, "task of this key's")
		k.key = key
		k.advance(account.TaskTime)
		k.fetch(id, succeeds).has(t, "too old")
		if more := k.server.received("")[reached:]; len(more) > 0 {
			t.Errorf("the server got %+v", more)
		}
	})
}

func TestATasksSuccessTakesEffectOnce(t *testing.T) {
	t.Parallel()
	eachWay(t, withTools(testsFirst, refundsFound), func(t *testing.T, k tasker) {
		id := k.begin("run_tests")
		k.poll(id, "working").has(t, "working")
		k.poll(id, "completed")
		k.use("deploy").stoppedBy(t, "tested")
		k.fetch(id, succeeds).has(t, `"ran"`)
		k.advance(29 * time.Minute)
		k.fetch(id, succeeds).has(t, `"ran"`)
		k.use("deploy").ran(t)
		k.advance(time.Minute)
		k.use("deploy").stoppedBy(t, "tested")
		k.fetch(id, succeeds)
		k.use("deploy").stoppedBy(t, "tested")

		id = k.begin("find")
		k.fetch(id, orders(101)).has(t, "withheld", "more than 100 values")
		k.fetch(id, orders(2)).has(t, "o1")
		k.use("refund", `"order":"o1"`).ran(t)
	})
}

func TestAMarkThatPermitsRunsFromWhenItsTaskWasLastSeenRunning(t *testing.T) {
	t.Parallel()
	eachWay(t, withTools(testsFirst), func(t *testing.T, k tasker) {
		id := k.begin("run_tests")
		k.advance(30 * time.Minute)
		k.poll(id, "completed")
		k.fetch(id, succeeds).has(t, `"ran"`)
		k.use("deploy").stoppedBy(t, "tested")

		id = k.begin("run_tests")
		k.advance(time.Hour)
		k.poll(id, "working")
		k.advance(10 * time.Minute)
		k.fetch(id, succeeds)
		k.advance(20*time.Minute - time.Second)
		k.use("deploy").ran(t)
		k.advance(time.Second)
		k.use("deploy").stoppedBy(t, "tested")
	})
}

func TestATaskIsWatchedWhileARequestWaitsForItsResult(t *testing.T) {
	t.Parallel()
	eachWay(t, withTools(testsFirst), func(t *testing.T, k tasker) {
		id := k.begin("run_tests")
		k.server.on("tasks/get", func(w http.ResponseWriter, _ *http.Request, m *mcp.Message) {
			k.advance(time.Hour)
			respond(w, m, `{"taskId":"task-1","status":"completed","result":`+succeeds+`}`)
		})
		k.ask("tasks/get", `"taskId":`+id).has(t, `"ran"`)
		k.use("deploy").ran(t)
	})
}

func TestATasksUnmarkCannotBeSavedUp(t *testing.T) {
	t.Parallel()
	const forget = `"forget":{"unmark":[{"name":"private","after":"success"},{"name":"tested","after":"success"}]}`
	eachWay(t, withTools(testsFirst, readsPrivate, sendsMail, forget), func(t *testing.T, k tasker) {
		id := k.begin("forget")
		k.advance(unwatchedTime + time.Second)
		k.use("read_private")
		k.use("run_tests")
		k.fetch(id, succeeds).has(t, `"ran"`)
		k.use("send_mail").stoppedBy(t, "private")
		k.use("deploy").stoppedBy(t, "tested")

		id = k.begin("forget")
		k.advance(10 * time.Minute)
		k.poll(id, "working")
		k.advance(unwatchedTime)
		k.fetch(id, succeeds)
		k.use("send_mail").ran(t)
	})
}

func TestTasksThatEarnNoMark(t *testing.T) {
	t.Parallel()
	eachWay(t, withTools(testsFirst), func(t *testing.T, k tasker) {
		for _, spoil := range []func(id string){
			func(id string) { k.fetch(id, fails) },
			func(id string) { k.poll(id, "failed") },
			func(id string) { k.poll(id, "cancelled") },
			func(string) { k.use("edit") },
			func(string) { k.editGrant(func(g *account.Grant) { g.Reset++ }) },
		} {
			id := k.begin("run_tests")
			spoil(id)
			k.fetch(id, succeeds).has(t, `"ran"`)
			k.use("deploy").stoppedBy(t, "tested")
		}
	})
}

func TestATaskClearsItsMarksUntilItsResultAndNoLonger(t *testing.T) {
	t.Parallel()
	eachWay(t, withTools(testsFirst, readsPrivate, sendsMail, `"forget":{"unmark":[{"name":"private","after":"success"}]}`), func(t *testing.T, k tasker) {
		id := k.begin("edit")
		k.use("run_tests")
		k.trace.breaks("mark")
		k.fetch(id, succeeds).has(t, "withheld")
		k.trace.breaks()
		k.fetch(id, succeeds).has(t, `"ran"`)
		k.use("deploy").stoppedBy(t, "tested")
		k.use("run_tests")
		k.fetch(id, succeeds)
		k.use("deploy").ran(t)

		k.use("read_private")
		id = k.begin("forget")
		k.use("send_mail").stoppedBy(t, "private")
		k.fetch(id, succeeds)
		k.use("send_mail").ran(t)
		k.use("read_private")
		k.fetch(id, succeeds)
		k.use("send_mail").stoppedBy(t, "private")
	})
}

func TestWhateverATaskHandsOverRenewsAMarkThatForbids(t *testing.T) {
	t.Parallel()
	eachWay(t, withTools(readsPrivate, sendsMail), func(t *testing.T, k tasker) {
		id := k.begin("read_private")
		for _, ask := range []func(id, outcome string) result{
			func(id, _ string) result { return k.poll(id, "ran") }, k.fetch, k.fetch,
		} {
			k.advance(time.Hour)
			k.use("send_mail").ran(t)
			k.trace.breaks("mark")
			ask(id, succeeds).lacks(t, `"ran"`)
			k.trace.breaks()
			ask(id, succeeds).has(t, `"ran"`)
			k.use("send_mail").stoppedBy(t, "private")
		}
		k.trace.breaks("put task/")
		k.server.on(mcp.MethodCallTool, giving(`{"task":{"taskId":"task-1"}}`))
		k.ask(mcp.MethodCallTool, `"name":"`+k.prefix+`read_private"`).has(t, "withheld")
	})
}

func TestATasksResultInASubscriptionIsMarkedFirst(t *testing.T) {
	t.Parallel()
	eachWay(t, withTools(testsFirst), func(t *testing.T, k tasker) {
		news := func(id string) string {
			return `{"jsonrpc":"2.0","method":"notifications/tasks","params":{"taskId":"` + id + `","status":"completed","result":` + succeeds + `}}`
		}
		id, messages := k.begin("run_tests"), subscribed(k.server)
		c := k.client()
		c.url = strings.Replace(c.url, "/team", "/"+k.path, 1)
		stream := c.post(modern(mcp.MethodListen, `"notifications":{"taskIds":[`+id+`]}`)).expect(id)
		defer stream.hangUp()
		messages <- news("task-2")
		messages <- news("task-1")
		stream.expect(id + `,"status":"completed"`)
		k.use("deploy").ran(t)
		if k.prefix == "" {
			k.at(k.path, modern(mcp.MethodListen, `"notifications":{"taskIds":["task-1"]}`)).has(t, "no task of this key's")
		}
	})
}

func TestAToolThatRepeatsATasksIDGetsItNoSeal(t *testing.T) {
	t.Parallel()
	eachWay(t, withTools(readsPrivate, sendsMail), func(t *testing.T, k tasker) {
		k.server.on(mcp.MethodCallTool, giving(`{`+relatedToTask+`,"content":[]}`))
		id := k.ask(mcp.MethodCallTool, `"name":"`+k.prefix+`other"`).quoted(t, "taskId")
		k.fetch(id, succeeds).has(t, "task of this key's")
	})
}

func TestOnlyARequestForATaskHearsOfIt(t *testing.T) {
	t.Parallel()
	const news = `{"jsonrpc":"2.0","method":"notifications/tasks/status","params":{"taskId":"task-1","statusMessage":"private code"}}`
	eachWay(t, withTools(readsPrivate, sendsMail), func(t *testing.T, k tasker) {
		id := k.begin("read_private")
		k.advance(time.Hour)
		k.server.on("*", giving(`{}`, news))
		related := strings.Replace(relatedToTask, `"task-1"`, id, 1)
		k.at(k.path, rpc(mcp.MethodCallTool, `{"name":"`+k.prefix+`other",`+related+`}`)).lacks(t, "private code")
		k.ask("tasks/get", `"taskId":`+id).has(t, "private code")
		k.use("send_mail").stoppedBy(t, "private")
	})
}

func TestATasksResultMarksTheSessionThatFetchesIt(t *testing.T) {
	t.Parallel()
	m := newTeam(t, lambda, "a")
	m.push("a", withTools(strings.Replace(readsPrivate, `"for"`, `"scope":"session","for"`, 1), strings.Replace(sendsMail, `"private"`, `"private","scope":"session"`, 1)))
	m.servers["a"].on(mcp.MethodCallTool, giving(`{"task":{"taskId":"task-1"}}`))
	id, another := m.send(toolCall("a_read_private", `{}`), m.shake()).quoted(t, "taskId"), m.shake()
	m.send(toolCall("a_send_mail", `{}`), another).ran(t)
	m.send(rpc(mcp.MethodTaskResult, `{"taskId":`+id+`}`), another).has(t, `"result"`)
	m.send(toolCall("a_send_mail", `{}`), another).stoppedBy(t, "private")
}

func TestTasksOutsideEnforcedMarks(t *testing.T) {
	t.Parallel()
	const created = `{"task":{"taskId":"task-1"}}`
	get := func(id string) string { return rpc(mcp.MethodTaskResult, `{"taskId":`+id+`}`) }
	r := newRig(t, lambda, allowAll)
	r.returns(created)
	begun := r.use("run_tests")
	if begun.has(t, created); !begun.record.Task {
		t.Errorf("the record is %+v", begun.record)
	}
	r.send(get(`"task-1"`)).expect(t, want{says: created, trace: "relay answer"})
	r.send(get(`"tollgate:of another gateway"`)).expect(t, want{trace: "relay answer"})

	r.setPolicy(`"mode":"shadow",` + withTools(testsFirst))
	id := r.use("run_tests").quoted(t, "taskId")
	r.returns(succeeds)
	r.send(get(`"task-1"`)).has(t, `"ran"`)
	r.send(get(id)).has(t, `"ran"`)
	r.use("deploy").ran(t)

	r.setPolicy(allowAll)
	r.answerWith(func(w http.ResponseWriter, in *http.Request) {
		body, _ := mcp.ReadBody(in)
		respond(w, &mcp.Message{ID: []byte("1")}, `{"askedFor":`+string(mcp.Lookup(body, "params", "taskId"))+`}`)
	})
	r.send(get(id)).has(t, `"askedFor":"task-1"`)
}

func TestAClientsOwnTasksPassAtAServersURL(t *testing.T) {
	t.Parallel()
	const asks = `{"jsonrpc":"2.0","id":"q","method":"tasks/result","params":{"taskId":"the client's"}}`
	const answers = `{"jsonrpc":"2.0","id":"q","result":{"text":"tollgate:","_meta":{"io.modelcontextprotocol/related-task":{"taskId":"the client's"}}}}`
	m := newTeam(t, lambda, "a")
	m.push("a", withTools(testsFirst))
	m.servers["a"].on(mcp.MethodCallTool, giving(succeeds, asks))
	m.at("team/a", toolCall("run_tests", `{}`)).has(t, asks)
	if m.at("team/a", answers); last(m.servers["a"].received("")).body != answers {
		t.Errorf("the server got %+v", last(m.servers["a"].received("")))
	}
}
