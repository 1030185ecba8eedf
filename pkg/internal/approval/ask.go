package approval

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// Call is a call that needs a person's consent.
type Call struct {
	// Facts are those of the approval that the call would open. Their Created is
	// when the call arrived, and their ID is unused so far.
	Facts Facts
	// Name is the tool's as it was sent, where Facts has it with something redacted.
	Name      string
	Why       string
	Arguments []byte
	TTL       time.Duration
}

// AskResult is the approval that speaks for a call.
type AskResult struct {
	Ref   Ref
	State State
	// Opened is set for the one call that opened it, with its canonical Arguments.
	Opened    *Facts
	Arguments jsontext.Value
}

// Ask returns the approval that speaks for a call, opening one if none does. It
// claims nothing. A call that cannot be put to a person is a problem, whose text
// is for the agent.
func (st Store) Ask(ctx context.Context, call Call) (AskResult, error) {
	switch {
	case len(call.Arguments) > MaxArguments:
		return AskResult{}, problem.Invalid.Errorf("its arguments are over %d KiB, too much for a person to review. Send less in one call", MaxArguments>>10)
	case max(len(call.Name), len(call.Facts.Tool)) > MaxTool:
		return AskResult{}, problem.Invalid.Errorf("the tool's name is over %d bytes long", MaxTool)
	}
	arguments, err := canonical(call.Arguments)
	if err != nil {
		return AskResult{}, problem.Invalid.Errorf("its arguments hold text that is not valid Unicode, and cannot be shown as they are")
	}
	call.Arguments = arguments
	a := &askProgress{approvals: st, call: call}
	ref := call.Facts.ref()
	err = st.update(ctx, ref, func(it *store.Item[queue]) error { return a.try(ctx, it) })
	opened := a.state.ID == ref.ID
	// After a fault the approval may be open, and would need its documents.
	if a.begun && (err == nil && !opened || problem.Conflict.Is(err)) {
		st.discard(ctx, ref)
	}
	if err != nil {
		return AskResult{}, fmt.Errorf("asking for approval: %w", err)
	}
	ref.ID = a.state.ID
	if !opened {
		return AskResult{Ref: ref, State: a.state}, nil
	}
	return AskResult{Ref: ref, State: a.state, Opened: &a.call.Facts, Arguments: arguments}, nil
}

// askProgress is what one Ask has done so far, kept across its tries.
type askProgress struct {
	approvals Store
	call      Call
	state     State
	// begun and written follow the documents that the queue will point to.
	begun, written bool
}

func (a *askProgress) try(ctx context.Context, it *store.Item[queue]) error {
	st, q, facts, now := a.approvals, &it.Value, a.call.Facts, a.approvals.now()
	key, err := st.digestKey(ctx, facts.ref(), q)
	if err != nil {
		return err
	}
	sum := digest(key, cmp.Or(a.call.Name, facts.Tool), a.call.Arguments)
	if s := q.latest(sum); s != nil {
		a.state = s.at(now)
		switch {
		case s.ID == facts.ID, st.answers(a.state, facts.Created, now):
			return store.ErrUnchanged
		case a.state.Status == Expired && !s.ExpiryReported:
			s.ExpiryReported = true
			return nil
		}
	}
	if err := q.checkRoom(now); err != nil {
		return err
	}
	a.state = State{ID: facts.ID, Digest: sum, Status: Pending, Expires: facts.Created.Add(a.call.TTL)}
	if err := a.writeDocuments(ctx, q); err != nil {
		return err
	}
	for _, over := range q.prune(now) {
		if err := st.archive(ctx, facts.ref(), over); err != nil {
			return err
		}
	}
	q.States, q.Bundle = append(q.States, a.state), facts.Bundle
	if until := st.keptUntil(a.state); until.After(it.Expires) {
		it.Expires = until
	}
	return nil
}

// answers reports whether a call that arrived at a time is answered by s rather
// than by a new approval. A repeat sent before the approved call had ended is
// that call again, and not a wish for a second run.
func (st Store) answers(s State, arrived, now time.Time) bool {
	switch s.Status {
	case Pending, Approved:
		return true
	case Denied:
		return now.Before(s.Expires)
	case Used:
		return arrived.Before(st.claimEnds(s))
	case Expired:
	}
	return false
}

func (st Store) keptUntil(s State) time.Time { return s.Expires.Add(st.Retention) }

// writeDocuments stores, once, all but the state. It comes first so that no
// approval is ever open that cannot be listed and read.
func (a *askProgress) writeDocuments(ctx context.Context, q *queue) (err error) {
	if a.written {
		return nil
	}
	st, facts := a.approvals, &a.call.Facts
	if a.begun {
		st.discard(ctx, facts.ref())
	}
	if facts.LastRan, err = st.lastRan(ctx, facts.ref(), q, a.state.Digest); err != nil {
		return err
	}
	a.begun = true
	const maxWhy, maxRule = 2000, 300
	facts.Rule = plain.Cut(facts.Rule, maxRule)
	var writes errgroup.Group
	// The jobs announce the approval if this request does not live to.
	writes.Go(func() error {
		account.Directory{Docs: st.Docs}.Watch(ctx, st.Tenant, st.now())
		return nil
	})
	writes.Go(func() error {
		return st.putContent(ctx, facts.ref(), Content{Why: plain.Cut(a.call.Why, maxWhy), Arguments: a.call.Arguments}, st.keptUntil(a.state))
	})
	// The store counts in seconds, and must not drop a listing early.
	for prefix, expires := range map[string]time.Time{allPrefix: st.keptUntil(a.state), pendingPrefix: a.state.Expires.Add(time.Second)} {
		writes.Go(func() error {
			_, err := store.Save(ctx, st.Docs, store.Item[entry]{Key: st.key(prefix + facts.ID), Expires: expires, Value: entry{Facts: *facts}})
			return err
		})
	}
	err = writes.Wait()
	a.written = err == nil
	return err
}

// discard removes the documents of an approval that was never opened. Any that
// it leaves are shown to nobody, and expire.
func (st Store) discard(ctx context.Context, r Ref) {
	for _, key := range []store.Key{st.key(pendingPrefix + r.ID), st.key(allPrefix + r.ID), st.contentKey(r)} {
		_ = store.Remove(ctx, st.Docs, key)
	}
}
