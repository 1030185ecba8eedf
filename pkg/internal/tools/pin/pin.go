// Package pin holds a server to the tool definitions that a person accepted.
//
// A tool that was not accepted is never shown or called. One that is seen with
// another definition is held from then on, on every instance, even if the old
// definition comes back, until the server is pinned again. Seeing nothing new
// writes nothing. When the accepted set cannot be read, or a hold cannot be
// stored, the caller gets an error and must relay nothing. The instance then
// remembers the hold, and checks nothing for that server until it is stored.
package pin

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// Tool is a tool's name with its whole definition.
type Tool struct {
	Name       string         `json:"name"`
	Definition jsontext.Value `json:"definition"`
}

// maxSortedKeys bounds the work and memory of sorting one definition's keys.
const maxSortedKeys = 100_000

// Canonical returns a definition in the one form that it has whatever its
// spacing, escapes and order of keys. Numbers stay as they were written. A
// definition with a repeated key has no such form, and is returned as it is. So is
// one with more than maxSortedKeys, which then matches a pin only byte for byte.
func Canonical(definition []byte) jsontext.Value {
	v := jsontext.Value(bytes.Clone(definition))
	if bytes.Count(v, []byte(":")) > maxSortedKeys {
		return v
	}
	if v.Canonicalize(jsontext.CanonicalizeRawInts(false), jsontext.CanonicalizeRawFloats(false), jsontext.AllowInvalidUTF8(true)) != nil {
		return bytes.Clone(definition)
	}
	return v
}

// Digest identifies a definition.
func Digest(definition []byte) [sha256.Size]byte { return sha256.Sum256(Canonical(definition)) }

// Set is what was accepted by one pinning. A name may have several definitions.
type Set struct {
	// ID makes each pinning's hash its own, so that holds never outlast it.
	ID    string    `json:"id"`
	At    time.Time `json:"at"`
	By    string    `json:"by"`
	Tools []Tool    `json:"tools"`
}

// accepted is a Set as the gateway needs it.
type accepted struct {
	names   map[string]bool
	digests map[[sha256.Size]byte]bool
	seen    *localHolds
}

// Pins stores and applies pins. It is safe for concurrent use.
type Pins struct {
	backend store.Backend
	dir     account.Directory
	cache   *lru.Cache[string, accepted]
}

// New returns the pins of a deployment.
func New(backend store.Backend) *Pins {
	const cachedSets = 128
	cache, _ := lru.New[string, accepted](cachedSets) // It fails only for a size below 1.
	return &Pins{backend: backend, dir: account.Directory{Docs: backend.Docs}, cache: cache}
}

// Folder starts the keys of a server's blobs.
func Folder(tenant, server string) string { return tenant + "/pins/" + server + "/" }

// Store keeps a set, and returns the pin for the server to point to it with.
func (p *Pins) Store(ctx context.Context, tenant, server string, set Set) (*account.Pin, error) {
	set.ID = secret.NewID()
	data, err := json.Marshal(set, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, fmt.Errorf("encoding the pinned tools: %w", err)
	}
	sum := sha256.Sum256(data)
	hash := hex.EncodeToString(sum[:])
	if err := p.backend.Blobs.Put(ctx, Folder(tenant, server)+hash, bytes.NewReader(data)); err != nil {
		return nil, fmt.Errorf("storing the pinned tools: %w", err)
	}
	return &account.Pin{Hash: hash}, nil
}

// ErrDamaged reports a pin that is missing from a store that answers, or was
// altered there. Its text is for the user.
var ErrDamaged = problem.Advise(problem.Unavailable.Errorf("the server's stored pin is damaged"),
	"review its tools and pin it again", "calls fail until you unpin the server, review its tools and pin it again")

// Load returns the set of a pinned server, or ErrDamaged.
func (p *Pins) Load(ctx context.Context, tenant string, server *account.Server) (Set, error) {
	var set Set
	data, err := store.ReadBlob(ctx, p.backend.Blobs, Folder(tenant, server.ID)+server.Pin.Hash, server.Pin.Hash)
	if store.IsLost(err) {
		return Set{}, fmt.Errorf("%w (%w)", ErrDamaged, err)
	}
	if err == nil {
		err = json.Unmarshal(data, &set)
	}
	if err != nil {
		return Set{}, fmt.Errorf("reading the pinned tools: %w", err)
	}
	return set, nil
}

func (p *Pins) accepted(ctx context.Context, tenant string, server *account.Server) (accepted, error) {
	if a, ok := p.cache.Get(server.Pin.Hash); ok {
		return a, nil
	}
	set, err := p.Load(ctx, tenant, server)
	if err != nil {
		return accepted{}, err
	}
	a := accepted{names: map[string]bool{}, digests: map[[sha256.Size]byte]bool{}, seen: &localHolds{}}
	for _, t := range set.Tools {
		a.names[t.Name], a.digests[Digest(t.Definition)] = true, true
	}
	if earlier, ok, _ := p.cache.PeekOrAdd(server.Pin.Hash, a); ok {
		return earlier, nil
	}
	return a, nil
}
