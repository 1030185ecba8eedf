package account

import (
	"context"
	"fmt"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// MaxPolicies keeps a server within one document.
const MaxPolicies = 500

// Policy is one version of a named policy. A server holds the live one.
type Policy struct {
	// ID stays the same in all versions.
	ID      string `json:"id"`
	Name    string `json:"name"`
	Version int    `json:"version"`
	// Hash names the blob of canonical JSON, Source that of the author's text.
	Hash   string    `json:"hash"`
	Source string    `json:"source"`
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	// Restores is the version that a rollback copied.
	Restores int `json:"restores,omitzero"`
}

// Policies are a server's live policies.
type Policies []Policy

// ByID returns a policy, or nil. A grant whose policy is gone thus has none.
func (ps Policies) ByID(id string) *Policy {
	for i := range ps {
		if ps[i].ID == id {
			return &ps[i]
		}
	}
	return nil
}

// ByName returns a policy, or nil.
func (ps Policies) ByName(name string) *Policy {
	for i := range ps {
		if ps[i].Name == name {
			return &ps[i]
		}
	}
	return nil
}

// PolicyHistory holds the versions of one policy that have been replaced. Each
// is copied here before the write that replaces it, so a crash loses none.
type PolicyHistory struct {
	docs           store.Docs
	tenant, server string
	live           Policy
}

// PolicyHistory returns the history behind a server's live policy.
func (d Directory) PolicyHistory(tenant, server string, live Policy) PolicyHistory {
	return PolicyHistory{d.Docs, tenant, server, live}
}

func (h PolicyHistory) prefix() string { return ServerPrefix(h.server) + "policy/" + h.live.ID + "/" }

func (h PolicyHistory) key(version int) store.Key {
	return store.Key{Partition: store.Config(h.tenant), Sort: fmt.Sprintf("%s%010d", h.prefix(), version)}
}

// KeepLive copies the live version. A version never changes, so doing it twice is harmless.
func (h PolicyHistory) KeepLive(ctx context.Context) error {
	_, err := store.Update(ctx, h.docs, h.key(h.live.Version), func(it *store.Item[Policy]) error {
		if it.Exists() {
			return store.ErrUnchanged
		}
		it.Value = h.live
		return nil
	})
	return err
}

// Version returns one version; 0 is the live one.
func (h PolicyHistory) Version(ctx context.Context, version int) (Policy, error) {
	if version == 0 || version == h.live.Version {
		return h.live, nil
	}
	it, err := store.Load[Policy](ctx, h.docs, h.key(version))
	return found(it, err, problem.NotFound.Errorf("policy %q has no version %d; the live one is %d", h.live.Name, version, h.live.Version))
}

// Before returns up to limit replaced versions older than version, the newest first.
func (h PolicyHistory) Before(ctx context.Context, version, limit int) ([]Policy, error) {
	after := h.key(min(version, h.live.Version))
	items, err := store.List[Policy](ctx, h.docs, store.Listing{Partition: after.Partition, Prefix: h.prefix(), After: after.Sort, Reverse: true, Limit: limit})
	versions := make([]Policy, len(items))
	for i, it := range items {
		versions[i] = it.Value
	}
	return versions, err
}

// Erase deletes the versions while goOn allows. What is left is unreachable, and
// goes with the server.
func (h PolicyHistory) Erase(ctx context.Context, goOn func() bool) error {
	for version := h.live.Version; version > 0 && goOn(); version-- {
		if err := store.Remove(ctx, h.docs, h.key(version)); err != nil {
			return err
		}
	}
	return nil
}
