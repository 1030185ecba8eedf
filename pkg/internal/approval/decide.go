package approval

import (
	"context"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// Review is a person's answer.
type Review struct {
	Approve bool
	By      string
	Reason  string
}

// Decide records a verdict on a pending approval. One that was approved can
// still be denied until it is used. Anything else is a problem.
func (st Store) Decide(ctx context.Context, id string, v Review) (Approval, error) {
	if v.Reason = strings.TrimSpace(v.Reason); len(v.Reason) > MaxReason {
		return Approval{}, problem.Field("reason", "the reason has %d bytes; shorten it to %d", len(v.Reason), MaxReason)
	}
	a, err := st.Get(ctx, id)
	if err != nil {
		return Approval{}, err
	}
	to, when := Denied, st.now()
	if v.Approve {
		to = Approved
	}
	// What was written is told by more than its status: a call may have used it since.
	var tried bool
	stands := func(s State) bool {
		return tried && s.DecidedBy == v.By && s.Decided.Equal(when) && (s.Status == Denied) != v.Approve
	}
	a.State, err = st.change(ctx, a.Facts.ref(), func(_ *queue, s *State, now time.Time) error {
		if status := s.at(now).Status; status != Pending && (status != Approved || v.Approve) {
			return store.ErrUnchanged
		}
		s.Status, s.DecidedBy, s.Decided, s.Reason = to, v.By, when, v.Reason
		tried = true
		return nil
	})
	if err != nil {
		return Approval{}, err
	}
	if !stands(a.State) {
		return Approval{}, a.State.tooLate()
	}
	_ = store.Remove(ctx, st.Docs, st.key(pendingPrefix+a.Facts.ID)) // Listings check each copy against its queue.
	return a, nil
}

func (s State) tooLate() error {
	const layout = "2006-01-02 15:04:05 UTC"
	switch s.Status {
	case Expired:
		return problem.Conflict.Errorf("approval %s expired at %s; the agent has to ask again", s.ID, s.Expires.Format(layout))
	case Used:
		return problem.Conflict.Errorf("approval %s was approved by %q and used at %s", s.ID, s.DecidedBy, s.Used.Format(layout))
	default:
		return problem.Conflict.Errorf("approval %s was %s already, by %q at %s", s.ID, s.Status, s.DecidedBy, s.Decided.Format(layout))
	}
}
