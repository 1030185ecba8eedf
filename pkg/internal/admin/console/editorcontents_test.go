package console_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect/madeup"
)

const wikiEditor = "servers/wiki/policies/reader"

func TestTheSummaryOfCallsNamesTheToolsLeftOut(t *testing.T) {
	const text = "version: 1\ndefault: allow\nall_tools: {except: [send_mail], rate_limit: 5/minute}\n"
	page := newOffice(t).admin.get(wikiEditor).press("check", "text", text).has("in calls Not looked for").lacks("See the rules in the text")
	page.press("check", "calls.secret", "deny_if").has("Refuses secrets, but not in calls of send_mail.")
}

func TestATriedCallThatIsRefusedHasNoResult(t *testing.T) {
	const text, none = "version: 1\ndefault: allow\nhide: [hidden]\ntools: {wipe: {action: deny}, ask: {action: require_approval}}\nresults: {redact: secret}\n", "There is no result"
	o := newOffice(t)
	try := func(text, tool, result string) screen {
		return o.admin.load(http.MethodPost, o.url+"/console/"+wikiEditor, url.Values{"do": {"try"}, "text": {text}, "tool": {tool}, "result": {result}})
	}
	for _, tool := range []string{"wipe", "hidden"} {
		try(text, tool, "hello").has(none).lacks("Its result passes")
	}
	try(text, "ask", "hello").has("Its result passes as it is.").lacks(none)
	try(text+"mode: shadow\n", "wipe", madeup.AWSKey()).has("Its result is redacted").lacks(none)
}
