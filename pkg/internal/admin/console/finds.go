package console

import (
	"fmt"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// find is what one detector or pattern found in a call.
type find struct {
	Name, Meaning string
	Times         int
}

func findsOf(found map[string]int) (finds []find) {
	for _, name := range audit.FindNames(found) {
		finds = append(finds, find{name, meaningOfFind(name), found[name]})
	}
	return finds
}

func meaningOfFind(name string) string {
	if name == audit.OtherFinds {
		return "Finds whose names had no room in the record."
	}
	return sentence(rules.DescribeFind(name))
}

// foundBadge marks a call in a list.
func foundBadge(found map[string]int) string {
	const named = 2
	names := audit.FindNames(found)
	if len(names) > named {
		return fmt.Sprintf("found %s and %d more", strings.Join(names[:named], ", "), len(names)-named)
	}
	return "found " + strings.Join(names, ", ")
}

// explainFollowUp says what a record is of, if that is only a part of a call.
func explainFollowUp(r client.Record) string {
	switch {
	case r.Method == audit.AnswerMethod && r.FollowUp:
		return "This is the client's answer to a question of the server. It has a record because something was found in it, and is not billed."
	case r.Method == audit.AnswerMethod:
		return "This is the client's answer to a question of the server, which the policy judges like a call's arguments."
	case r.FollowUp:
		return "This is a request for the task of an earlier call. It has a record because something was found or withheld, and is not billed."
	}
	return ""
}

// explainWithholding says what a rule for results kept from the agent, and why. It is empty if none did.
func explainWithholding(r client.Record) string {
	why := withholdingReason(r.WithheldBy)
	switch {
	case r.WithheldBy == "":
		return ""
	case relay.Class(r.Outcome) == relay.Blocked:
		return "The answer " + why + ". In its place the agent was told why it is missing."
	case r.Bundle != "": // Such a record does not tell the mode of the rule's policy.
		return "A message from the server " + why + ". If that policy was in shadow mode, this was only recorded. " +
			"Otherwise the message was a notification or a question, and was dropped. No policy withheld the answer."
	case r.Shadow:
		return "A message from the server " + why + ", and would have been withheld if the policy were enforced."
	}
	return "A notification or a question from the server " + why + ", so it was dropped. The policy did not withhold the answer."
}

// withholdingReason completes "The answer …".
func withholdingReason(rule string) string {
	switch {
	case rule == rules.RuleTooCostly:
		return "would have taken more work to inspect than one message may"
	case rule == policy.RuleUnreadable:
		return "could not be inspected, since it was not one JSON object"
	case strings.HasSuffix(rule, "/results/max_bytes"):
		return "was larger than the policy allows"
	case strings.HasSuffix(rule, "/results/block"):
		return "held something that the policy blocks"
	}
	return "did not pass the rule named below"
}
