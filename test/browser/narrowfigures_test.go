//go:build verify

package browser_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

// unseenFigures names the cells, figures and buttons that are not drawn, or lie beyond the window.
const unseenFigures = `[...document.querySelectorAll("main :is(td, dd, b, .figure, .button, button)")].filter((node) =>
	!node.checkVisibility() || node.getBoundingClientRect().right > document.documentElement.clientWidth + 1).map((node) => node.textContent).join("; ")`

func TestPagesOfFiguresHideNothingOnAPhoneOrInBigText(t *testing.T) {
	t.Parallel()
	d, server := harness.Serve(t), strings.Repeat("s", 60)
	d.Guard(server, newShop(t).URL, shopPolicy)
	reply := d.Grant(server, strings.Repeat("g", 100)).Call(strings.Repeat("t", 200), "")
	d.Must("credit", "add", "12345", "--key", strings.Repeat("k", 60), "--note", strings.Repeat("n", 200))
	b := openConsole(t, d, d.Token)
	for _, page := range []string{"", "usage", "statement", "log", "log/" + reply.Header.Get("X-Request-Id"), "audit"} {
		b.open(page)
		for _, width := range []int64{360, 1400} {
			for _, size := range []string{"", "200%"} {
				b.do(chromedp.EmulateViewport(width, 800))
				run(b, chromedp.Evaluate[string](`document.documentElement.style.fontSize = "`+size+`"`))
				if unseen := run(b, chromedp.Evaluate[string](unseenFigures)); unseen != "" {
					t.Errorf("%q at %d px and a text size of %q hides %s", page, width, size, unseen)
				}
			}
		}
	}
}
