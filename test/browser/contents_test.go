package browser_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

// The samples are put together here, so that no scanner flags this file.
func sampleKey() string  { return "AKIA" + strings.Repeat("Q7ZL", 2) + "M3XW" + "P5RD" }
func sampleCard() string { return "4556 7375 " + "8689 9855" }

const officePolicy = `# Ours.
version: "1"
default: deny
tools:
  read: {} # Harmless.
  dump: {}
  mail: {}
`

// newOffice guards a server whose tools read and dump return a key, a card number and a staff number.
func newOffice(t *testing.T, d *harness.Deployment) harness.Grant {
	t.Helper()
	u := harness.NewUpstream(t)
	offer(u, "mail", "Send a mail", "to", "body")
	offer(u, "wipe", "Delete everything")
	for _, tool := range []string{"read", "dump"} {
		u.Handle(tool, func(context.Context, json.RawMessage) string {
			return sampleKey() + ", " + sampleCard() + ", EMP-123456"
		})
	}
	agent := d.Guard("shop", u.URL, officePolicy, "--approval-wait", "0")
	d.Must("scan", "--server", "shop")
	return agent
}

func savedText(d *harness.Deployment) string {
	return harness.JSON[client.PolicyDetail](d, "policy", "show", "shop", harness.PolicyName).Text
}

// checkOffice is for a policy that refuses secrets in calls, redacts them and staff numbers in results,
// blocks dump's card numbers, and asks about one in a mail's body.
func checkOffice(t *testing.T, d *harness.Deployment, agent harness.Grant) {
	t.Helper()
	for _, c := range []struct {
		tool, args, want string
		ok               bool
	}{
		{"read", "", "[redacted:secret], " + sampleCard() + ", [redacted:staff]", true},
		{"dump", "", "a card number", false},
		{"read", `{"path":` + quoted(sampleKey()) + `}`, "Found a secret", false},
		{"mail", `{"body":` + quoted(sampleCard()) + `}`, "pending", false},
		{"mail", `{"to":"ada"}`, "done", true},
	} {
		if reply := agent.Call(c.tool, c.args); reply.OK() != c.ok || !strings.Contains(reply.Text(), c.want) {
			t.Errorf("%s %s gets %s under\n%s", c.tool, c.args, reply, savedText(d))
		}
	}
	if text := savedText(d); !strings.HasPrefix(text, "# Ours.") || !strings.Contains(text, "# Harmless.") || strings.Contains(text, "wipe") {
		t.Errorf("saved %s", text)
	}
}

func (d *document) valueOf(field string) string { return d.form("check").values.Get(field) }

func TestContentsByFieldsWithoutAScript(t *testing.T) {
	t.Parallel()
	d := harness.Serve(t)
	agent, v := newOffice(t, d), signedIn(t, d, d.Token)
	page := v.get(editorPage).has("Not looked for")
	page.submit("save").has("Nothing had changed")
	page = page.submit("check", "calls.secret", "deny_if", "results.secret", "redact", "results.0.name", "staff", "results.0.regex", `EMP-\d{6}`)
	page = page.choose("check", choice{"dump", "results.card", "block"}, choice{"mail", "0.effect", "approve_if"}, choice{"mail", "0.about", "args"})
	page = page.rowSays("mail", "Tick what").choose("check", choice{"mail", "0.holds.card", "on"}, choice{"mail", "0.about", ""})
	page = page.choose("check", choice{"mail", "0.argument", "body"}).has("Refuses secrets.", "Redacts secrets, the pattern staff.").rowSays("dump", "Blocks card numbers")

	page.submit("try", "tool", "mail", "args", `{"to":[`+quoted(sampleKey())+`]}`).has("deny by /all_tools/deny_if/args-detect", "in args.to[0]")
	page.submit("try", "tool", "read", "result", markup+" EMP-000001").has("allow by", "/results redacts secrets", markup+" [redacted:staff]")
	page.submit("try", "tool", "read", "result", sampleCard()).has("passes as it is")
	page.submit("try", "tool", "dump", "result", sampleCard()).has("withheld by /tools/dump/results/block")
	page = page.submit("save").has("Saved", "version 2")
	page.submit("save").has("Nothing had changed")
	checkOffice(t, d, agent)

	v.get("log?tool=read&decision=deny").follow(":").has("held something that the policy looks for")
	v.get("servers/shop").follow("dump").has("Calls are allowed, if their arguments hold nothing", "/tools/dump/results blocks card numbers")
	signedIn(t, d, memberToken(d, "viewer")).get(editorPage).submit("try", "tool", "dump").has("allow by", "Refuses secrets.", "Blocks card numbers")

	for _, treatment := range []string{"Hide", "Approve", "Deny", "Allow"} {
		page = page.choose("save", choice{"dump", "verdict", treatment}).has("Saved").rowSays("dump", "Blocks card numbers")
	}
	checkOffice(t, d, agent)
}

