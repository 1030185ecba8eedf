package approval

import (
	"context"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// WaitOptions says how a call waits.
type WaitOptions struct {
	For time.Duration
	// Pause is the longest time between two looks at the store.
	Pause time.Duration
	// Gone is closed when the client has gone.
	Gone <-chan struct{}
}

// Wait watches a pending approval, and returns its state as soon as that is
// another, or else as last read. A fault of the store only costs one look.
func (st Store) Wait(ctx context.Context, r Ref, state State, p WaitOptions) State {
	end := time.Now().Add(p.For)
	// The last look is at the very end, and must not hold the answer up for long.
	ctx, cancel := context.WithDeadline(ctx, end.Add(2*time.Second))
	defer cancel()
	for pause := p.Pause / 4; state.Status == Pending && time.Now().Before(end); pause = min(2*pause, p.Pause) {
		select {
		case <-p.Gone:
			return state
		case <-time.After(min(pause, time.Until(end))):
		}
		if fresh, err := st.change(ctx, r, noteExpiry); err == nil {
			state = fresh
		}
	}
	return state
}

// noteExpiry lets the next repeat of a call that sees its approval expire open a
// new one.
func noteExpiry(_ *queue, s *State, now time.Time) error {
	if s.ExpiryReported || s.at(now).Status != Expired {
		return store.ErrUnchanged
	}
	s.ExpiryReported = true
	return nil
}

// Claim spends an approval on the call whose record has this id, and which ends
// within longest. The call may run only if the state returned is HeldBy it.
// After an error it may hold the claim unawares, and should GiveBack.
func (st Store) Claim(ctx context.Context, r Ref, call string, longest time.Duration) (State, error) {
	return st.change(ctx, r, func(q *queue, s *State, now time.Time) error {
		if s.at(now).Status != Approved {
			return noteExpiry(q, s, now)
		}
		s.Status, s.UsedBy, s.Used, s.Ended = Used, call, now, now.Add(longest)
		return nil
	})
}

// claimEnds returns when a claim's call ended, or the latest that it can. Only a process
// that owns its store runs a call for longer than account.MaxShortTimeout, so such a
// call that began before this process has died, and must not keep its claim for a day.
func (st Store) claimEnds(s State) time.Time {
	latest := st.Started.Add(account.MaxShortTimeout)
	if s.Used.Before(st.Started.Truncate(time.Millisecond)) && latest.Before(s.Ended) {
		return latest
	}
	return s.Ended
}

// HeldBy reports whether the call with this record holds the claim.
func (s State) HeldBy(call string) bool { return s.Status == Used && s.UsedBy == call }

// GiveBack undoes a claim whose call did not run. Only its holder can, and not
// once the same call has been asked for anew.
func (st Store) GiveBack(ctx context.Context, r Ref, call string) error {
	_, err := st.change(ctx, r, func(q *queue, s *State, _ time.Time) error {
		if !s.HeldBy(call) || q.latest(s.Digest) != s {
			return store.ErrUnchanged
		}
		s.Status, s.UsedBy, s.Used, s.Ended = Approved, "", time.Time{}, time.Time{}
		return nil
	})
	return err
}

// Finish notes that a claim's call has ended, so that the same call is from now
// on a new request.
func (st Store) Finish(ctx context.Context, r Ref, call string) error {
	_, err := st.change(ctx, r, func(_ *queue, s *State, now time.Time) error {
		if !s.HeldBy(call) || !now.Before(s.Ended) {
			return store.ErrUnchanged
		}
		s.Ended = now
		return nil
	})
	return err
}
