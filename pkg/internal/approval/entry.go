package approval

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// entry is an approval's own document. Its state is the queue's for as long as
// the queue has it, and then Last. With neither, it was never opened.
type entry struct {
	Facts Facts  `json:"facts"`
	Last  *State `json:"last,omitzero"`
	// Announced is set, in the pending copy, once its notifications are stored.
	Announced bool `json:"announced,omitzero"`
}

// lastRun remembers when a call last ran, once its approval has left the queue.
type lastRun struct {
	At time.Time `json:"at"`
}

// copyToEntry copies a state into its approval's own document.
func (st Store) copyToEntry(ctx context.Context, s State) error {
	_, err := store.Update(ctx, st.Docs, st.key(allPrefix+s.ID), func(it *store.Item[entry]) error {
		if last := it.Value.Last; !it.Exists() || last != nil && last.Version >= s.Version {
			return store.ErrUnchanged
		}
		it.Value.Last = &s
		return nil
	})
	return err
}

// archive keeps what is known of an approval that is about to leave its queue.
func (st Store) archive(ctx context.Context, r Ref, s State) error {
	if err := st.copyToEntry(ctx, s); err != nil || s.Status != Used {
		return err
	}
	_, err := store.Update(ctx, st.Docs, st.lastRunKey(r, s.Digest), func(it *store.Item[lastRun]) error {
		if !s.Used.After(it.Value.At) {
			return store.ErrUnchanged
		}
		it.Value.At, it.Expires = s.Used, st.keptUntil(s)
		return nil
	})
	return err
}

func (st Store) lastRan(ctx context.Context, r Ref, q *queue, digest string) (time.Time, error) {
	for _, s := range slices.Backward(q.States) {
		if s.Digest == digest && s.Status == Used {
			return s.Used, nil
		}
	}
	it, err := store.Load[lastRun](ctx, st.Docs, st.lastRunKey(r, digest))
	return it.Value.At, err
}

// Get returns the approval with this id, in any case of letters.
func (st Store) Get(ctx context.Context, id string) (Approval, error) {
	id = strings.ToUpper(strings.TrimSpace(id))
	if _, ok := audit.TimeOf(id); !ok {
		return Approval{}, problem.Advise(problem.NotFound.Errorf("that is not an approval's id, which has 26 letters and digits"), "`tollgate approval list` shows them", "")
	}
	it, err := store.Load[entry](ctx, st.Docs, st.key(allPrefix+id))
	var found []Approval
	if err == nil && it.Exists() {
		found, err = st.resolve(ctx, []store.Item[entry]{it})
	}
	if err != nil {
		return Approval{}, err
	}
	if len(found) == 0 {
		return Approval{}, problem.Advise(problem.NotFound.Errorf("there is no approval %s", id), "`tollgate approval list` shows them", "")
	}
	return found[0], nil
}

// List returns a page of approvals, newest first: those of one status, or with
// none, all. A page may be short and still not be the last.
func (st Store) List(ctx context.Context, status Status, after string, limit int) (account.Page[Approval], error) {
	listing := store.Listing{Partition: store.State(st.Tenant), Prefix: allPrefix, Reverse: true, Limit: limit + 1}
	if status == Pending {
		listing.Prefix = pendingPrefix
	}
	if after != "" {
		if _, ok := audit.TimeOf(after); !ok {
			return account.Page[Approval]{}, problem.Field("cursor", "the cursor must be the next of the page before")
		}
		listing.After = listing.Prefix + after
	}
	var page account.Page[Approval]
	entries, err := store.List[entry](ctx, st.Docs, listing)
	if err != nil {
		return page, err
	}
	entries, page.Next = store.Cut(entries, limit, func(it store.Item[entry]) string { return it.Value.Facts.ID })
	page.Items, err = st.resolve(ctx, entries)
	page.Items = slices.DeleteFunc(page.Items, func(a Approval) bool { return status != "" && a.State.Status != status })
	return page, err
}

// resolve joins entries to their states, and leaves out those that have none.
func (st Store) resolve(ctx context.Context, entries []store.Item[entry]) ([]Approval, error) {
	var keys []store.Key
	for _, it := range entries {
		if key := st.queueKey(it.Value.Facts.ref()); !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	queues, err := store.LoadAll[queue](ctx, st.Docs, keys)
	if err != nil {
		return nil, err
	}
	var approvals []Approval
	for _, it := range entries {
		facts, q := it.Value.Facts, queues[slices.Index(keys, st.queueKey(it.Value.Facts.ref()))]
		state := q.Value.byID(facts.ID)
		if state == nil && it.Value.Last == nil && q.Exists() {
			// It may have left the queue between the two reads.
			if it, err = store.Load[entry](ctx, st.Docs, st.key(allPrefix+facts.ID)); err != nil {
				return nil, err
			}
		}
		if state == nil {
			state = it.Value.Last
		}
		if state != nil {
			approvals = append(approvals, Approval{Facts: facts, State: state.at(st.now())})
		}
	}
	return approvals, nil
}
