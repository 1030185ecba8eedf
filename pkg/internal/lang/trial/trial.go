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
	counts, now := Counts{}, Start()
	for _, s := range c.steps {
		if !s.at.IsZero() {
			now = s.at
		}
		now = now.Add(s.after)
		for i := range s.times {
			failure := s.run(p, counts, now)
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

func (s *step) run(p *policy.Policy, counts Counts, now time.Time) (failure string) {
	d := p.Evaluate(s.request, now)
	got := d.Effect.String()
	if over := d.OverLimit(); over != nil {
		got, d.Rule, d.Message = "limited", over.Rule, over.Message
	} else if d.Effect == policy.Allow || d.Effect == policy.Approval && s.approved {
		if full := counts.Admit(s.caller, d.Charges); full != nil {
			got, d.Rule, d.Message = "limited", full.Rule, full.Message
		} else {
			got = "allow"
		}
	}
	switch {
	case got != s.expect:
		return strings.TrimSuffix(fmt.Sprintf("expected %s, got %s by %s: %s", s.expect, got, d.Rule, d.Message), ": ")
	case s.rule != "" && d.Rule != s.rule:
		return fmt.Sprintf("expected the rule %s, got %s", s.rule, d.Rule)
	case !strings.Contains(d.Message, s.message):
		return fmt.Sprintf("expected a message with %q, got %q", s.message, d.Message)
	case s.listed != nil && *s.listed != p.Lists(s.request.Kind, s.request.Name):
		return fmt.Sprintf("expected listed to be %t", *s.listed)
	default:
		return ""
	}
}
