package gateway

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/approval"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

const shadow = `"mode":"shadow",`

func runRule(name, rule string) string { return allowAll + `,"tools":{"` + name + `":{` + rule + `}}` }

func limit(scope string, most string) string {
	return `"limits":[{"counter":"c","window":"day","max":` + most + `,"scope":"` + scope + `"}]`
}

func TestACallPassesItsServersPolicyAndTheBundles(t *testing.T) {
	const denies, asks, once = `"action":"deny"`, `"action":"require_approval"`, `"rate_limit":"1/minute"`
	for name, tt := range map[string]struct {
		server, bundle string
		// record is that of the second call.
		record           string
		byBundle, shadow bool
		ran              int
	}{
		"both allow":                   {allowAll, allowAll, "allow ok (default allow)", false, false, 2},
		"the server denies":            {runRule("run", denies), allowAll, "deny refused /tools/run/action", false, false, 0},
		"the bundle denies":            {allowAll, runRule("a_run", denies), "deny refused /tools/a_run/action", true, false, 0},
		"the bundle denies another's":  {allowAll, runRule("b_run", denies), "allow ok (default allow)", false, false, 2},
		"the bundle lacks the alias":   {allowAll, runRule("run", denies), "allow ok (default allow)", false, false, 2},
		"a denial before an approval":  {runRule("run", asks), runRule("a_*", denies), "deny refused /tools/a_*/action", true, false, 0},
		"hidden before a reason":       {runRule("run", denies), allowAll + `,"hide":["a_run"]`, "deny refused (hidden)", true, false, 0},
		"the bundle asks":              {allowAll, runRule("a_run", asks), "approval refused /tools/a_run/action", true, false, 0},
		"the bundle limits":            {allowAll, runRule("a_run", once), "limited refused /tools/a_run/rate_limit", true, false, 1},
		"a shadow hides no bundle":     {shadow + runRule("run", denies), runRule("a_run", once), "limited refused /tools/a_run/rate_limit", true, false, 1},
		"a shadow hides no server":     {runRule("run", denies), shadow + allowAll, "deny refused /tools/run/action", false, false, 0},
		"the bundle denies in shadow":  {allowAll, shadow + runRule("a_run", denies), "deny ok /tools/a_run/action", true, true, 2},
		"the bundle limits in shadow":  {allowAll, shadow + runRule("a_run", once), "limited ok /tools/a_run/rate_limit", true, true, 2},
		"the server asks in shadow":    {shadow + runRule("run", asks), allowAll, "approval ok /tools/run/action", false, true, 2},
		"a shadow denial, and a limit": {runRule("run", once), shadow + runRule("a_run", denies), "limited refused /tools/run/rate_limit", false, false, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newTeam(t, lambda, "a", "b")
			m.push("a", tt.server)
			m.push("", tt.bundle)
			m.send(toolCall("a_run", `{}`))
			got := m.at("team/a", toolCall("run", `{}`))
			got.expect(t, want{record: tt.record})
			r := got.record
			if ran := len(m.servers["a"].received("tools/call")); ran != tt.ran || r.ByBundle != tt.byBundle || r.Shadow != tt.shadow {
				t.Errorf("%d calls ran, and the record is %+v", ran, r)
			}
			if names := strings.Join([]string{r.Bundle, r.BundlePolicy, r.Server, r.Policy, r.Tool}, " "); names != "team own a_server a run" {
				t.Errorf("the record names %s", names)
			}
		})
	}
}

