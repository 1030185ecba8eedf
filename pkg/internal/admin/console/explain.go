package console

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/alias"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/timetext"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

// explainDecision puts a record's decision and rule into words.
func explainDecision(r client.Record) string {
	why := cmp.Or(approvalReason(r.ApprovalStatus), bundleReason(r), namedReason(r.Rule), ruleReason(r))
	if r.ByBundle && r.BundlePolicy != "" {
		why = "The bundle's own policy decided. " + why
	}
	switch part := explainFollowUp(r); {
	case r.FollowUp && r.Decision == string(audit.Allow):
		why = part
	case part != "":
		why = part + " " + why
	}
	if r.Shadow {
		why += " The policy was in shadow mode, so this was only recorded, and not acted on."
	}
	return why
}

func approvalReason(status string) string {
	return map[string]string{
		"pending": "The policy asks a person about this call, and nobody had answered yet.",
		"denied":  "The policy asks a person about this call, and they denied it.",
		"expired": "The policy asks a person about this call, and the approval had expired.",
	}[status]
}

// bundleReason words the rules that mean something else for a call through a bundle.
func bundleReason(r client.Record) string {
	if r.Bundle == "" {
		return ""
	}
	return map[string]string{
		rules.RuleNoPolicy:   "The server had no policy in the bundle, or the bundle's own had been removed, and then every call is refused.",
		audit.ServerDisabled: "The server or the bundle was disabled.",
		audit.UnknownAlias:   "The call named none of the bundle's servers. The agent was told no more than that it is not available.",
	}[r.Rule]
}

func namedReason(rule string) string {
	return map[string]string{
		rules.RuleNoPolicy:      "The grant had no policy, and without one every call is refused.",
		rules.RuleHidden:        "The policy hides this tool. The agent was told no more than that it is not available.",
		rules.RuleDefaultDeny:   "The policy does not name this, and its default is to deny.",
		rules.RuleDefaultAllow:  "The policy does not name this, and its default is to allow.",
		rules.RuleAmbiguous:     "The name matches an entry of the policy only if letter case or spaces are ignored, so it was refused.",
		rules.RuleTooCostly:     "Checking the call against the policy would have taken more work than one decision may, so it was refused.",
		rules.RuleNotJudged:     "The gateway was too busy to check the call in time, or the client left first, so it was not run.",
		rules.RuleTooManyLimits: "More limits apply to this call than the gateway charges at once, so it was refused.",
		audit.NoCredit:          "The tenant had no credit and no free calls left.",
		audit.Pinned:            "The tool's definition was not the one that was pinned, and nobody had accepted the change.",
		audit.NoAccess:          "The agent's key or sign-in no longer gave access when the call was checked.",
		audit.NotConnected:      "The server takes each person's own account, and this person had none connected that worked.",
		audit.NotOwnKey:         "The server takes each person's own account, which a key that an admin made cannot use.",
		audit.UnknownSession:    "The call named a session that does not belong to this grant.",
		audit.UnknownTask:       "The request named a task by an id that the gateway did not give to this grant, or that is older than " + timetext.Format(account.TaskTime) + ".",
		audit.Malformed:         "The request came with the grant's key, but could not be read as exactly one MCP message, so no policy was asked.",
		audit.ServerDisabled:    "The server was disabled.",
		audit.NotReviewable:     "The policy asks a person about this call, but its arguments are too large or unclear for one to review.",
		audit.TooManyApprovals:  "The policy asks a person about this call, and the grant already had as many approvals pending as it may.",
		audit.GatewayError:      "The gateway met a fault of its own, such as a store that did not answer, and so relayed nothing.",
	}[rule]
}

func ruleReason(r client.Record) string {
	// A tool's name may hold anything, so only what follows it tells the kind of rule.
	kind := strings.TrimPrefix(r.Rule, "/tools/"+r.Tool)
	if _, merged, _ := alias.Split(kind); r.ByBundle && strings.HasPrefix(merged, r.Tool) {
		kind = strings.TrimPrefix(merged, r.Tool)
	}
	switch decision := audit.Disposition(r.Decision); {
	case decision == audit.Pending:
		return "The call is still running, or its instance ended before it could store the decision."
	case decision == audit.Limited:
		return "A limit had no room left for this call. The agent was told when to try again, unless the limit never resets."
	case decision == audit.Allow && r.Approval != "":
		return "A person approved this very call, and every limit had room."
	case decision == audit.Allow:
		return "The policy admits this, its conditions held, and every limit had room."
	case decision == audit.Approval:
		return "The policy asks a person about this call, and no approval was there for it to use."
	case stopsFind.MatchString(kind):
		return "What the agent sent held something that the policy looks for, or could not be searched."
	case strings.Contains(kind, "/require/"):
		return subjectOf(kind) + " did not meet a condition that the policy requires, or could not be judged."
	case strings.Contains(kind, "/deny_if/"), strings.Contains(kind, "/approve_if/"):
		return subjectOf(kind) + " met a condition on which the policy refuses, or could not be judged."
	case strings.Contains(kind, "/limits/"):
		return "A limit needs an argument, or a fact about the caller, that was absent or could not be counted."
	case strings.Contains(kind, "/mark/"), strings.Contains(kind, "/unmark/"):
		return "The call would have set or cleared a mark, but a value for it was absent or could not be judged, or there were too many."
	}
	return "The rule named below refused it."
}

// stopsFind matches the name of a condition that refuses what a detector finds.
var stopsFind = regexp.MustCompile(`/(?:deny_if|approve_if)/args[^/]*-detect$`)

// readsFact matches the name of a condition that reads no argument.
var readsFact = regexp.MustCompile(`/(?:require|deny_if|approve_if)/(?:not_)?(during$|marked-|caller\.)[^/]*$`)

// factOf names what a rule's condition reads, or is empty for an argument.
func factOf(rule string) string {
	found := readsFact.FindStringSubmatch(rule)
	if found == nil {
		return ""
	}
	return map[string]string{"during": "the time of the call", "marked-": "the state of a mark", "caller.": "the caller"}[found[1]]
}

func subjectOf(rule string) string {
	subject := cmp.Or(factOf(rule), "an argument")
	return strings.ToUpper(subject[:1]) + subject[1:]
}

func explainOutcome(r client.Record) string {
	if r.Method == audit.AnswerMethod {
		return map[string]string{"ok": "It was passed on.", "refused": "The server never saw it."}[r.Outcome]
	}
	return cmp.Or(map[string]string{
		"ok":             "The server answered.",
		"tool_error":     "The server ran the tool, which reported an error.",
		"rpc_error":      "The server answered with an error. The tool may have run.",
		"input_required": "The server asked for more input.",
		"withheld":       "The server answered, and a policy kept that from the agent.",
		"rejected":       "The server rejected the request.",
		"server_error":   "The server failed. The tool may have run.",
		"unreachable":    "The server could not be reached, so the call never left.",
		"timeout":        "The server did not answer in time. The tool may have run.",
		"cancelled":      "The agent went away before the answer.",
		"broken":         "The server's answer was cut short, too large or not MCP. The tool may have run.",
		"refused":        "The server never saw the call.",
		"unsupported":    "The gateway never relays this method.",
		"gateway_error":  "The gateway failed, and the call is not billed.",
	}[r.Outcome], "How it ended is not known. It may have run, and it is not billed.")
}
