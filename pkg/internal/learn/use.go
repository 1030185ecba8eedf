package learn

import (
	"maps"
	"slices"
	"time"
)

// countedGrants is how many grants of one name are told apart.
const countedGrants = 100

// Use is the evidence for one name.
type Use struct {
	// Number stands for the name in a Count.
	Number      int
	Calls       int
	First, Last time.Time
	Grants      []int
	// Policies names those that the calls' grants have today, with "" for none.
	Policies []string
	// Errors counts the calls that the server answered with one, and Unnamed those that shadow mode's default would have refused.
	Errors, Unnamed int

	// Asked counts the calls about which a person was asked, and today's rules might not ask.
	Asked int
	// Unjudged names a policy whose approve_if cannot judge one of the calls.
	Unjudged string

	Peaks [len(windows)]Peak
	// Args is nil before the first call of a tool.
	Args *Argument
	// Blind counts the calls with arguments of which no value was kept, and BlindUntil is the last one's time.
	Blind      int
	BlindUntil time.Time
}

func (u *Use) add(c call, grant int) {
	if u.Calls++; u.Calls == 1 {
		u.First = c.Time
	}
	u.Last = c.Time
	if len(u.Grants) <= countedGrants {
		u.Grants = with(u.Grants, grant)
	}
	today := ""
	if c.today != nil {
		today = c.today.Name
	}
	u.Policies = with(u.Policies, today)
	if c.failed() {
		u.Errors++
	}
	if c.flagged() {
		u.Unnamed++
	}
}

// merge adds the calls of another name, for an entry that stands for both.
func (u *Use) merge(other *Use) {
	if u.Calls == 0 || other.First.Before(u.First) {
		u.First = other.First
	}
	if other.Last.After(u.Last) {
		u.Last = other.Last
	}
	u.Calls += other.Calls
	for _, grant := range other.Grants {
		u.Grants = with(u.Grants, grant)
	}
}

// with adds a member to a sorted set.
func with[T int | string](set []T, member T) []T {
	i, found := slices.BinarySearch(set, member)
	if found {
		return set
	}
	return slices.Insert(set, i, member)
}

// window is one of a limit's fixed windows.
type window struct {
	name   string
	length time.Duration
}

var windows = [...]window{{"minute", time.Minute}, {"hour", time.Hour}, {"day", 24 * time.Hour}}

// Count stands for one grant's calls of one tool in one window.
type Count struct {
	Grant, Tool, Window int
	Start               int64
}

// Peak is the largest count, and the start of the first window that had it.
type Peak struct {
	Calls int
	Start time.Time
}

// count counts a call when a limit would: one that waited for a person, when the wait ended.
func (r *Run) count(use *Use, c call, grant int) {
	at := c.Admitted()
	for i, w := range windows {
		start := at.Truncate(w.length)
		key := Count{grant, use.Number, i, start.Unix()}
		if r.Counts[key]++; r.Counts[key] > use.Peaks[i].Calls {
			use.Peaks[i] = Peak{r.Counts[key], start}
		}
	}
	if r.All.Calls%1000 == 0 {
		r.dropEndedWindows(c.Time)
	}
}

func (r *Run) dropEndedWindows(now time.Time) {
	maps.DeleteFunc(r.Counts, func(key Count, _ int) bool {
		return now.Sub(time.Unix(key.Start, 0)) > windows[key.Window].length+time.Minute
	})
}
