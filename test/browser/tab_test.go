//go:build verify

package browser_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
	"github.com/tollgate-mcp/tollgate/test/tools"
)

// tab is a page in a Chromium of its own. Any error that the browser reports
// fails the test, but for the status of a form that was refused.
type tab struct {
	t    *testing.T
	ctx  context.Context
	root string

	mu     sync.Mutex
	errors []string
}

func newTab(t *testing.T, d *harness.Deployment, flags ...chromedp.ExecAllocatorOption) *tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(tools.Chromium(t)), chromedp.NoSandbox,
		chromedp.WindowSize(1400, 900), chromedp.StartTimeout(2*time.Minute), chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), append(options, flags...)...)
	t.Cleanup(stop)
	b := &tab{t: t, root: d.URL + "/console/"}
	b.ctx, stop = chromedp.NewContext(ctx, chromedp.WithListener(b.note))
	t.Cleanup(func() {
		stop()
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, message := range b.errors {
			t.Errorf("the browser reported %s", message)
		}
	})
	if err := chromedp.Do(b.ctx); err != nil {
		t.Fatal(err)
	}
	return b
}

// openConsole signs in by a link, as `tollgate console` does.
func openConsole(t *testing.T, d *harness.Deployment, token string, flags ...chromedp.ExecAllocatorOption) *tab {
	t.Helper()
	b := newTab(t, d, flags...)
	b.do(chromedp.Navigate(harness.JSON[client.SignInLink](d.As(token), "console", "--no-browser").URL))
	return b
}

func (b *tab) note(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		b.errors = append(b.errors, fmt.Sprintf("%s %+v", e.ExceptionDetails.Text, e.ExceptionDetails.Exception))
	case *log.EventEntryAdded:
		refused := strings.Contains(e.Entry.Text, "status of 422") || strings.Contains(e.Entry.Text, "status of 424")
		if e.Entry.Level == "error" && !refused {
			b.errors = append(b.errors, e.Entry.Text+" at "+e.Entry.URL)
		}
	}
}

func run[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, 2*time.Minute)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatalf("%v, on a page that says: %s", err, b.text())
	}
	return result
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	run(b, chromedp.Steps(steps...))
}

func (b *tab) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.root + path))
}

// text is empty while a page loads.
func (b *tab) text() string {
	ctx, cancel := context.WithTimeout(b.ctx, 10*time.Second)
	defer cancel()
	text, _ := chromedp.Run(ctx, chromedp.Evaluate[string](`document.readyState == "complete" ? document.body.innerText : ""`))
	return strings.Join(strings.Fields(text), " ")
}

// await waits until the page shows a text.
func (b *tab) await(want string) {
	b.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !strings.Contains(b.text(), want); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("the page never showed %q: %s", want, b.text())
		}
	}
}

// click waits, as a person would, until a button that has just appeared takes clicks.
func (b *tab) click(selector string) {
	b.t.Helper()
	b.do(chromedp.WaitVisible(chromedp.CSS(selector)))
	harness.Eventually(b.t, selector+" takes clicks", func() bool { return b.read(selector, "getAnimations().length") == "0" })
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// fill types keys in place of what a field holds.
func (b *tab) fill(selector, keys string) {
	b.t.Helper()
	run(b, chromedp.Evaluate[bool](fmt.Sprintf(`(field => { field.focus(); field.select(); return true })(document.querySelector(%q))`, selector)))
	b.do(chromedp.KeyEvent(keys))
}

// read returns a property of an element.
func (b *tab) read(selector, property string) string {
	b.t.Helper()
	return run(b, chromedp.Evaluate[string](fmt.Sprintf(`String(document.querySelector(%q)?.%s)`, selector, property)))
}

// forget waits for an error that the test has caused, and passes over it.
func (b *tab) forget(text string) {
	b.t.Helper()
	harness.Eventually(b.t, "the browser reports "+text, func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		before := len(b.errors)
		b.errors = slices.DeleteFunc(b.errors, func(message string) bool { return strings.Contains(message, text) })
		return len(b.errors) < before
	})
}
