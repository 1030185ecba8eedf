package console

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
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
	return cmp.Or(map[string]string{
		"secret":         "A credential, such as an API key, a token, a private key or a password in a URL.",
		"private_key":    "A private key.",
		"card":           "The number of a payment card.",
		"iban":           "The international number of a bank account.",
		"us_ssn":         "A US Social Security number.",
		"email":          "An e-mail address.",
		"phone":          "A phone number.",
		"hidden_text":    "Characters that a person does not see, which can carry instructions for a model.",
		audit.OtherFinds: "Finds whose names had no room in the record.",
	}[name], "A match of the policy's own pattern with this name.")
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

// explainWithholding says what a rule for results kept from the agent, and why. It is empty if none did.
func explainWithholding(r client.Record) string {
	why := withholdingReason(r.WithheldBy)
	switch {
	case r.WithheldBy == "":
		return ""
	case relay.Class(r.Outcome) == relay.Blocked:
		return "The answer " + why + ". In its place the agent was told that the call ran, and why the answer is missing. The call counts as allowed."
	case r.Bundle != "": // Either of two policies may be in shadow mode, and the record does not say whose rule it was.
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
	case strings.HasSuffix(rule, "/results/max_bytes"):
		return "was larger than the policy allows"
	case strings.HasSuffix(rule, "/results/block"):
		return "held something that the policy blocks"
	}
	return "did not pass the rule named below"
}
