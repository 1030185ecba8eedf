// Package policystore keeps policies as blobs named by their content, and the
// compiled ones in a bounded cache. Content is checked against its name when it
// is read, so a blob that was altered is an error and never another policy.
package policystore

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// maxBlob is far above any policy that can be pushed.
const maxBlob = 16 << 20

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

// Read returns what Put stored.
func (s *Store) Read(ctx context.Context, tenant, hash string) ([]byte, error) {
	blob, err := s.blobs.Open(ctx, name{tenant, hash}.key())
	if err != nil {
		return nil, fmt.Errorf("reading policy %s: %w", hash, err)
	}
	defer blob.Close()
	content, err := io.ReadAll(io.LimitReader(blob, maxBlob))
	if err != nil {
		return nil, fmt.Errorf("reading policy %s: %w", hash, err)
	}
	if Hash(content) != hash {
		return nil, fmt.Errorf("policy %s was altered in storage", hash)
	}
	return content, nil
}
