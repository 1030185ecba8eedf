package e2e_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

const (
	shopWithMarks = `
version: "1"
default: deny
tools:
  find_orders: {mark: [{name: seen, after: success, for: 10m, per: ["result.orders[*].id"]}, {name: private, for: 1h}]}
  refund: {require: [{conditions: [{marked: seen, per: [args.order]}]}]}
`
	mailWithMarks = `
version: "1"
default: deny
tools:
  send: {deny_if: [{conditions: [{marked: private}], on_deny: No mail after reading orders.}]}
`
)

func TestARealClientMeetsItsMarksOnEveryServerOfABundle(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		shop, mail := harness.NewUpstreamWith(t, mcp.StreamableHTTPOptions{}, "refund"), harness.NewUpstream(t, "send")
		shop.Handle("find_orders", func(context.Context, json.RawMessage) string { return `{"orders":[{"id":"A-1"}]}` })
		for server, has := range map[string][2]string{"shop": {shop.URL, shopWithMarks}, "mail": {mail.URL, mailWithMarks}} {
			d.Must("server", "add", server, has[0])
			d.Push(server, has[1])
		}
		session := d.Bundle("team", "shop", "mail").Connect(t, nil)
		for _, c := range []struct {
			tool, order, says string
			refused           bool
		}{
			{"mail_send", "A-1", "A-1", false},
			{"shop_refund", "A-1", "seen", true},
			{"shop_find_orders", "", "A-1", false},
			{"shop_refund", "A-1", "A-1", false},
			{"shop_refund", "A-2", "seen", true},
			{"mail_send", "A-1", "No mail after reading orders.", true},
		} {
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: c.tool, Arguments: map[string]string{"order": c.order}})
			if text, _ := json.Marshal(result); err != nil || result.IsError != c.refused || !strings.Contains(string(text), c.says) {
				t.Fatalf("%+v: got %s, %v", c, text, err)
			}
		}
		if shop.Count("refund") != 1 || mail.Count() != 1 {
			t.Errorf("the servers got %d refunds and %d mails; want one of each", shop.Count("refund"), mail.Count())
		}
	})
}
