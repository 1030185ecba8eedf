package browser_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

// choice is a field of a tool's row, and what is chosen or typed there. A checkbox takes "on".
type choice struct{ tool, field, value string }

// exampleRules are the guide's rules, as steps. The fields of each step are on the page once the step before it is done.
func exampleRules() [][]choice {
	return [][]choice{
		{
			{"read_repo", "0.effect", "mark"}, {"run_tests", "0.effect", "mark"}, {"edit_file", "0.effect", "unmark"}, {"find_orders", "0.effect", "mark"},
			{"send_mail", "0.effect", "deny_if"}, {"send_mail", "0.about", "mark"}, {"deploy", "0.effect", "require"}, {"deploy", "0.about", "mark"},
			{"refund", "0.effect", "require"}, {"refund", "0.about", "mark"}, {"write", "0.effect", "require"}, {"write", "0.about", "time"},
			{"ticket", "0.effect", "require"}, {"ticket", "0.argument", "author"}, {"ticket", "0.op", "eq caller.person"},
			{"poll", "verdict", "Limit"}, {"poll", "max", "3"}, {"poll", "per", "args"}, {"poll", "scope", "person"},
			{"search", "verdict", "Limit"}, {"search", "max", "2"}, {"search", "sliding", "on"},
		},
		{
			{"read_repo", "0.mark", "private"}, {"read_repo", "0.for", "1h"}, {"read_repo", "0.more", "and"}, {"send_mail", "0.mark", "private"},
			{"run_tests", "0.mark", "tested"}, {"run_tests", "0.for", "30m"}, {"run_tests", "0.success", "on"}, {"edit_file", "0.mark", "tested"}, {"deploy", "0.mark", "tested"},
			{"find_orders", "0.mark", "seen"}, {"find_orders", "0.for", "10m"}, {"find_orders", "0.success", "on"}, {"find_orders", "0.per", "result.orders[*].id"},
			{"refund", "0.mark", "seen"}, {"refund", "0.per", "order"},
			{"write", "0.days", "mon-fri"}, {"write", "0.hours", "09:00-18:00"}, {"write", "0.zone", "Europe/Berlin"}, {"write", "0.more", "or"},
		},
		{{"read_repo", "1.argument", "repo"}, {"read_repo", "1.value", "secrets"}, {"write", "1.about", "caller.groups"}},
		{{"write", "1.value", "sre"}},
	}
}

// workplace is a server for the exampleRules, whose policy allows everything. It is a Monday, half a minute before nine in Berlin.
type workplace struct {
	*harness.Deployment
	nobody, ada, sam harness.Grant
}

func newWorkplace(t *testing.T, d *harness.Deployment) workplace {
	t.Helper()
	u := harness.NewUpstream(t)
	for _, tool := range []string{"read_repo", "run_tests", "edit_file", "send_mail", "deploy", "refund", "write", "ticket", "poll", "search"} {
		offer(u, tool, "Do some work", "repo", "order", "author")
	}
	u.Server.AddTool(&mcp.Tool{Name: "find_orders", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{StructuredContent: json.RawMessage(`{"orders":[{"id":"A-17"}]}`)}, nil
	})
	d.Clock.Freeze()
	d.Clock.Set(time.Date(2035, 1, 8, 7, 59, 30, 0, time.UTC))
	w := workplace{Deployment: d, nobody: d.Guard("shop", u.URL, openPolicy, "--approval-wait", "0")}
	d.Must("scan", "--server", "shop")
	d.Must("access", "allow", "shop", "--domain", "example.com", "--policy", harness.PolicyName)
	keyOf := func(email, group string) harness.Grant {
		d.Must("person", "add", email, "--group", group)
		return harness.JSON[harness.Grant](d, "grant", "create", "shop", group, "--policy", harness.PolicyName, "--person", email)
	}
	w.ada, w.sam = keyOf("ada@example.com", "staff"), keyOf("sam@example.com", "sre")
	return w
}

func (w workplace) policy() client.PolicyDetail {
	return harness.JSON[client.PolicyDetail](w.Deployment, "policy", "show", "shop", harness.PolicyName)
}

// checkExampleRules has agents meet each rule from both sides.
func (w workplace) checkExampleRules(t *testing.T) {
	t.Helper()
	expect := func(agent harness.Grant, tool, args string, passes bool) {
		t.Helper()
		if reply := agent.Call(tool, args); reply.OK() != passes {
			t.Fatalf("%s %s gets %s under\n%s", tool, args, reply, w.policy().Text)
		}
	}
	type call struct {
		tool, args string
		passes     bool
	}
	for _, c := range []call{
		{"read_repo", `{"repo":"docs"}`, true}, {"send_mail", "", true}, {"read_repo", `{"repo":"secrets"}`, true}, {"send_mail", "", false},
		{"deploy", "", false}, {"run_tests", "", true}, {"deploy", "", true}, {"edit_file", "", true}, {"deploy", "", false},
		{"refund", `{"order":"A-17"}`, false}, {"find_orders", "", true}, {"refund", `{"order":"A-17"}`, true}, {"refund", `{"order":"B-2"}`, false},
		{"write", "", false}, {"ticket", `{"author":"ada@example.com"}`, true}, {"ticket", `{"author":"sam@example.com"}`, false},
		{"poll", `{"order":1}`, true}, {"poll", `{"order":1}`, true}, {"poll", `{"order":1}`, true}, {"poll", `{"order":1}`, false}, {"poll", `{"order":2}`, true},
		{"search", "", true}, {"search", "", true},
	} {
		expect(w.ada, c.tool, c.args, c.passes)
	}
	expect(w.sam, "write", "", true)
	expect(w.nobody, "write", "", false)
	w.Clock.Advance(31 * time.Second)
	expect(w.ada, "write", "", true)
	expect(w.ada, "search", "", false)
	w.Clock.Advance(30 * time.Second)
	expect(w.ada, "search", "", true)
}

