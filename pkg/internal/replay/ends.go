package replay

import (
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/trial"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// End is what a call certainly does to marks when it ends, and what it may do.
type End struct {
	// The marks were stored between At, when the server had answered, and Settled.
	At, Settled time.Time
	Caller      policy.Caller
	Sure, Maybe policy.Marking
}

// admit applies a call's first marks, and notes those of its end. It supposes that the
// upstream would have done what it did.
func (m *Memory) admit(c *Call, sure, maybe policy.Marking) {
	if maybe = maybe.With(c.Others); sure.Empty() && maybe.Empty() {
		return
	}
	now, maybe := c.Admitted(), c.owned(maybe)
	end := End{now.Add(millis(c.UpstreamMs)), c.Time.Add(millis(c.DurationMs)), c.caller(), sure.Regardless(), maybe.Regardless()}
	m.apply(end.Caller, end.Sure, end.Maybe, now)
	readsResult := slices.ContainsFunc(sure.Set, func(mark policy.Mark) bool { return len(mark.Parts) > 0 })
	switch succeeded := c.Outcome == audit.Outcome(relay.OK); {
	case c.Task:
		end = m.openEnd(end.Caller, sure.With(maybe), now.Add(account.TaskTime))
	case c.Outcome == audit.Unknown:
		end = m.openEnd(end.Caller, sure.With(maybe), now.Add(account.MaxTimeout))
	case succeeded && !readsResult && !c.inspected:
		end.Sure, end.Maybe = sure, maybe
	// No result is recorded, and one that is withheld or cannot be marked is no success. Nor does
	// a record say how a call would have ended that was never tried, or whose answer was withheld.
	case succeeded, c.Outcome == audit.Refused, c.Outcome == audit.Failed, c.Outcome == audit.Outcome(relay.Blocked):
		end.Maybe = maybe.With(onlyOnSuccess(sure))
	case !c.Relayed:
		return
	}
	m.Running = insertByTime(m.Running, end, func(e *End) time.Time { return e.At })
}

// owned gives each mark the scope that it had for the call.
func (c *Call) owned(m policy.Marking) policy.Marking {
	m = policy.Marking{Set: slices.Clone(m.Set), Clear: slices.Clone(m.Clear)}
	for i := range m.Set {
		m.Set[i].Scope = c.scope(m.Set[i].Scope)
	}
	for i := range m.Clear {
		m.Clear[i].Scope = c.scope(m.Clear[i].Scope)
	}
	return m
}

func onlyOnSuccess(m policy.Marking) policy.Marking {
	return policy.Marking{
		Set:   slices.DeleteFunc(slices.Clone(m.Set), func(mark policy.Mark) bool { return !mark.AfterSuccess }),
		Clear: slices.DeleteFunc(slices.Clone(m.Clear), func(u policy.Unmark) bool { return !u.AfterSuccess }),
	}
}

// openEnd returns an end that may come at any time up to latest.
func (m *Memory) openEnd(caller policy.Caller, maybe policy.Marking, latest time.Time) End {
	for _, mark := range maybe.Set {
		m.unsettle(caller, mark.MarkKey, false, latest)
		if mark.Per != "" { // It may respell a value that is marked.
			m.unsettle(caller, mark.MarkKey, true, latest)
		}
	}
	for _, cleared := range maybe.Clear {
		m.unsettle(caller, cleared.MarkKey, true, latest)
	}
	return End{At: latest, Caller: caller, Maybe: maybe}
}

// finish applies the ends that have come by now.
func (m *Memory) finish(now time.Time) {
	for len(m.Running) > 0 && !m.Running[0].At.After(now) {
		end := m.Running[0]
		m.Running = m.Running[1:]
		news := onlyOnSuccess(end.Sure)
		for _, mark := range news.Set {
			if m.Sure.State(end.Caller, mark.MarkKey, end.Settled).Until.IsZero() {
				m.unsettle(end.Caller, mark.MarkKey, true, end.Settled)
			}
		}
		for _, cleared := range news.Clear {
			m.unsettle(end.Caller, cleared.MarkKey, false, end.Settled)
		}
		m.apply(end.Caller, end.Sure, end.Maybe, end.At)
	}
}

// overtake takes a mark that is cleared, or may be, from the calls that are running. Only a
// firm mark is still set by a call that was admitted before.
func (m *Memory) overtake(id trial.MarkID, certain bool) {
	for i := range m.Running {
		end := &m.Running[i]
		lost := func(mark policy.Mark) bool { return !mark.Firm && trial.IDOf(end.Caller, mark.MarkKey) == id }
		for _, mark := range end.Sure.Set {
			if lost(mark) {
				end.Maybe.Set = append(end.Maybe.Set, mark)
			}
		}
		if end.Sure.Set = slices.DeleteFunc(end.Sure.Set, lost); certain {
			end.Maybe.Set = slices.DeleteFunc(end.Maybe.Set, lost)
		}
	}
}
