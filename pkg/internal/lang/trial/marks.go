package trial

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/timetext"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// MarkID is one owner's mark, with all of its values. It names no server or policy,
// since all that the owner meets share the mark.
type MarkID struct {
	Name           string
	Scope          policy.Scope
	Owner, Session string
}

// IDOf returns the mark that a key stands for in a call of this caller.
func IDOf(caller policy.Caller, key policy.MarkKey) MarkID {
	id := MarkID{Name: key.Name, Scope: key.Scope}
	switch key.Scope {
	case policy.ScopeSession:
		id.Owner, id.Session = caller.Grant, caller.Session
	case policy.ScopeGrant:
		id.Owner = caller.Grant
	case policy.ScopePerson:
		id.Owner = caller.Person
	default:
	}
	return id
}

// Marks keeps marks in memory as the gateway's store does, each by its key's Per.
type Marks map[MarkID]map[string]policy.MarkState

// State returns the zero state for a mark that is not set at now.
func (t Marks) State(caller policy.Caller, key policy.MarkKey, now time.Time) policy.MarkState {
	if state := t[IDOf(caller, key)][key.Per]; now.Before(state.Until) {
		return state
	}
	return policy.MarkState{}
}

// Set stores one value of a mark, unless what is held lasts as long.
func (t Marks) Set(id MarkID, per string, state policy.MarkState) {
	if t[id] == nil {
		t[id] = map[string]policy.MarkState{}
	}
	if state.Until.After(t[id][per].Until) {
		t[id][per] = state
	}
}

// Apply clears what the marking clears, and then sets what it sets.
func (t Marks) Apply(caller policy.Caller, m policy.Marking, now time.Time) {
	for _, cleared := range m.Clear {
		delete(t, IDOf(caller, cleared.MarkKey))
	}
	for _, mark := range m.Set {
		t.Set(IDOf(caller, mark.MarkKey), mark.Per, policy.MarkState{Until: now.Add(mark.For), Spelling: mark.Spelling})
	}
}

// DropEnded forgets the marks that have ended by now.
func (t Marks) DropEnded(now time.Time) {
	for id, values := range t {
		maps.DeleteFunc(values, func(_ string, state policy.MarkState) bool { return !now.Before(state.Until) })
		if len(values) == 0 {
			delete(t, id)
		}
	}
}

// Change is what a call does to one mark, as it is shown to people.
type Change struct {
	Name                 string
	Scope                policy.Scope
	Clears, AfterSuccess bool
	For                  time.Duration
	// Values is how many of the call's values the mark is set for. Those that are
	// FromResult are not known yet.
	Values     int
	FromResult bool
}

// Changes lists a marking in the order in which it is applied.
func Changes(m policy.Marking) (changes []Change) {
	for _, cleared := range m.Clear {
		changes = append(changes, Change{Name: cleared.Name, Scope: cleared.Scope, Clears: true, AfterSuccess: cleared.AfterSuccess})
	}
	for _, mark := range m.Set {
		c := Change{Name: mark.Name, Scope: mark.Scope, AfterSuccess: mark.AfterSuccess, For: mark.For, FromResult: len(mark.Parts) > 0}
		i := slices.IndexFunc(changes, func(held Change) bool { held.Values = 0; return held == c })
		if i < 0 {
			i, changes = len(changes), append(changes, c)
		}
		if mark.Per != "" && !c.FromResult {
			changes[i].Values++
		}
	}
	return changes
}

// String is a phrase such as: sets "tested" for 30m, if the call succeeds (scope grant).
func (c Change) String() string {
	text := fmt.Sprintf("sets %q for %s", c.Name, timetext.Format(c.For))
	switch {
	case c.Clears:
		text = fmt.Sprintf("clears %q", c.Name)
	case c.FromResult:
		text += " on the values in the result"
	case c.Values == 1:
		text += " on 1 value"
	case c.Values > 1:
		text += fmt.Sprintf(" on %d values", c.Values)
	}
	if c.AfterSuccess {
		text += ", if the call succeeds"
	}
	return text + " (scope " + string(c.Scope) + ")"
}
