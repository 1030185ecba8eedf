package gateway

import (
	"net/http"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

func updated(uri string) string {
	return `{"jsonrpc":"2.0","method":"notifications/resources/updated","params":{"uri":"` + uri + `"}}`
}

func TestOneStandaloneStreamHasAllTheServers(t *testing.T) {
	t.Parallel()
	m := newTeam(t, serve, "a", "b")
	c := m.client().shake(`{}`)
	first := c.listen()
	for alias, s := range m.servers {
		s.say(updated("x:y"))
		first.expect("mcp+" + alias + "+x:y")
	}
	m.push("b", allowAll+`,"hide":["run"]`)
	first.expect(toolsChanged)
	m.push("", allowAll+`,"hide":["a_run"]`)
	first.expect(toolsChanged)

	// A server that lost its session is followed into its next.
	m.servers["a"].restart()
	c.post(listTools).expect(`"tools":[]`)
	m.servers["a"].say(updated("x:again"))
	first.skipTo("mcp+a+x:again")

	second := c.listen()
	first.skipTo("")
	added := m.add("c")
	second.expect(toolsChanged)
	eventually(t, "the new server's stream", func() bool { return len(added.received(http.MethodGet)) > 0 })
	added.say(updated("x:new"))
	second.skipTo("mcp+c+x:new")
	m.editGrant(func(g *account.Grant) { g.Disabled = true })
	second.skipTo("")
}

func TestTheAgentHearsOfAServerThatComesBack(t *testing.T) {
	t.Parallel()
	m := newTeam(t, serve, "a", "b")
	m.servers["b"].on("*", failing(http.StatusBadGateway, 1))
	c := m.client().shake(`{}`)
	stream := c.listen()
	eventually(t, "another try", func() bool { return len(m.servers["b"].received("initialize")) > 1 })
	m.servers["b"].on("*", nil)
	stream.expect(toolsChanged)
	c.post(listTools).expect(`[{"name":"a_run"},{"name":"b_run"}]`)
	c.send(http.MethodDelete, "").expectStatus(http.StatusNoContent)
	stream.skipTo("")
}

func TestTheFirstCallAfterARestartWorksIfTheServersStreamWasOpen(t *testing.T) {
	t.Parallel()
	m := newTeam(t, serve, "a")
	a, c := m.servers["a"], m.client().shake(`{}`)
	stream := c.listen()
	defer stream.hangUp()
	a.say(updated("x:y"))
	stream.expect("x:y")
	a.on(http.MethodGet, failing(http.StatusBadGateway, 1))
	a.say("")
	eventually(t, "another try of the stream", func() bool { return len(a.received(http.MethodGet)) > 1 })
	a.restart()
	c.post(toolCall("a_run", `{}`)).expect("ran on a")
}

// subscribed has a server acknowledge what it is asked, and then send what it is given.
func subscribed(s *bundled) chan<- string {
	messages := make(chan string)
	s.on(mcp.MethodListen, func(w http.ResponseWriter, r *http.Request, m *mcp.Message) {
		mcp.StartEvents(w)
		next := `{"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged","params":` + string(mcp.Lookup(m.Body, "params")) + `}`
		for next != "" && mcp.WriteEvent(w, []byte(next)) == nil && http.NewResponseController(w).Flush() == nil {
			select {
			case next = <-messages:
			case <-r.Context().Done():
				return
			}
		}
	})
	return messages
}

func TestOneSubscriptionHasAllTheServers(t *testing.T) {
	t.Parallel()
	m := newTeam(t, serve, "a", "b", "c")
	a, b := subscribed(m.servers["a"]), subscribed(m.servers["b"])
	m.servers["c"].on("*", failing(http.StatusBadGateway, 1))
	m.push("b", allowAll+`,"resources":{"deny":["x:secret"]}`)
	listen := func(uris string) string {
		return modern(mcp.MethodListen, `"notifications":{"toolsListChanged":true,"resourceSubscriptions":[`+uris+`]}`)
	}
	refused := m.send(listen(`"mcp+a+x:1","mcp+b+x:secret"`))
	if refused.has(t, "mcp+b+x:secret"); refused.record.Server != "b_server" || len(m.servers["a"].received("")) > 0 {
		t.Errorf("the record is %+v", refused.record)
	}

	stream := m.client().post(listen(`"mcp+a+x:1","mcp+c+x:2"`))
	stream.expect(`"params":{"_meta":{"io.modelcontextprotocol/subscriptionId":1},"notifications":{"toolsListChanged":true,"resourceSubscriptions":["mcp+a+x:1"]}}`)
	for alias, filter := range map[string]string{"a": `{"toolsListChanged":true,"resourceSubscriptions":["x:1"]}`, "b": `{"toolsListChanged":true}`} {
		if got := mcp.Lookup([]byte(m.servers[alias].received("")[0].body), "params", "notifications"); string(got) != filter {
			t.Errorf("%s was asked for %s", alias, got)
		}
	}
	a <- updated("x:1")
	stream.expect("mcp+a+x:1")
	b <- "" // Its stream breaks, and is asked for again.
	b <- logged("back")
	stream.skipTo("back")
	m.editGrant(func(g *account.Grant) { g.Disabled = true })
	stream.skipTo(`"resultType":"complete"`)
}

func TestOnLambdaABundleSubscribesOnlyToServersThatMay(t *testing.T) {
	t.Parallel()
	m, listen := newTeam(t, lambda, "a", "b"), modern(mcp.MethodListen, `"notifications":{"toolsListChanged":true}`)
	m.send(listen).expect(t, want{says: "Subscriptions are turned off"})
	subscribed(m.servers["a"])
	m.change(m.servers["a"].stored, func(s *account.Server) { s.Subscriptions = true })
	stream := m.client().post(listen).expect("acknowledged")
	defer stream.hangUp()
	if got := m.servers["b"].received(""); len(got) > 0 {
		t.Errorf("the other server got %v", got)
	}
}

func TestADisabledServersResourceCostsASubscriptionNothingElse(t *testing.T) {
	t.Parallel()
	m := newTeam(t, serve, "a", "b")
	subscribed(m.servers["a"])
	m.change(m.servers["b"].stored, func(s *account.Server) { s.Disabled = true })
	stream := m.client().post(modern(mcp.MethodListen, `"notifications":{"resourceSubscriptions":["mcp+a+x:1","mcp+b+x:2"]}`))
	defer stream.hangUp()
	stream.expect(`"resourceSubscriptions":["mcp+a+x:1"]`)
	if got := m.servers["b"].received(""); len(got) > 0 {
		t.Errorf("the disabled server got %v", got)
	}
}
