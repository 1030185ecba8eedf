// Package policystore keeps policies as blobs named by their content, and the
// compiled ones in a bounded cache. Content is checked against its name when it
// is read, so a blob that was altered is ErrDamaged and never another policy.
package policystore

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// ErrDamaged reports a policy that is missing from a store that answers, or was
// altered there. Its text is for the user.
var ErrDamaged = problem.Advise(problem.Unavailable.Errorf("the stored policy is damaged"), "push it again", "save it again in its editor")

// Store reads and writes one deployment's policies.
type Store struct {
	blobs store.Blobs
	cache *cache
}

type name struct{ tenant, hash string }

func (n name) key() string { return n.tenant + "/policies/" + n.hash }

// New returns a store over blobs.
func New(blobs store.Blobs) *Store { return &Store{blobs: blobs, cache: newCache()} }

// Hash returns the name of content.
func Hash(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// Put stores a policy's JSON or its author's text, and returns its hash.
func (s *Store) Put(ctx context.Context, tenant string, content []byte) (string, error) {
	hash := Hash(content)
	if err := s.blobs.Put(ctx, name{tenant, hash}.key(), bytes.NewReader(content)); err != nil {
		return "", fmt.Errorf("storing a policy: %w", err)
	}
	return hash, nil
}

// Mend is Put for content that should be stored already. It reports whether that
// was damaged, and succeeds only if the content can then be read.
func (s *Store) Mend(ctx context.Context, tenant string, content []byte) (mended bool, err error) {
	hash := Hash(content)
	_, found := s.Read(ctx, tenant, hash)
	if found == nil {
		return false, nil
	}
	if _, err = s.Put(ctx, tenant, content); err == nil {
		_, err = s.Read(ctx, tenant, hash)
	}
	if err != nil {
		return false, errors.Join(found, err)
	}
	return errors.Is(found, ErrDamaged), nil
}

// Read returns what Put stored, or ErrDamaged. It never uses the cache.
func (s *Store) Read(ctx context.Context, tenant, hash string) ([]byte, error) {
	content, err := store.ReadBlob(ctx, s.blobs, name{tenant, hash}.key(), hash)
	switch {
	case store.IsLost(err):
		return nil, fmt.Errorf("%w (%w)", ErrDamaged, err)
	case err != nil:
		return nil, fmt.Errorf("reading policy %s: %w", hash, err)
	}
	return content, nil
}
