package learn

import (
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/replay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// call is a record as the learnt policy would see it.
type call struct {
	replay.Call
	name Name
	// request has the call's arguments as far as they are known.
	request policy.Request
	// ofBundle is set if a bundle's own policy is learnt.
	ofBundle bool
	// then is what has become of the policy that it was made under, and today is its grant's. Either may be nil.
	then, today *Policy
}

// read reports false for a record that no policy of the subject would see.
func (r *Run) read(recorded replay.Call) (call, bool) {
	req, ok := recorded.Request(kindOf(recorded.Record), r.subject.Bundle)
	c := call{Call: recorded, name: Name{req.Kind, req.Name}, request: req, ofBundle: r.subject.Bundle != nil}
	return c, ok && recorded.Method != ""
}

func kindOf(record audit.Record) policy.Kind {
	switch record.Method {
	case mcp.MethodCallTool:
		return policy.Tool
	case "prompts/get":
		return policy.Prompt
	case "resources/read", "resources/subscribe", mcp.MethodListen:
		return policy.Resource
	case "completion/complete":
		// The record does not say which of the two was completed, but its rule or its name does.
		template := strings.Contains(record.Tool, "://") || strings.Contains(record.Tool, "{")
		if strings.HasPrefix(record.Rule, "/resources/") || template && !strings.HasPrefix(record.Rule, "/prompts/") {
			return policy.Resource
		}
		return policy.Prompt
	}
	return policy.Method
}

func (c call) listens() bool { return c.Method == mcp.MethodListen }

func (c call) ran() bool { return c.Outcome != audit.Refused && c.Outcome != audit.Failed }

// failed reports whether a call that ran is known to have come to nothing.
func (c call) failed() bool {
	return c.Outcome != audit.Unknown && relay.Class(c.Outcome) != relay.OK && relay.Class(c.Outcome) != relay.InputRequired
}

// own reports whether the record's rule is in the kind of policy that is learnt. The other
// policy of a bundle's call stays as it is.
func (c call) own() bool { return c.ByBundle == c.ofBundle }

func (c call) neededApproval() bool {
	return c.own() && (c.Decision == audit.Approval || c.Approval != "" && !c.Shadow && c.Decision != audit.Limited)
}

// flagged reports whether shadow mode would have refused the call, for whatever reason.
func (c call) flagged() bool {
	return c.own() && (c.Decision == audit.Deny || c.Decision == audit.Limited)
}

func (c call) policyName() string {
	if c.ofBundle {
		return c.BundlePolicy
	}
	return c.Policy
}

func (c call) policyVersion() int {
	if c.ofBundle {
		return c.BundlePolicyVersion
	}
	return c.PolicyVersion
}

// Reason is why a call was not learnt from.
type Reason int

const (
	refused Reason = iota
	flaggedInShadow
	refusedToday
	unwritable
	oneTooMany
)

// Omission is a reason, with the rule or the name that it is about.
type Omission struct {
	Reason Reason
	About  string
}

// omission says why the call is not to be learnt from. That shadow mode's default would
// have refused it is no reason: such a policy is how calls are gathered for learning.
func (r *Run) omission(c call) (why Omission, omitted bool) {
	switch {
	case !c.ran():
		return Omission{Reason: refused}, true
	case c.flagged() && c.Rule != rules.RuleDefaultDeny:
		return Omission{flaggedInShadow, c.Rule}, true
	}
	rule := c.today.refuses(c, r.subject.Bundle)
	if rule == rules.RuleDefaultDeny || rule == rules.RuleHidden || rule == rules.RuleAmbiguous {
		rule = c.name.Text + " " + rule
	}
	return Omission{refusedToday, rule}, rule != ""
}

func (r *Run) omit(why Omission) {
	const maxOmissions, longest = 100, 200
	why.About = plain.Cut(why.About, longest)
	if _, known := r.Omitted[why]; !known && len(r.Omitted) >= maxOmissions {
		why.About = ""
	}
	r.Omitted[why]++
}

// LeftOut counts the calls that were not learnt from.
func (r *Run) LeftOut() (calls int) {
	for _, n := range r.Omitted {
		calls += n
	}
	return calls
}
