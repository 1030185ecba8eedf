package trial

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// The outcomes of a call that is let through.
const (
	success       = "success"
	failed        = "error"
	timedOut      = "timeout"
	inputRequired = "input_required"
	// declined is an HTTP 401, 403 or 429.
	declined    = "declined"
	unreachable = "unreachable"
)

// withheld is what a step expects of a call that runs, but whose answer the agent is not given.
const withheld = "withheld"

// ending is what a step supposes that the server does.
type ending struct {
	outcome string
	// reply is nil if none comes, and has an empty result unless one is given.
	reply Reply
	given bool
}

func (e ending) refund(c policy.Charge) policy.Amount {
	switch e.outcome {
	case unreachable:
		return c.Amount
	case declined, inputRequired:
		return c.Refundable
	default:
		return 0
	}
}

func (r *reader) ending(n *tree.Node, expect string) ending {
	outcome := n.Get("outcome")
	stated := r.Word(outcome, `"outcome"`, success, failed, timedOut, inputRequired, declined, unreachable)
	result, key := r.result(n)
	implied := replyWith(result).outcome()
	e := ending{outcome: cmp.Or(stated, implied, success), given: key != ""}
	if e.given || e.outcome == success {
		e.reply = replyWith(result)
	}
	switch {
	case expect != "allow" && expect != withheld && expect != "" && (key != "" || outcome != nil):
		r.Errorf(n.Pos, `a call that gets %q is not relayed, so it has no %q`, expect, cmp.Or(key, "outcome"))
	case implied != "" && e.outcome != implied:
		r.Errorf(outcome.Pos, `"outcome" is %q, but the "mcp_result" is that of %q`, e.outcome, implied)
	case key != "" && e.outcome != success && e.outcome != failed && implied == "":
		r.Errorf(outcome.Pos, `a call whose outcome is %q has no %q`, e.outcome, key)
	case expect == withheld && e.reply == nil:
		r.Errorf(n.Pos, `only a result, or the answer of a call that succeeds, can be withheld; this one has no result, and its outcome is %q`, e.outcome)
	}
	return e
}

// result returns the step's result, and the key that gave it, if one did.
func (r *reader) result(n *tree.Node) (result []byte, key string) {
	result = []byte(`{"content":[]}`)
	for _, m := range n.Members {
		switch m.Key {
		case "result":
			r.checkStructured(m.Value)
			result = fmt.Appendf(nil, `{"content":[],"structuredContent":%s}`, m.Value.JSON())
		case "result_text":
			result = textResult(r.Text(m.Value, `"result_text"`))
		case "mcp_result":
			r.checkWhole(m.Value)
			result = m.Value.JSON()
		default:
			continue
		}
		if key != "" {
			r.Errorf(m.Pos, "give only one of %q and %q", key, m.Key)
		}
		if key = m.Key; !jsontext.Value(result).IsValid() {
			r.Errorf(m.Value.Pos, "%q repeats a key", key)
		}
	}
	return result, key
}

// checkStructured refuses what was probably meant for another key, and would set no mark here.
func (r *reader) checkStructured(n *tree.Node) {
	content := n.Get("content")
	blocks := content != nil && len(content.Items) > 0 && content.Items[0].Get("type") != nil && content.Items[0].Get("text") != nil
	switch {
	case n.Kind != tree.Object && n.Kind != tree.Array:
		r.Errorf(n.Pos, `"result" must be an object or a list, not %s; give a text block as "result_text", and a failure as "outcome": "error"`, n.Describe())
	case blocks || n.Get("structuredcontent") != nil || n.Get("iserror") != nil:
		r.Errorf(n.Pos, `"result" becomes the structuredContent, but this looks like a whole MCP result; give it as "mcp_result"`)
	}
}

func (r *reader) checkWhole(n *tree.Node) {
	keys := []string{"content", "structuredContent", "isError", "resultType", "contents", "messages"}
	if r.Is(n, tree.Object, `"mcp_result"`) && !slices.ContainsFunc(n.Members, func(m tree.Member) bool { return slices.Contains(keys, m.Key) }) {
		r.Errorf(n.Pos, `"mcp_result" has no "content", "structuredContent" or "isError"; give a tool's own data as "result"`)
	}
}
