package policy

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
)

// Marking is what a call does to marks. Once its charges have succeeded, apply Regardless. Before
// the agent gets its answer, apply OnSuccess, or if it did not succeed Regardless again. Each time,
// Clear comes before Set.
type Marking struct {
	Set   []Mark   `json:"set,omitempty"`
	Clear []Unmark `json:"clear,omitempty"`
}

// Mark sets a mark for a time, unless it lasts longer already.
type Mark struct {
	MarkKey
	// Spelling is a hash of the values as they are spelt, and is never negative.
	Spelling     int64
	For          time.Duration
	AfterSuccess bool
	// Firm says to set it even if the mark has been cleared since the call was admitted.
	Firm bool
	Rule string
	// Parts is set while some of the values are still to come from the result. Per is then PerEach.
	Parts []MarkPart `json:",omitempty"`
}

// MarkPart is one of the values that a mark is for.
type MarkPart struct {
	// Result, unless empty, is the path at which the result will have the value.
	Result string
	// Loose and Exact are hashes of a value that is known.
	Loose, Exact string
}

// Unmark clears a mark, for all values. Its Per is empty.
type Unmark struct {
	MarkKey
	AfterSuccess bool
}

// Empty reports whether nothing is set or cleared.
func (m Marking) Empty() bool { return len(m.Set)+len(m.Clear) == 0 }

// With returns what m and other do together.
func (m Marking) With(other Marking) Marking {
	if other.Empty() {
		return m
	}
	both := Marking{slices.Clone(m.Set), slices.Clone(m.Clear)}
	for _, mark := range other.Set {
		both.set(mark)
	}
	for _, u := range other.Clear {
		both.clear(u)
	}
	return both
}

// set keeps one entry for each mark and moment, with the longest time.
func (m *Marking) set(mark Mark) {
	for i := range m.Set {
		held := &m.Set[i]
		if held.MarkKey == mark.MarkKey && held.AfterSuccess == mark.AfterSuccess && slices.Equal(held.Parts, mark.Parts) {
			firm := held.Firm || mark.Firm
			if mark.For > held.For {
				*held = mark
			}
			held.Firm = firm
			return
		}
	}
	m.Set = append(m.Set, mark)
}

// clear keeps one entry for each mark, which does not wait if any does not.
func (m *Marking) clear(u Unmark) {
	if i := slices.IndexFunc(m.Clear, func(held Unmark) bool { return held.MarkKey == u.MarkKey }); i >= 0 {
		m.Clear[i].AfterSuccess = m.Clear[i].AfterSuccess && u.AfterSuccess
		return
	}
	m.Clear = append(m.Clear, u)
}

// tooManyValues reports whether more marks for values are set than one call may.
func (m *Marking) tooManyValues() bool {
	values := 0
	for i := range m.Set {
		if m.Set[i].Per != "" {
			values++
		}
	}
	return values > rules.MaxMarkValues
}

// Regardless returns what is done whatever comes of the call.
func (m Marking) Regardless() Marking {
	return Marking{
		slices.DeleteFunc(slices.Clone(m.Set), func(mark Mark) bool { return mark.AfterSuccess }),
		slices.DeleteFunc(slices.Clone(m.Clear), func(u Unmark) bool { return u.AfterSuccess }),
	}
}

// OnSuccess returns all that is done when the call succeeds with result, the JSON of a JSON-RPC
// result. Its error, a sentence for the agent, means that the answer must be withheld.
func (m Marking) OnSuccess(result []byte) (Marking, error) {
	done := Marking{Clear: m.Clear}
	var waiting []Mark
	for _, mark := range m.Set {
		mark.AfterSuccess = true
		if len(mark.Parts) > 0 {
			waiting = append(waiting, mark)
		} else {
			done.set(mark)
		}
	}
	var read *rules.Result
	var err error
	for _, mark := range waiting {
		if read == nil {
			read, err = rules.ReadResult(result)
		}
		if err == nil {
			err = done.setFrom(read, mark)
		}
		if err != nil {
			return Marking{}, fmt.Errorf("The mark %s could not be set from the result: %w.", tree.Quote(mark.Name), err) //nolint:revive,staticcheck // The agent reads it.
		}
	}
	return done, nil
}

func (m *Marking) setFrom(result *rules.Result, mark Mark) error {
	waiting := make(rules.Values, len(mark.Parts))
	for i, part := range mark.Parts {
		waiting[i] = rules.Value(part)
	}
	all, err := waiting.Fill(result)
	if err != nil {
		return err
	}
	if len(all) == 0 && mark.Firm && !result.HasJSON() {
		return errors.New("it holds no JSON, either as structuredContent or as a single text")
	}
	for _, values := range all {
		m.set(mark.of(values))
	}
	if len(all) > 0 && m.tooManyValues() {
		return errTooManyValues
	}
	return nil
}

var errTooManyValues = fmt.Errorf("the call has more than %d values to mark; ask for fewer at a time", rules.MaxMarkValues)

// deniedMarking works out the call's Marking. What a mark needs and cannot judge refuses the call.
func (c *call) deniedMarking(matched []*rules.Rule) bool {
	marking := &c.decision.Marking
	for _, rule := range matched {
		for _, u := range rule.Unmarks {
			if !c.args.Spend(1+len(marking.Clear), pricePredicate) || c.deniedAsUnclear(c.args.Facts.Owned(u.Scope), u.ID) {
				return true
			}
			marking.clear(Unmark{markKey(u.Key(&c.args.Facts, nil)), u.AfterSuccess})
		}
		for _, m := range rule.Marks {
			if c.deniedSetting(m) {
				return true
			}
		}
	}
	return false
}

func (c *call) deniedSetting(m *rules.Mark) bool {
	j := rules.AllHold(m.Conditions, c.args)
	if !c.args.Spend(1, pricePredicate) || c.deniedAsUnclear(j, m.ID) {
		return true
	}
	if j.Truth == rules.False {
		return false
	}
	all, known := m.Values(c.args)
	if c.deniedAsUnclear(known, m.ID) {
		return true
	}
	marking := &c.decision.Marking
	mark := Mark{MarkKey: markKey(m.Key(&c.args.Facts, nil)), For: m.For, AfterSuccess: m.AfterSuccess, Firm: m.Firm, Rule: m.ID}
	if known.Truth == rules.Unknown {
		if len(m.Per) > 0 {
			mark.Per = PerEach
		}
		marking.set(mark)
	}
	for _, values := range all {
		if !c.args.Spend(1, priceWords+priceCharge*len(marking.Set)) {
			return true
		}
		marking.set(mark.of(values))
		if marking.tooManyValues() {
			return c.deny(m.ID, "The mark "+tree.Quote(m.Name)+" cannot be set: "+errTooManyValues.Error()+".")
		}
	}
	return false
}

// of returns the mark for these values.
func (m Mark) of(values rules.Values) Mark {
	if !values.Waiting() {
		m.Per, m.Spelling, m.Parts = values.Per(), values.Spelling(), nil
		return m
	}
	m.Per, m.Parts = PerEach, make([]MarkPart, len(values))
	for i, v := range values {
		m.Parts[i] = MarkPart(v)
	}
	return m
}
