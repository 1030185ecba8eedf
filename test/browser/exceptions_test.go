//go:build verify

package browser_test

import (
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestAnExceptionIsMadeAndAMarkClearedInTheBrowser(t *testing.T) {
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		agent := d.Guard("shop", newShop(t).URL, `{"version":"1","default":"deny"}`)
		d.Must("policy", "push", "shop", "incident", d.File("incident.json", `{"version":"1","default":"allow","tools":{
		"list_orders":{"mark":[{"name":"private","for":"1h","scope":"global"},{"name":"visited","for":"1h","scope":"session"}],
			"rate_limit":{"max":5,"window":"minute","sliding":true}},
		"save_note":{"deny_if":[{"conditions":[{"marked":"private","scope":"global"}]}]}}}`))
		b := openConsole(t, d, d.Token)
		b.open("grants/" + agent.ID)
		b.Do(chromedp.SendKeys(`select[name=exception]`, "incident"))
		b.Fill(`[name=forMs]`, "20m")
		b.Click(`[value=except]`)
		b.Await("The policy incident judges the calls of")
		expectCall(t, agent, "list_orders", true)
		expectCall(t, agent, "save_note", false)

		// The mark's form arrives with the page's own refresh.
		b.Await("and ends in 60 min")
		b.checkScreens("a grant with an exception and marks")
		b.script(`window.confirm = () => true`)
		b.Click(`form[aria-label="Mark private of scope global"] button`)
		b.Await("The mark private is cleared for every grant of the tenant")
		expectCall(t, agent, "save_note", true)

		b.Click(`[value=end-exception]`)
		b.Await("The exception has ended")
		expectCall(t, agent, "save_note", false)
	})
}