func TestWhoSharesACount(t *testing.T) {
	// Each case has a limit of one, which a call of a's through the bundle uses up.
	for name, tt := range map[string]struct {
		scope    string
		inBundle bool
		// shared says who is then refused: the call of b's, another key of the bundle, a direct grant.
		shared string
	}{
		"a server's session":  {"session", false, ""},
		"a server's grant":    {"grant", false, ""},
		"a server's policy":   {"policy", false, "key direct"},
		"a server's server":   {"server", false, "key direct"},
		"a server's global":   {"global", false, "b key direct"},
		"the bundle's grant":  {"grant", true, "b"},
		"the bundle's policy": {"policy", true, "b key"},
		"the bundle's server": {"server", true, "b key"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, policy := newTeam(t, lambda, "a", "b"), allowAll+`,"all_tools":{`+limit(tt.scope, "1")+`}`
			if tt.inBundle {
				m.push("", policy)
			} else {
				m.push("a", policy)
				m.push("b", policy)
			}
			m.send(toolCall("a_run", `{}`)).has(t, "ran on a")
			m.at("team/a", toolCall("run", `{}`)).has(t, `"limited"`)
			var refused []string
			try := func(who string, got result) {
				if got.record.Decision == audit.Limited {
					refused = append(refused, who)
				}
			}
			try("b", m.send(toolCall("b_run", `{}`)))
			_, m.key = m.grantOf(m.bundle.ID, "")
			try("key", m.send(toolCall("a_run", `{}`)))
			_, m.key = m.grantOf(m.servers["a"].stored.ID, "of a")
			try("direct", m.at("a_server", toolCall("run", `{}`)))
			if got := strings.Join(refused, " "); got != tt.shared {
				t.Errorf("refused %q; want %q", got, tt.shared)
			}
		})
	}
}

func TestChargesOfBothPoliciesAreAdmittedTogether(t *testing.T) {
	t.Parallel()
	m := newTeam(t, lambda, "a", "b")
	m.push("a", runRule("run", limit("global", "2")))
	m.push("", runRule("*", limit("global", "2")))
	for _, text := range []string{"ran on a", "ran on a", `"limited"`} {
		m.send(toolCall("a_run", `{}`)).has(t, text) // One counter in both is charged once.
	}

	// A call that the server's limit refuses, or that never leaves, takes nothing of the bundle's.
	m.push("a", runRule("run", limit("server", "1")))
	m.push("", runRule("*", limit("grant", "2")))
	m.change(m.servers["b"].stored, func(s *account.Server) { s.Address = "damaged" })
	m.send(toolCall("b_run", `{}`)).has(t, "nothing was run")
	for _, text := range []string{"ran on a", `"limited"`, `"limited"`} {
		m.send(toolCall("a_run", `{}`)).has(t, text)
	}
	m.send(toolCall("a_other", `{}`)).has(t, "ran on a")
	m.send(toolCall("a_other", `{}`)).has(t, `"limited"`)
}

func TestASessionsCountOutlastsItsServersSession(t *testing.T) {
	t.Parallel()
	m := newTeam(t, lambda, "a")
	m.push("a", runRule("run", limit("session", "1")))
	session := m.shake()
	m.send(toolCall("a_run", `{}`), session).has(t, "ran on a")
	m.servers["a"].restart()
	m.send(rpc("tools/list", `{}`), session).has(t, "a_run")
	m.send(toolCall("a_run", `{}`), session).has(t, `"limited"`)
	m.send(toolCall("a_run", `{}`), m.shake()).has(t, "ran on a")
}

func TestApprovalIsAskedOnceAndForOneServer(t *testing.T) {
	t.Parallel()
	m := newTeam(t, lambda, "a", "b")
	m.push("a", runRule("run", `"action":"require_approval","reason":"The server asks."`))
	m.push("", runRule("*", `"action":"require_approval","reason":"The bundle asks."`))
	m.send(toolCall("a_run", `{}`)).has(t, "The server asks. The bundle asks.")
	page, err := approval.For(m.Deployment, m.tenant).List(t.Context(), approval.Pending, "", 9)
	if m.check(err); len(page.Items) != 1 || page.Items[0].Facts.Server != "a_server" || page.Items[0].Facts.Bundle != "team" {
		t.Fatalf("pending: %+v", page.Items)
	}
	m.decideLatest(true)
	m.send(toolCall("b_run", `{}`)).has(t, `"approvalStatus":"pending"`)
	m.send(toolCall("a_run", `{}`)).has(t, "ran on a")
}

