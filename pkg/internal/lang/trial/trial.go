// Package trial runs a file of cases against a policy, with counts and marks in
// memory and a clock that the cases move. A mistake in the file is an error, so
// that no case passes by checking nothing.
package trial

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// Case is a sequence of calls. It starts with empty counts and no marks, at Start.
type Case struct {
	Name  string
	steps []step
	// servers are those of the bundle whose policy is tested, if the file gives them.
	servers Servers
}

// Start is when every case begins: the start of a minute, a day, a week and a month.
func Start() time.Time { return time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC) }

type step struct {
	line     int
	request  policy.Request
	caller   policy.Caller
	identity policy.Identity
	ending   ending
	contents contents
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
	scene := newScene(Start())
	for _, s := range c.steps {
		if !s.at.IsZero() {
			scene.Now = s.at
		}
		scene.Now, scene.identity, scene.caller = scene.Now.Add(s.after), s.identity, s.caller
		for i := range s.times {
			v, err := c.servers.Judge(p, s.request, scene)
			if err != nil {
				return Result{c.Name, s.line, err.Error()}
			}
			failure := s.check(v, scene)
			if failure != "" && s.times > 1 {
				failure = fmt.Sprintf("call %d of %d: %s", i+1, s.times, failure)
			}
			if failure != "" {
				return Result{c.Name, s.line, asWritten(failure)}
			}
		}
	}
	return Result{Name: c.Name}
}

// check makes the call, and compares the step with what its record would say.
func (s *step) check(v Verdict, scene *Scene) (failure string) {
	r := scene.Admit(v, s.approved)
	got, answer := r.Effect.String(), scene.end(v, r, s.ending)
	if r.Limited {
		got = "limited"
	} else if answer.Withheld() && r.Effect == policy.Allow {
		got, r.Rule, r.Message = withheld, cmp.Or(answer.Rule, r.Rule), answer.Reason
	}
	switch {
	case got != s.expect:
		return strings.TrimSuffix(fmt.Sprintf("expected %s, got %s by %s: %s", s.expect, got, r.Rule, r.Message), ": ")
	case s.rule != "" && r.Rule != s.rule:
		return fmt.Sprintf("expected the rule %s, got %s", s.rule, r.Rule)
	case !strings.Contains(r.Message, s.message):
		return fmt.Sprintf("expected a message with %q, got %q", s.message, r.Message)
	case s.listed != nil && *s.listed != v.Listed():
		return fmt.Sprintf("expected listed to be %t", *s.listed)
	default:
		return s.contents.check(v, answer)
	}
}
