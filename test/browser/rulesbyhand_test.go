//go:build verify

package browser_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

// choose works a field that must be in sight, and waits for the editor's answer.
func (b *tab) choose(c choice) {
	b.t.Helper()
	field := fmt.Sprintf(`[aria-label=%s] [name$=".%s"]`, c.tool, c.field)
	if c.field == "per" || c.field == "scope" { // A line has fields of these names too.
		field = fmt.Sprintf(`[aria-label=%s] .limit [name$=".%s"]`, c.tool, c.field)
	}
	b.awaitProperty(field, "checkVisibility()", "true")
	switch b.Read(field, "type") {
	case "radio":
		b.Click(field + "[value=" + c.value + "]")
	case "checkbox":
		b.Click(field)
	case "select-one":
		b.script(`const field = document.querySelector(` + quoted(field) + `); field.value = ` + quoted(c.value) + `; field.dispatchEvent(new Event("change", {bubbles: true}))`)
	default:
		b.Fill(field, c.value+kb.Tab)
	}
	b.awaitProperty("#editor", "ariaBusy", "null")
}

func TestTheExampleRulesByFieldsOnAPhone(t *testing.T) {
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		w := newWorkplace(t, d)
		b := openConsole(t, d, d.Token)
		b.Do(chromedp.EmulateViewport(360, 740, chromedp.EmulateMobile))
		b.open(editorPage)
		for _, step := range exampleRules() {
			for _, c := range step {
				b.choose(c)
			}
		}
		b.Fill("[name=marked]", "private")
		b.Fill("[name=tool]", "send_mail"+kb.Enter)
		b.Await("deny by /tools/send_mail/deny_if/marked-private")
		b.Click("#save")
		b.Await("Saved.")
		b.checkScreens("the editor")
		w.checkExampleRules(t)
	})
}

func TestALinesFieldsAppearWithoutAScript(t *testing.T) {
	d := harness.Serve(t)
	d.Guard("shop", newShop(t).URL, shopPolicy)
	b := openConsole(t, d, d.Token, chromedp.Flag("blink-settings", "scriptEnabled=false"))
	b.open(editorPage)
	const row = "[aria-label=list_orders] "
	b.awaitProperty(row+".redraw", "checkVisibility()", "false")
	b.Do(chromedp.SendKeys(row+".effect", "Set"))
	b.awaitProperty(row+".redraw", "checkVisibility()", "true")
	b.Click(row + ".redraw")
	b.Await("Name the mark")
	b.Fill(row+`[name$=".mark"]`, "listed")
	b.Fill(row+`[name$=".for"]`, "1h")
	b.Click("#save")
	b.Await("Saved.")
	b.awaitValue("#text", `"name": "listed"`)
}
