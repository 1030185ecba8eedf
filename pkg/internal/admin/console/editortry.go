package console

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

// trial is the answer to "Try".
type trial struct {
	control.Trial
	// Unknown is set if the server's scan has no such tool.
	Unknown bool
	// Bundle is set if the draft is a bundle's.
	Bundle bool
}

// Why explains the trial's obstacle.
func (t trial) Why() string {
	if t.Bundle && t.Obstacle == audit.ServerDisabled {
		return "The bundle or the server is disabled."
	}
	return map[string]string{
		audit.Malformed:         "The gateway refuses to read such a call.",
		audit.NoAccess:          "The tenant is suspended.",
		audit.ServerDisabled:    "The server is disabled.",
		audit.UnknownAlias:      "The name does not start with the alias of one of the bundle's servers.",
		audit.NoCredit:          "The tenant has no credit left.",
		audit.Pinned:            "The server is pinned, and this tool is new or has changed. It is refused until someone accepts it.",
		audit.NotReviewable:     "The call is too large for a person to review.",
		control.RefusedByServer: "The server's policy in the bundle refuses the call, or has no room for it.",
		control.HeldByServer:    "The server's policy in the bundle asks a person about the call.",
		control.NeedsConsent:    "The server needs your consent before any call can reach it.",
	}[t.Obstacle]
}

// Verdict is what the obstacle does with the call.
func (t trial) Verdict() string {
	if t.Obstacle == control.HeldByServer {
		return "approval"
	}
	return "deny"
}

// SpentBy names the grants for which a limit has no room.
func (t trial) SpentBy() string { return listed(t.Spent) }

func tryCall(req *request) error {
	e, err := req.validDraft()
	if err != nil {
		return err
	}
	tool, args := req.Posted("tool"), jsontext.Value(cmp.Or(req.Posted("args"), "{}"))
	if tool == "" {
		return problem.Field("tool", "name the tool to try")
	}
	if !args.IsValid() || args.Kind() != '{' {
		return problem.Field("args", `the arguments must be one JSON object with no key twice, such as {"amount": 5}`)
	}
	tried, err := req.svc.TryCall(req.ctx, req.who, e.Name, control.DraftCall{Draft: e.Form.Policy, Policy: e.Live.ID, Tool: tool, Args: args})
	if err != nil {
		return err
	}
	e.Trial = &trial{tried, e.lacks(tool), e.Bundle != nil}
	return e.show(req)
}

func replayDraft(req *request) error {
	e, err := req.validDraft()
	if err != nil {
		return err
	}
	since, err := readMoment("since", req.Posted("since"))
	if err != nil {
		return err
	}
	in := client.ReplayRequest{PolicySource: client.PolicySource{Text: e.Text}, Policy: e.Live.Name, Since: since.Past(req.now)}
	replay, err := req.svc.ReplayPolicy(req.ctx, req.who, e.Name, in)
	if err != nil {
		return err
	}
	replay.Differences = first(replay.Differences, 100)
	e.Replay = &replay
	return e.show(req)
}
