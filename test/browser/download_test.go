//go:build verify

package browser_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

// catchFile keeps the text of the file that the page saves, and the number of its requests.
// The request with the number in `failing` finds no network.
const catchFile = `(() => {
	const [create, send] = [URL.createObjectURL, fetch];
	const page = document.body.dataset;
	URL.createObjectURL = (blob) => (blob.text().then((text) => (document.body.saved = text)), create(blob));
	window.fetch = (address) => ((page.requests = Number(page.requests ?? 0) + 1) == page.failing ? Promise.reject(new Error()) : send(address));
	HTMLAnchorElement.prototype.click = function () { page.name = this.download };
	page.failing = 2;
	return true;
})()`

func TestALongLogIsSavedAsOneWholeFileOrNotAtAll(t *testing.T) {
	t.Parallel()
	const calls = 3000
	d := harness.Serve(t)
	agent := d.Guard("shop", newShop(t).URL, shopPolicy)
	for range calls / 20 {
		// Each of these is written as over a kilobyte.
		harness.Together(20, func(int) harness.Reply { return agent.Call(strings.Repeat("\x7f", 200), "") })
	}
	b := openConsole(t, d, d.Token)
	b.open("log?countedAs=denied")
	run(b, chromedp.Evaluate[bool](catchFile))
	b.click(`[href^="log.csv"]`)
	b.await("The download failed, so no file was saved.")
	if name := b.read("body", "dataset.name"); name != "undefined" {
		t.Errorf("half of the log was saved as %s", name)
	}
	b.click(`[href^="log.csv"]`)
	harness.Eventually(t, "the file is saved", func() bool { return b.read("body", "saved?.length") != "undefined" })
	got := []string{b.read("body", `saved.split("\n").length - 2`), b.read("body", "dataset.requests"), b.read("body", `dataset.name.split(".")[1]`)}
	if want := strconv.Itoa(calls) + " 4 csv"; strings.Join(got, " ") != want {
		t.Errorf("rows, requests and kind of file are %q, want %s", got, want)
	}
}
