package approval

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// These keep a queue small, since a held call reads it again and again.
const (
	// maxOpen also counts approvals that were given and not yet used.
	maxOpen = 100
	// keptDenials still answer their calls; keptClosed are all the others.
	keptDenials, keptClosed = 40, 8
)

// queue is the document of one grant's approvals on one server, oldest first.
type queue struct {
	// Key is that of the digests.
	Key    secret.Box `json:"key"`
	States []State    `json:"states"`
	// Bundle names the grant's bundle, if it has one.
	Bundle string `json:"bundle,omitzero"`
}

func (q *queue) byID(id string) *State {
	if i := slices.IndexFunc(q.States, func(s State) bool { return s.ID == id }); i >= 0 {
		return &q.States[i]
	}
	return nil
}

// latest returns the one approval that speaks for a call, or nil.
func (q *queue) latest(digest string) *State {
	for i, s := range slices.Backward(q.States) {
		if s.Digest == digest {
			return &q.States[i]
		}
	}
	return nil
}

func (q *queue) count(status Status, now time.Time) (n int) {
	for _, s := range q.States {
		if s.at(now).Status == status {
			n++
		}
	}
	return n
}

func (q *queue) checkRoom(now time.Time) error {
	switch pending := q.count(Pending, now); {
	case pending >= MaxPending:
		return problem.Conflict.Errorf("this agent has %d approvals pending already, which is the most allowed. Repeat the call once some of them are decided", MaxPending)
	case pending+q.count(Approved, now) >= maxOpen:
		return problem.Conflict.Errorf("this agent has %d approvals pending or unused, which is the most allowed. Repeat the approved calls first", maxOpen)
	}
	return nil
}

// prune takes out the oldest approvals that are over, and returns them.
func (q *queue) prune(now time.Time) (dropped []State) {
	var (
		kept            []State
		denials, closed int
	)
	for _, s := range slices.Backward(q.States) {
		keep := true
		switch status := s.at(now).Status; {
		case status == Pending, status == Approved, status == Used && now.Before(s.Ended):
		case status == Denied && now.Before(s.Expires):
			denials++
			keep = denials <= keptDenials
		default:
			closed++
			keep = closed <= keptClosed
		}
		if keep {
			kept = append(kept, s)
		} else {
			dropped = append(dropped, s)
		}
	}
	slices.Reverse(kept)
	q.States = kept
	return dropped
}

// expire ends the approvals that are pending or unused, by any clock.
func (q *queue) expire(now time.Time) {
	for i := range q.States {
		if s := &q.States[i]; s.Status == Pending || s.Status == Approved {
			s.Status, s.Version = Expired, s.Version+1
			if now.Before(s.Expires) {
				s.Expires = now
			}
		}
	}
}

// digestKey returns the key of a queue's digests, giving a new queue one.
func (st Store) digestKey(ctx context.Context, r Ref, q *queue) (key []byte, err error) {
	purpose := "approvals/" + st.Tenant + "/" + r.Grant
	if q.Key != "" {
		return st.Ring.Open(ctx, purpose, q.Key)
	}
	key = []byte(secret.NewToken())
	q.Key, err = st.Ring.Seal(ctx, purpose, key)
	return key, err
}

// update is store.Update with a second try after a fault, which finds out what
// became of a write whose reply was lost. So change must know its own work.
func (st Store) update(ctx context.Context, r Ref, change func(*store.Item[queue]) error) error {
	_, err := store.Update(ctx, st.Docs, st.queueKey(r), change)
	if _, refused := errors.AsType[*problem.Error](err); err != nil && !refused {
		_, err = store.Update(ctx, st.Docs, st.queueKey(r), change)
	}
	return err
}

// change updates one approval's state and returns it as it now reads. One that
// has left its queue is over, and is returned unchanged.
func (st Store) change(ctx context.Context, r Ref, change func(q *queue, s *State, now time.Time) error) (State, error) {
	var state State
	err := st.update(ctx, r, func(it *store.Item[queue]) error {
		state = State{}
		s, now := it.Value.byID(r.ID), st.now()
		if s == nil {
			return store.ErrUnchanged
		}
		err := change(&it.Value, s, now)
		if err == nil {
			s.Version++
		}
		state = s.at(now)
		return err
	})
	if err != nil {
		return State{}, fmt.Errorf("changing approval %s: %w", r.ID, err)
	}
	if state.ID == "" {
		found, err := st.Get(ctx, r.ID)
		return found.State, err
	}
	return state, nil
}
