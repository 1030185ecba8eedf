// Package trial runs a file of cases against a policy, with counters in
// memory and a clock that the cases move. A mistake in the file is an error, so
// that no case passes by checking nothing.
package trial

import (
	"fmt"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// Case is a sequence of calls. It starts with empty counters, at Start.
type Case struct {
	Name  string
	steps []step
	// servers are those of the bundle whose policy is tested, if the file gives them.
	servers Servers
}

// Start is when every case begins: the start of a minute, a day, a week and a month.
func Start() time.Time { return time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC) }

type step struct {
	line    int
	request policy.Request
	caller  policy.Caller
	// at, unless zero, sets the clock; then after moves it.
	at                    time.Time
	after                 time.Duration
	times                 int
	approved              bool
	expect, rule, message string
	listed                *bool
}

// Result is how one case went.
type Result struct {
	Name string `json:"name"`
	// Line is that of the step that failed.
	Line int `json:"line,omitempty"`
	// Failure is empty if the case passed.
	Failure string `json:"failure,omitempty"`
}

// Run stops at the first call that does not go as expected.
func (c Case) Run(p *policy.Policy) Result {
	enforced, shadowed, now := Counts{}, Counts{}, Start()
	for _, s := range c.steps {
		if !s.at.IsZero() {
			now = s.at
		}
		now = now.Add(s.after)
		for i := range s.times {
			v, err := c.servers.Judge(p, s.request, now)
			if err != nil {
				return Result{c.Name, s.line, err.Error()}
			}
			failure := s.check(v, enforced, shadowed)
			if failure != "" && s.times > 1 {
				failure = fmt.Sprintf("call %d of %d: %s", i+1, s.times, failure)
			}
			if failure != "" {
				return Result{c.Name, s.line, failure}
			}
		}
	}
	return Result{Name: c.Name}
}

// admit takes a decision on to its limits, and returns what came of it and why.
func (s *step) admit(d policy.Decision, alias string, counts Counts) (string, policy.Decision) {
	for i, c := range d.Charges {
		// Only a global count is shared by two servers' policies, or by one and the bundle's.
		if !c.ByBundle && c.Scope != policy.ScopeGlobal {
			d.Charges[i].Counter = alias + "\x00" + c.Counter
		}
	}
	full := d.OverLimit()
	if full == nil && (d.Effect == policy.Allow || d.Effect == policy.Approval && s.approved) {
		d.Effect, full = policy.Allow, counts.Admit(s.caller, d.Charges)
	}
	if full != nil {
		return "limited", policy.Decision{Rule: full.Rule, Message: full.Message}
	}
	return d.Effect.String(), d
}

// check compares the step with what the call's record would say.
func (s *step) check(v Verdict, enforced, shadowed Counts) (failure string) {
	got, d := s.admit(v.Enforced, v.Alias, enforced)
	if d.Effect == policy.Allow {
		if recorded, why := s.admit(v.Shadowed, v.Alias, shadowed); why.Effect != policy.Allow || d.Rule == "" {
			got, d = recorded, why
		}
	}
	switch {
	case got != s.expect:
		return strings.TrimSuffix(fmt.Sprintf("expected %s, got %s by %s: %s", s.expect, got, d.Rule, d.Message), ": ")
	case s.rule != "" && d.Rule != s.rule:
		return fmt.Sprintf("expected the rule %s, got %s", s.rule, d.Rule)
	case !strings.Contains(d.Message, s.message):
		return fmt.Sprintf("expected a message with %q, got %q", s.message, d.Message)
	case s.listed != nil && *s.listed != v.Listed():
		return fmt.Sprintf("expected listed to be %t", *s.listed)
	default:
		return ""
	}
}
