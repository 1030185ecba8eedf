package console

import (
	"fmt"

	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// triedResult is what a draft does with a text that a tool returns.
type triedResult struct {
	// Rule and Reason are set if it is withheld.
	Rule, Reason string
	// Redacted is the text that the agent gets, unless that is the same.
	Redacted string
}

// tryResult asks the draft alone, and in a bundle not the server's policy.
func (e *editor) tryResult(req *request, tool, text string) (*triedResult, error) {
	text = plain.UnixLines(text)
	data := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":%s}]}}`, tree.AppendString(nil, text))
	return control.InPolicyTurn(req.ctx, len(e.Text)+len(data), func() (*triedResult, error) {
		inspected := e.Form.Policy.Results(policy.Request{Name: tool}).Inspect(policy.Message{Data: data, Done: req.ctx.Done()})
		tried := &triedResult{Rule: inspected.Rule, Reason: inspected.Reason}
		if inspected.Rule != "" || len(inspected.Found) == 0 {
			return tried, nil
		}
		message, err := tree.ParseJSON(inspected.Data)
		if err != nil {
			return nil, fmt.Errorf("reading a redacted result: %w", err)
		}
		// A pattern can match a key too, and then the message is shown whole.
		tried.Redacted = string(inspected.Data)
		if content := message.Get("result").Get("content"); content != nil && content.Items[0].Get("text") != nil {
			tried.Redacted = content.Items[0].Get("text").Text
		}
		return tried, nil
	})
}