func TestAnApprovalDoesNotFollowItsAliasToAnotherServer(t *testing.T) {
	t.Parallel()
	m := newTeam(t, serve, "a", "b")
	m.push("", runRule("*", `"action":"require_approval"`))
	m.change(m.servers["a"].stored, func(s *account.Server) { s.ApprovalWait = account.InMillis(time.Minute) })
	waiting := m.client().post(toolCall("a_run", `{}`))
	m.pending()
	m.change(m.bundle, func(b *account.Server) { b.Bundle.Servers[0].Alias, b.Bundle.Servers[1].Alias = "b", "a" })
	m.decideLatest(true)
	waiting.expect("lost its place in the bundle")
	if got := len(m.servers["a"].received("")) + len(m.servers["b"].received("")); got != 0 {
		t.Errorf("%d requests arrived", got)
	}
}

func TestAnUnknownAliasIsRefusedLikeAHiddenTool(t *testing.T) {
	t.Parallel()
	m := newTeam(t, lambda, "a", "b")
	m.push("a", allowAll+`,"hide":["run"]`)
	m.push("", allowAll+`,"hide":["b_run"]`)
	answer := func(path, tool, record string) string {
		got := m.at(path, toolCall(tool, `{}`))
		got.expect(t, want{record: record})
		return strings.NewReplacer(`\"`+tool+`\"`, "NAME", got.record.ID, "ID").Replace(got.Body.String())
	}
	hidden := answer("team", "a_run", "deny refused (hidden)")
	for _, tt := range [][3]string{
		{"team", "b_run", "(hidden)"}, {"team/b", "run", "(hidden)"}, {"team/c", "run", audit.UnknownAlias},
		{"team", "c_run", audit.UnknownAlias}, {"team", "run", audit.UnknownAlias}, {"team", "A_run", audit.UnknownAlias}, {"team", "_run", audit.UnknownAlias},
	} {
		if got := answer(tt[0], tt[1], "deny refused "+tt[2]); got != hidden || !strings.Contains(got, "NAME") {
			t.Errorf("%v got %s; want %s", tt, got, hidden)
		}
	}
	for _, body := range []string{
		rpc("resources/read", `{"uri":"file:///x"}`), rpc("resources/read", `{"uri":"mcp+a+UI://view"}`), rpc("prompts/get", `{"name":"c_p"}`),
		rpc("completion/complete", `{"ref":{"type":"ref/prompt","name":"a_p","uri":"mcp+b+x:y"}}`),
		modern("subscriptions/listen", `"notifications":{"resourceSubscriptions":["mcp+c+x:y"]}`),
	} {
		m.change(m.servers["a"].stored, func(s *account.Server) { s.Subscriptions = true })
		m.send(body).expect(t, want{says: "is not allowed by this agent's policy", record: "deny refused " + audit.UnknownAlias})
	}
	m.send(rpc("own/method", `{}`)).expect(t, want{says: "/mcp/team/ALIAS", record: "deny refused " + audit.UnknownAlias})
	m.at("team/c", rpc("initialize", `{}`)).has(t, "has no server with the alias c")
	if got := len(m.servers["a"].received("")) + len(m.servers["b"].received("")); got != 0 {
		t.Errorf("%d requests arrived", got)
	}
}

