package gateway

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// The methods here answer the agent and return false, to end a step.

// fail answers a request that the gateway cannot serve.
func (c *call) fail(what string, err error) bool {
	c.log(what, err)
	c.record.Decision, c.record.Rule, c.record.Outcome, c.record.Shadow = audit.Deny, audit.GatewayError, audit.Failed, false
	c.release()
	c.w.Header().Set("Retry-After", "5")
	c.message.Fail(c.w, http.StatusServiceUnavailable, mcp.CodeUnavailable,
		"The gateway could not use its store while "+what+", so nothing was run. Retry in a few seconds.", mcp.Details{ID: c.record.ID})
	return false
}

func (c *call) markRefused(rule string) {
	c.record.Decision, c.record.Rule, c.record.Outcome, c.record.Shadow = audit.Deny, rule, audit.Refused, false
}

// refuse answers with a decision. The record is stored first, so whoever sees
// the refusal finds it in the log.
func (c *call) refuse(decision audit.Disposition, rule, text string, details mcp.Details) bool {
	c.markRefused(rule)
	c.record.Decision = decision
	c.settle()
	details.Decision, details.ID = string(decision), c.record.ID
	if c.message == nil || c.message.Kind != mcp.Request {
		c.message.Fail(c.w, http.StatusForbidden, mcp.CodeRefused, text, details)
		return false
	}
	c.message.Refuse(c.w, text, details)
	return false
}

func (c *call) deny(rule, text string) bool { return c.refuse(audit.Deny, rule, text, mcp.Details{}) }

// limited answers a call for which a counter has no room.
func (c *call) limited(full policy.Charge) bool {
	text := sentence(full.Message) + " The call was not run"
	switch {
	case full.Max == 0:
		text += ", and waiting will not help: the limit allows none."
	case full.Amount > full.Max:
		text += fmt.Sprintf(", and waiting will not help: it needs %s, and the whole limit is %s.", full.Amount, full.Max)
	case full.End.IsZero():
		text += ", and waiting will not help: this limit never resets. Ask an administrator."
	default:
		return c.limitedUntil(full.Rule, text, full.End)
	}
	return c.refuse(audit.Limited, full.Rule, text, mcp.Details{})
}

func (c *call) limitedUntil(rule, text string, end time.Time) bool {
	seconds := max(int((end.Sub(c.g.Now())+time.Second-1)/time.Second), 1)
	text += fmt.Sprintf("; retry in %d s", seconds)
	if seconds > 120 {
		text += ", at " + end.UTC().Format("2006-01-02 15:04:05 UTC")
	}
	return c.refuse(audit.Limited, rule, text+".", mcp.Details{RetryAfterSeconds: seconds})
}

// sentence ends an author's text so that ours can follow it.
func sentence(text string) string {
	if text = strings.TrimSpace(text); strings.TrimRight(text, ".!?。") == text {
		return text + "."
	}
	return text
}
