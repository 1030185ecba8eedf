package browser_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestFiguresAndDownloadsAgreeWithRealCalls(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		d.Clock.Freeze()
		d.Clock.Next(24 * time.Hour)
		shop := newShop(t)
		agent := d.Guard("shop", shop.URL, shopPolicy, "--approval-wait", "0")
		d.Guard("trial", shop.URL, `{"version":"1","default":"deny","mode":"shadow"}`).Call("list_orders", "")
		for _, tool := range []string{"save_note", "save_note", "save_note", "=cmd()", "create_refund"} {
			agent.Call(tool, "")
		}
		d.Must("approval", "deny", harness.JSON[[]client.Approval](d, "approval", "list")[0].ID)
		agent.Call("create_refund", "")
		v := signedIn(t, d, d.Token)
		// The calls are young, then in a subtotal, and then sealed.
		for _, wait := range []time.Duration{0, 5 * time.Minute, 20 * time.Minute} {
			d.Clock.Advance(wait)
			d.RunJobs()
			overview := v.get("").has("shop / agent", "trial / agent")
			for figure, rows := range map[string]int{"Allowed3": 3, "Limited1": 1, "Denied2": 2, "Held for approval1": 1} {
				if got := strings.Count(overview.follow(figure).source, `id="call-`); got != rows {
					t.Errorf("after %s, %s leads to %d rows", wait, figure, got)
				}
			}
		}
		d.Must("logs", "verify")
		for button, format := range map[string]string{"Download CSV": "csv", "Download JSON Lines": "jsonl"} {
			file, printed := v.get("").follow("Denied").follow(button), d.Must("logs", "--counted-as", "denied", "--format", format)
			if file.StatusCode != http.StatusOK || file.source != printed || !strings.Contains(printed, "=cmd()") {
				t.Errorf("the console's file is\n%s\nand the command's\n%s", file.source, printed)
			}
		}
	})
}