func (d *document) choose(action string, choices ...choice) *document {
	d.t.Helper()
	var typed []string
	for _, c := range choices {
		typed = append(typed, d.row(c.tool)+c.field, c.value)
	}
	return d.submit(action, typed...)
}

func TestTheExampleRulesByFieldsWithoutAScript(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t, harness.Serve(t))
	v := signedIn(t, w.Deployment, w.Token)
	page := v.get(editorPage)
	for _, step := range exampleRules() {
		page = page.choose("check", step...)
	}
	page.submit("try", "tool", "write").has("deny by /tools/write/require/during", "at the present time, for a grant with no person")
	page.submit("try", "tool", "write", "at", "2035-01-08 08:00").has("allow by", "on Monday 2035-01-08 at 08:00 UTC")
	page.submit("try", "tool", "write", "person", "sam@example.com", "groups", "sre").has("allow by", "for sam@example.com in sre")
	page.submit("try", "tool", "send_mail").has("allow by", "as if nothing had been marked")
	page.submit("try", "tool", "send_mail", "marked", "private").has("deny by /tools/send_mail/deny_if/marked-private")
	page.submit("try", "tool", "refund", "args", `{"order":"A-17"}`, "marked", "seen=A-17").has("allow by")
	page.submit("try", "tool", "run_tests").has(`It sets "tested" for 30m, if the call succeeds`)
	page.submit("try", "tool", "deploy", "marked", "tasted").is(http.StatusUnprocessableEntity, `did you mean "tested"`)
	page = page.submit("save").has("Saved", "version 2")
	page.submit("save").has("Nothing had changed")

	w.checkExampleRules(t)
	page.submit("try", "tool", "search", "person", "ada@example.com").has("allow by", "in any minute")
	w.ada.Call("search", "")
	page.submit("try", "tool", "search", "person", "ada@example.com").has("limited by")
	v.get("log?tool=send_mail&decision=deny").follow(":").has("The state of a mark met a condition")
	v.get("servers/shop").follow("write").has("judged one by one, since a rule reads the time of the call")
	v.get("servers/shop").follow("edit_file").has(`Calls are allowed, and clear the mark "tested"`)

	page.choose("save", choice{"send_mail", "0.mark", "secret"}).is(http.StatusConflict, "Nothing was saved yet").rowSays("send_mail", `sets the mark "secret"`)
	page = page.choose("save", choice{"read_repo", "0.scope", "person"}).is(http.StatusUnprocessableEntity, "would never meet")
	page = page.choose("save", choice{"send_mail", "0.scope", "person"}).has("Saved")
	page.choose("check", choice{"write", "0.effect", ""}).submit("save").has("Saved")
	if text := w.policy().Text; strings.Count(text, `"person"`) != 3 || strings.Contains(text, "sre") || strings.Contains(text, "Berlin") {
		t.Errorf("saved %s", text)
	}
}

func TestAWaitingCallIsNotSaidToBeRefusedForWantOfItsCaller(t *testing.T) {
	t.Parallel()
	d := harness.Serve(t)
	const asking = `{"version":"1","default":"deny","tools":{"create_refund":{"action":"require_approval","require":[{"conditions":[CONDITION]}]}}}`
	agent := d.Guard("shop", newShop(t).URL, strings.Replace(asking, "CONDITION", `{"path":"caller.label","op":"neq","value":"bot"}`, 1), "--approval-wait", "0")
	agent.Call("create_refund", `{"amount":1}`)
	if page := signedIn(t, d, d.Token).get("approvals").submit("approve").has("Approved."); strings.Contains(page.text(), "refuses") || !agent.Call("create_refund", `{"amount":1}`).OK() {
		t.Errorf("the page says %s", page.text())
	}
}

func TestABundlesEditorSlidesItsRateAndTriesItsServersMarks(t *testing.T) {
	t.Parallel()
	d := harness.Serve(t)
	d.Guard("shop", newShop(t).URL, `{"version":"1","default":"allow","tools":{"list_orders":{"mark":[{"name":"read","for":"1h"}]},
		"save_note":{"deny_if":[{"conditions":[{"marked":"read"}]}]}}}`)
	d.Must("bundle", "create", "team", "shop=main")
	const text = "version: 1\ndefault: allow\nall_tools: {rate_limit: {max: 5, window: minute}}\nresources:\n  rules: {'repo://*': {mark: [{name: read, for: 60m}]}} # Ours.\n"
	d.Push("team", text)
	page := signedIn(t, d, d.Token).get("servers/team/policies/" + harness.PolicyName).has("also has rules for resources")
	page.submit("try", "tool", "shop_list_orders").has("allow by", `It sets "read" for 1h`)
	page.submit("try", "tool", "shop_save_note").has("allow by")
	page.submit("try", "tool", "shop_save_note", "marked", "read").has("deny by (the server's policy)")
	page.submit("save", "slides", "on").has("Saved").submit("save", "rate", "6/minute").has("Saved").submit("save").has("Nothing had changed")
	saved := harness.JSON[client.PolicyDetail](d, "policy", "show", "team", harness.PolicyName).Text
	if saved != strings.Replace(text, "5, window: minute", "6, window: minute, sliding: true", 1) {
		t.Errorf("saved %s", saved)
	}
}