func TestContentsThatCannotBeWrittenStayInTheirFields(t *testing.T) {
	t.Parallel()
	d := harness.Serve(t)
	newOffice(t, d)
	start := signedIn(t, d, d.Token).get(editorPage)
	read, wipe := start.row("read")+"results.", start.row("wipe")+"results."

	page := start.submit("save", read+"card", "block", read+"0.name", markup, read+"0.regex", "(", read+"max_bytes", "2 MB", "find", "mail")
	page = page.is(http.StatusUnprocessableEntity, "the results of read").submit("save").is(http.StatusUnprocessableEntity)
	page.rowSays("read", "cannot name a pattern").rowSays("read", "not an RE2").rowSays("read", "plain digits")
	if page.valueOf(read+"0.name") != markup || page.valueOf(read+"card") != "block" || strings.Count(page.source, `aria-invalid="true"`) != 3 {
		t.Errorf("the fields are %v", page.form("check").values)
	}
	page.submit("save", read+"discard", "on").has("Nothing had changed")

	// A tool that the default refuses comes in only by its treatment.
	page = start.submit("save", wipe+"secret", "redact").is(http.StatusUnprocessableEntity, "could let it in")
	page.choose("check", choice{"wipe", "verdict", "Approve"}).rowSays("wipe", "Redacts secrets")

	// Fields wait for a text that has mistakes, and neither undo an edit of the text nor are undone by it.
	page = start.submit("check", "text", "version: [", read+"card", "block", "calls.iban", "approve_if").has("waits until the text")
	page.submit("check", "text", officePolicy).has("Asks a person about bank accounts").rowSays("read", "Blocks card numbers")
	const inText = officePolicy + "results: {redact: [phone]}\n"
	start.submit("check", "text", inText).has("Redacts phone numbers.")
	start.submit("save", "text", inText, "results.card", "block").is(http.StatusUnprocessableEntity, "the text has changed this rule too")
	page = start.submit("check", "text", officePolicy+"hide: ['re*']\n", read+"card", "block")
	page.submit("save").is(http.StatusUnprocessableEntity, "change it in the text")

	// Patterns keep their places while they are edited.
	page = start.submit("check", "results.0.name", "a", "results.0.regex", "a+", "results.0.handling", "block").submit("check", "results.1.name", "b", "results.1.regex", "b+")
	if page = page.submit("check").submit("check", "results.0.handling", ""); page.valueOf("results.1.name") != "b" || strings.Contains(page.valueOf("text"), "a+") {
		t.Errorf("the fields are %v", page.form("check").values)
	}
	if savedText(d) != officePolicy {
		t.Errorf("saved %s", savedText(d))
	}
}

func TestContentsThatTheFieldsCannotShowAreNamedAndKept(t *testing.T) {
	t.Parallel()
	d := harness.Serve(t)
	newOffice(t, d)
	const text = `version: "1"
default: allow
all_tools:
  results: {max_bytes: 9000}
  deny_if: [{when: [{marked: read}], conditions: [{path: args, op: detect, value: email}]}]
tools:
  "re*": {results: {redact: phone}, mark: [{name: read, for: 1h}]}
  mail: {deny_if: [{conditions: [{path: args, op: detect, value: [{name: staff, regex: '<"EMP">'}, card]}]}]}
`
	d.Push("shop", text)
	page := signedIn(t, d, d.Token).get(editorPage).has("/all_tools/results blocks more than 9000 bytes", "/all_tools has other conditions")
	page.rowSays("re*", "Redacts phone numbers").rowSays("read", "/tools/re*/results redacts phone numbers").rowSays("mail", "only the text can change: staff")
	page.submit("save").has("Nothing had changed")
	page.choose("save", choice{"mail", "0.holds.iban", "on"}).has("Saved")
	if saved := savedText(d); saved != strings.Replace(text, "card]", "card, iban]", 1) {
		t.Errorf("saved %s", saved)
	}
}
