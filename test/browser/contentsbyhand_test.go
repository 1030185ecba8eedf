//go:build verify

package browser_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

// pick works a select that must be in sight by the first letter of an option, and waits for the editor to say this.
func (b *tab) pick(name, letter, answer string) {
	b.t.Helper()
	b.awaitProperty(`[name="`+name+`"]`, "checkVisibility()", "true")
	b.script(`document.querySelector('[name="` + name + `"]').focus()`)
	b.Do(chromedp.KeyEvent(letter))
	b.Await(answer)
}

func TestContentsByFields(t *testing.T) {
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		agent, b := newOffice(t, d), openConsole(t, d, d.Token)
		b.setScreen(1280, 16)
		b.open(editorPage)
		b.Click("#calls summary")
		b.pick("calls.secret", "r", "Refuses secrets.")
		b.Click("#results summary")
		b.pick("results.secret", "r", "Redacts secrets.")
		b.Fill(`[name="results.0.name"]`, "staff"+kb.Tab+`EMP-(\d{6}`+kb.Tab)
		b.Await("is not an RE2 regular expression")
		b.Fill(`[name="results.0.regex"]`, `EMP-\d{6}`+kb.Tab)
		b.Await("Redacts secrets, the pattern staff.")

		if b.Read("[aria-label=wipe] .contents", "checkVisibility()") != "false" {
			t.Error("a hidden tool has fields for results")
		}
		b.Click("[aria-label=dump] summary")
		for _, c := range []choice{
			{"mail", "0.effect", "approve_if"}, {"mail", "0.argument", "body"}, {"mail", "0.op", "detect"}, {"mail", "0.holds.card", "on"},
			{"dump", "results.card", "block"},
		} {
			b.choose(c)
		}
		b.Fill("[name=result]", "It is "+sampleKey())
		b.Fill("[name=tool]", "read"+kb.Enter)
		b.Await("It is [redacted:secret]")
		b.checkScreens("the editor")
		b.setScreen(1280, 16)
		b.Click("#save")
		b.Await("Saved.")
		checkOffice(t, d, agent)
		if summary := b.Read("#results summary", "innerText"); !strings.Contains(summary, "Redacts secrets") {
			t.Errorf("the saved policy's results read %q", summary)
		}
	})
}