func TestWhatStopsACallThroughABundle(t *testing.T) {
	disable := func(s *account.Server) { s.Disabled = true }
	for name, tt := range map[string]struct {
		change func(*team)
		rule   string
		// other is set if b's calls go on.
		other bool
	}{
		"the bundle is disabled": {func(m *team) { m.change(m.bundle, disable) }, audit.ServerDisabled, false},
		"the server is disabled": {func(m *team) { m.change(m.servers["a"].stored, disable) }, audit.ServerDisabled, true},
		"the server is removed":  {func(m *team) { m.check(m.Directory().RemoveServer(m.t.Context(), m.tenant, m.servers["a"].stored)) }, audit.UnknownAlias, true},
		"the server has left":    {func(m *team) { m.change(m.bundle, func(b *account.Server) { b.Bundle.Servers = b.Bundle.Servers[1:] }) }, audit.UnknownAlias, true},
		"its policy is gone":     {func(m *team) { m.change(m.servers["a"].stored, func(s *account.Server) { s.Policies = nil }) }, "(no policy)", true},
		"the bundle's is gone":   {func(m *team) { m.change(m.bundle, func(b *account.Server) { b.Bundle.Policy = "gone" }) }, "(no policy)", false},
		"the tool is not pinned": {func(m *team) {
			m.server = m.servers["a"].stored.ID
			m.pinTools("other")
			pinned, err := m.Directory().Server(m.t.Context(), m.tenant, "notes")
			m.check(err)
			m.change(m.servers["a"].stored, func(s *account.Server) { s.Pin = pinned.Pin })
		}, audit.Pinned, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newTeam(t, lambda, "a", "b")
			session := m.shake()
			m.send(toolCall("a_run", `{}`), session).has(t, "ran on a")
			tt.change(m)
			m.send(toolCall("a_run", `{}`), session).expect(t, want{record: "deny refused " + tt.rule})
			m.at("team/a", toolCall("run", `{}`)).expect(t, want{record: "deny refused " + tt.rule})
			list := m.send(rpc("tools/list", `{}`), session)
			list.lacks(t, "a_run")
			if ran := m.send(toolCall("b_run", `{}`), session).record.Relayed; ran != tt.other || strings.Contains(list.Body.String(), "b_run") != tt.other {
				t.Errorf("the other server's call ran: %v; the list is %s", ran, list.Body)
			}
		})
	}
}

func TestAKeyWorksOnlyAtItsOwnURLs(t *testing.T) {
	t.Parallel()
	m, call := newTeam(t, lambda, "a"), toolCall("run", `{}`)
	m.at("a_server", call).expect(t, want{status: http.StatusUnauthorized, says: "/mcp/team"})
	m.at("other/a", call).expect(t, want{status: http.StatusUnauthorized})
	_, m.key = m.grantOf(m.servers["a"].stored.ID, "of a")
	m.at("team", toolCall("a_run", `{}`)).expect(t, want{status: http.StatusUnauthorized})
	m.at("team/a", call).expect(t, want{status: http.StatusNotFound})
	m.at("a_server/a", call).expect(t, want{status: http.StatusNotFound})
}

func TestEitherPolicyMayRecordValues(t *testing.T) {
	t.Parallel()
	m := newTeam(t, lambda, "a")
	m.push("a", allowAll+`,"record":["args.x"]`)
	m.push("", allowAll+`,"record":["args.x","args.y"]`)
	values, err := m.Values().Get(t.Context(), m.tenant, m.send(toolCall("a_run", `{"x":1,"y":2,"z":3}`)).record.ID)
	if m.check(err); string(values[0]) != `{"args":{"x":1,"y":2},"not_kept":["args.z"]}` {
		t.Errorf("kept %s", values[0])
	}
}

// A server may trim a name, and behind an alias its first space is no longer an outer one.
func TestARespelledNameDoesNotPassTheBundlesPolicy(t *testing.T) {
	t.Parallel()
	m := newTeam(t, lambda, "a")
	m.push("", runRule("a_run", `"action":"deny"`)+`,"prompts":{"deny":["a_run"]}`)
	for _, name := range []string{"RUN", "run ", " run", `\trun`, `\ufeffrun`} {
		for path, prefix := range map[string]string{"team": "a_", "team/a": ""} {
			for _, method := range []string{"tools/call", "prompts/get"} {
				m.at(path, rpc(method, `{"name":"`+prefix+name+`"}`)).expect(t, want{record: "deny refused (ambiguous name)"})
			}
		}
	}
	m.servers["a"].on("tools/list", giving(`{"tools":[{"name":" run"},{"name":"other"}]}`))
	m.send(rpc("tools/list", `{}`)).has(t, `"tools":[{"name":"a_other"}]`)
}

