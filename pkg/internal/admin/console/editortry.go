package console

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/trial"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// tried is the answer to "Try".
type tried struct {
	control.Trial
	// Unknown is set if the server's scan has no such tool.
	Unknown bool
	// Bundle is set if the draft is a bundle's.
	Bundle bool
	// Shadowed is set if the draft's refusals are only recorded.
	Shadowed bool
	// Scene says what was supposed of the time, the caller and the marks, if they may matter.
	Scene string
	// Results words the draft's rules for the tool's results. Result is nil if none was given.
	Results []string
	Result  *triedResult
}

// Changes are the marks that the call would set or clear.
func (t tried) Changes() []trial.Change { return trial.Changes(t.Marking) }

// Why explains the trial's obstacle.
func (t tried) Why() string {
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
func (t tried) Verdict() string {
	if t.Obstacle == control.HeldByServer {
		return "approval"
	}
	return "deny"
}

// MayRun reports whether the call could get a result.
func (t tried) MayRun() bool {
	return t.Obstacle == control.HeldByServer || t.Obstacle == "" && (t.Shadowed || t.Effect != policy.Deny && t.Full == nil)
}

// SpentBy names the grants for which a limit has no room.
func (t tried) SpentBy() string { return listed(t.Spent) }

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
	call := control.DraftCall{Draft: e.Form.Policy, Policy: e.Live.ID, Tool: tool, Args: args, Given: trial.Given{
		Label: req.Posted("label"), Person: req.Posted("person"), Groups: req.postedLines("groups"), Marked: req.postedLines("marked"),
	}}
	if at := req.Posted("at"); at != "" {
		moment, err := readMoment("at", at)
		if err != nil {
			return err
		}
		call.At = moment.Past(req.now)
	}
	result, err := req.svc.TryCall(req.ctx, req.who, e.Name, call)
	if err != nil {
		return err
	}
	e.Trial = &tried{
		Trial: result, Unknown: e.lacks(tool), Bundle: e.Bundle != nil, Shadowed: e.Form.Policy.Shadow(),
		Scene: sceneOf(call, e.Needs()), Results: e.Form.ResultsOf(tool),
	}
	if text := req.Posted("result"); text != "" {
		if e.Trial.Result, err = e.tryResult(req, tool, text); err != nil {
			return err
		}
	}
	return e.show(req)
}

// Needs says which of the trial's fields can matter. In a bundle any can, for the servers' policies.
func (e *editor) Needs() form.Needs {
	switch {
	case e.Bundle != nil:
		return form.Needs{Time: true, Caller: true, Marks: true}
	case e.Form == nil:
		return form.Needs{}
	}
	return e.Form.Needs()
}

func sceneOf(call control.DraftCall, needs form.Needs) string {
	var parts []string
	if !call.At.IsZero() {
		parts = append(parts, "on "+call.At.UTC().Format("Monday 2006-01-02 at 15:04")+" UTC, without reading any count")
	} else if needs.Time {
		parts = append(parts, "at the present time")
	}
	if call.Person != "" {
		parts = append(parts, "for "+call.Person+" in "+cmp.Or(listed(call.Groups), "no group"))
	} else if needs.Caller {
		parts = append(parts, "for a grant with no person")
	}
	if len(call.Marked) > 0 {
		parts = append(parts, "as if only "+listed(call.Marked)+" had been marked")
	} else if needs.Marks {
		parts = append(parts, "as if nothing had been marked")
	}
	return strings.Join(parts, ", ")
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
