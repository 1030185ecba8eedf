package replay

import (
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// maxWaitingBytes bounds the kept values of the calls that wait at one time. Further calls lose theirs.
const maxWaitingBytes = 512 << 10

// Queue takes calls in the order of their records, and replays them in the order in which they
// were admitted. It stops once the run is tired; Resume goes on.
func (r *Run) Queue(draft Draft, c Call) {
	held := len(c.Kept)
	for i := range r.Waiting {
		held += len(r.Waiting[i].Kept)
	}
	if held > maxWaitingBytes && c.WaitMs > 0 {
		c.Kept = nil
	}
	r.Waiting = insertByTime(r.Waiting, c, (*Call).Admitted)
	r.Reached = c.Time
	r.Resume(draft)
}

// Resume replays the calls that no later record can come before, until the run is tired.
func (r *Run) Resume(draft Draft) {
	for len(r.Waiting) > 0 && !r.Tired() && (r.Closed || !r.Waiting[0].Admitted().After(r.Reached)) {
		c := r.Waiting[0]
		r.Waiting = slices.Delete(r.Waiting, 0, 1)
		r.Judge(draft, c)
	}
}

// Done reports whether the run is Closed, and every call has been replayed.
func (r *Run) Done() bool { return r.Closed && len(r.Waiting) == 0 }

// insertByTime puts an item behind all that are not later.
func insertByTime[T any](items []T, item T, at func(*T) time.Time) []T {
	i := len(items)
	for i > 0 && at(&items[i-1]).After(at(&item)) {
		i--
	}
	return slices.Insert(items, i, item)
}

// DropEnded forgets the counts and marks that ended well before every call that is still to come.
func (r *Run) DropEnded(now time.Time) {
	if len(r.Waiting) > 0 && r.Waiting[0].Admitted().Before(now) {
		now = r.Waiting[0].Admitted()
	}
	r.Marks.finish(now)
	now = now.Add(-time.Minute)
	r.Used.DropEnded(now)
	r.Doubt.DropEnded(now)
	r.Marks.dropEnded(now)
}

// Suspect adds to the call's Others what another policy that it passed may have done.
func (r *Run) Suspect(draft, other Draft, c *Call) {
	req, ok := other.request(c)
	uses := other.MarkUses()
	if !ok || len(uses) == 0 {
		return
	}
	marking := anyMarking(uses)
	if !c.NameLost() {
		req.Budget = new(policy.Budget)
		d, _ := other.Replay(req, c.Admitted())
		marking = d.Marking
		r.spent += req.Budget.Spent()
	}
	read := draft.MarkUses()
	unread := func(name string) bool {
		return !slices.ContainsFunc(read, func(use policy.MarkUse) bool { return use.Reads && use.Name == name })
	}
	marking.Set = slices.DeleteFunc(marking.Set, func(m policy.Mark) bool { return unread(m.Name) })
	marking.Clear = slices.DeleteFunc(marking.Clear, func(u policy.Unmark) bool { return unread(u.Name) })
	c.Others = c.Others.With(marking)
}