func TestARecordNamesTheResourceThatItsRuleRefused(t *testing.T) {
	const deniesX, deniesY = allowAll + `,"resources":{"deny":["r:x"]}`, allowAll + `,"resources":{"deny":["r:y"]}`
	for _, tt := range []struct{ server, bundle, tool string }{
		{deniesX, deniesY, "r:x"}, {deniesX, shadow + deniesY, "r:x"}, {shadow + deniesX, deniesY, "r:y"},
	} {
		m := newTeam(t, serve, "a")
		m.push("a", tt.server)
		m.push("", tt.bundle)
		got := m.send(modern("subscriptions/listen", `"notifications":{"resourceSubscriptions":["mcp+a+r:w","mcp+a+r:x","mcp+a+r:y"]}`))
		if r := got.record; r.Tool != tt.tool || r.Rule != "/resources/deny/"+tt.tool {
			t.Errorf("%v: the record has %s, refused by %s", tt, r.Tool, r.Rule)
		}
	}
}

// Any other refusal may have a price.
func TestWithoutCreditEveryCallOfABundleIsRefusedForThat(t *testing.T) {
	t.Parallel()
	m := newTeam(t, serve, "a")
	m.editTenant(func(tenant *account.Tenant) { tenant.Standing.Exhausted = true })
	for _, body := range []string{
		toolCall("a_run", `{}`), toolCall("c_run", `{}`), rpc("own/method", `{}`),
		modern("subscriptions/listen", `"notifications":{"resourceSubscriptions":["mcp+c+x:y"]}`),
	} {
		m.send(body).expect(t, want{record: "deny refused " + audit.NoCredit})
	}
	m.send(rpc("tools/list", `{}`)).has(t, "a_run")
}

func TestACallHoldsItsPeriodThoughItsServerIsPingedFirst(t *testing.T) {
	t.Parallel()
	m := newTeam(t, serve, "a")
	session, a := m.shake(), m.servers["a"]
	m.advance(2 * trustTime)
	a.on("tools/call", func(w http.ResponseWriter, _ *http.Request, call *mcp.Message) {
		_, running := m.Running.Oldest(m.tenant)
		respond(w, call, fmt.Sprintf(`{"running":%t,"pings":%d}`, running, len(a.received("ping"))))
	})
	m.send(toolCall("a_run", `{}`), session).has(t, `{"running":true,"pings":1}`)
	if _, running := m.Running.Oldest(m.tenant); running {
		t.Error("the call still counts as running")
	}
}

func TestAFaultOfTheStoreLetsNothingThroughABundle(t *testing.T) {
	t.Parallel()
	m := newTeam(t, lambda, "a")
	m.push("a", runRule("run", limit("grant", "1")))
	m.push("", shadow+runRule("a_run", limit("grant", "1")))
	for _, operation := range []string{"get", "get server/", "admit", "count"} {
		m.keys = account.NewAuthenticator(m.Store.Docs) // It has to read the server apart.
		m.trace.breaks(operation)
		m.send(toolCall("a_run", `{}`)).has(t, "nothing was run")
	}
	m.trace.breaks()
	// What was charged before the shadow's count failed has come back.
	m.send(toolCall("a_run", `{}`)).expect(t, want{record: "allow ok /tools/run"})
	if ran := len(m.servers["a"].received("tools/call")); ran != 1 {
		t.Errorf("%d calls ran", ran)
	}
}
