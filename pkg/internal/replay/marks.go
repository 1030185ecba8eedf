package replay

import (
	"maps"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/trial"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// anySpelling stands for a spelling that is not known. No real one is negative.
const anySpelling = -1

// Memory is what a replay knows of marks.
type Memory struct {
	// Sure holds the marks that are certainly set, and Maybe those that may be. In Maybe,
	// PerEach stands for any values.
	Sure, Maybe trial.Marks
	// Unsettled says until when a finding is in doubt, since a call's end may come before or after it.
	Unsettled map[Finding]time.Time
	// Running holds the ends that are still to come, the earliest first.
	Running []End
}

// Finding is that a mark is set, or that it is not.
type Finding struct {
	trial.MarkID
	Marked bool
}

func newMemory() Memory {
	return Memory{Sure: trial.Marks{}, Maybe: trial.Marks{}, Unsettled: map[Finding]time.Time{}}
}

// read returns those of the keys whose state is certain. One that the draft never sets
// is some other policy's, and always in doubt.
func (m *Memory) read(draft Draft, c *Call, keys []policy.MarkKey) policy.Marks {
	if len(keys) == 0 {
		return nil
	}
	marks, uses := policy.Marks{}, draft.MarkUses()
	for _, key := range keys {
		own := slices.ContainsFunc(uses, func(use policy.MarkUse) bool { return use.Sets && use.Name == key.Name })
		if state, certain := m.state(c.caller(), key, c.Admitted()); own && certain {
			marks[key] = state
		}
	}
	return marks
}

func (m *Memory) state(caller policy.Caller, key policy.MarkKey, now time.Time) (state policy.MarkState, certain bool) {
	state = m.Sure.State(caller, key, now)
	marked := !state.Until.IsZero()
	// A mark that may be set changes nothing if it would only prolong the certain one, or end before it.
	differs := func(key policy.MarkKey) bool {
		maybe := m.Maybe.State(caller, key, now)
		return !maybe.Until.IsZero() && (!marked || maybe.Spelling != state.Spelling && !maybe.Until.Before(state.Until))
	}
	anyValue := policy.MarkKey{Name: key.Name, Scope: key.Scope, Per: policy.PerEach}
	unsettled := now.Before(m.Unsettled[Finding{trial.IDOf(caller, key), marked}])
	return state, !unsettled && !differs(key) && (key.Per == "" || !differs(anyValue))
}

// apply does what is sure, and puts in doubt what may have been done.
func (m *Memory) apply(caller policy.Caller, sure, maybe policy.Marking, now time.Time) {
	for _, cleared := range maybe.Clear {
		id := trial.IDOf(caller, cleared.MarkKey)
		for per, state := range m.Sure[id] {
			m.doubt(id, per, state, now)
		}
		delete(m.Sure, id)
		m.overtake(id, false)
	}
	for _, cleared := range sure.Clear {
		id := trial.IDOf(caller, cleared.MarkKey)
		delete(m.Maybe, id)
		m.overtake(id, true)
	}
	m.Sure.Apply(caller, sure, now)
	for _, mark := range maybe.Set {
		m.doubt(trial.IDOf(caller, mark.MarkKey), mark.Per, policy.MarkState{Until: now.Add(mark.For), Spelling: mark.Spelling}, now)
	}
}

func (m *Memory) doubt(id trial.MarkID, per string, state policy.MarkState, now time.Time) {
	held := m.Maybe[id][per]
	m.Maybe.Set(id, per, state)
	if per == policy.PerEach || now.Before(held.Until) && held.Spelling != state.Spelling {
		m.Maybe[id][per] = policy.MarkState{Until: m.Maybe[id][per].Until, Spelling: anySpelling}
	}
}

func (m *Memory) unsettle(caller policy.Caller, key policy.MarkKey, marked bool, until time.Time) {
	if f := (Finding{trial.IDOf(caller, key), marked}); until.After(m.Unsettled[f]) {
		m.Unsettled[f] = until
	}
}

func (m *Memory) dropEnded(now time.Time) {
	m.Sure.DropEnded(now)
	m.Maybe.DropEnded(now)
	maps.DeleteFunc(m.Unsettled, func(_ Finding, until time.Time) bool { return !now.Before(until) })
}

// anyMarking returns all that a policy with these uses could do in one call.
func anyMarking(uses []policy.MarkUse) (m policy.Marking) {
	for _, use := range uses {
		key := policy.MarkKey{Name: use.Name, Scope: use.Scope}
		if use.Clears {
			m.Clear = append(m.Clear, policy.Unmark{MarkKey: key})
		}
		if use.Values > 0 {
			key.Per = policy.PerEach
		}
		if use.Sets {
			m.Set = append(m.Set, policy.Mark{MarkKey: key, For: use.For, Firm: true})
		}
	}
	return m
}
