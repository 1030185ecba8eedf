package account

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
)

// KeyPrefix starts every agent's key. The ids of its tenant, server and grant
// follow, so that one read finds all three, and then its secret.
const KeyPrefix = "tg_"

// NewKey replaces the grant's key and returns it, for the only time.
func (g *Grant) NewKey(tenant string) string {
	key := KeyPrefix + tenant + g.Server + g.ID + secret.NewToken()
	g.KeyHash = secret.Hash(key)
	return key
}

// OlderKey is a key that was replaced, and is valid before Until.
type OlderKey struct {
	Hash  string    `json:"hash"`
	Until time.Time `json:"until"`
}

// maxOlderKeys keeps a grant's document, which every call reads, small.
const maxOlderKeys = 16

// Rotate replaces the grant's key, which goes on working for the overlap. Keys
// from before keep what is left of their own overlap, up to the end of this one:
// if the last rotation's reply was lost, the agent still uses one of them.
func (g *Grant) Rotate(tenant string, now time.Time, overlap time.Duration) string {
	// With no overlap, keys must end even on an instance whose clock is behind.
	var end time.Time
	if overlap > 0 {
		end = now.Add(overlap)
	}
	var kept []OlderKey
	for _, old := range g.earlierKeys() {
		if old.Until.After(end) {
			old.Until = end
		}
		// Of a long run of retries, it is the first that replaced the key in use.
		if now.Before(old.Until) && len(kept) < maxOlderKeys {
			kept = append(kept, old)
		}
	}
	g.OldKeyHash, g.OldKeyUntil, g.OlderKeys = g.KeyHash, end, kept
	g.Rotations++
	return g.NewKey(tenant)
}

// Accepts reports whether key is the grant's, whatever the grant's status.
func (g *Grant) Accepts(key string, now time.Time) bool {
	valid := func(old OlderKey) bool { return now.Before(old.Until) && secret.Matches(key, old.Hash) }
	return secret.Matches(key, g.KeyHash) || slices.ContainsFunc(g.earlierKeys(), valid)
}

// replaced reports whether key is one that the grant remembers having had.
func (g *Grant) replaced(key string) bool {
	return slices.ContainsFunc(g.earlierKeys(), func(old OlderKey) bool { return secret.Matches(key, old.Hash) })
}

// earlierKeys returns all that the grant remembers having had, the oldest first.
func (g *Grant) earlierKeys() []OlderKey {
	return slices.Concat(g.OlderKeys, []OlderKey{{g.OldKeyHash, g.OldKeyUntil}})
}

// carriedIDs returns the count ids between a token's prefix and its secret.
func carriedIDs(token, prefix string, count int) (ids [3]string, ok bool) {
	rest, ok := strings.CutPrefix(token, prefix)
	// The second id may be a bundle's, whose mark is not a random character.
	if !ok || len(rest) < 2*secret.IDLength {
		return ids, false
	}
	unmarked := rest
	if prefix == KeyPrefix && isBundleID(rest[secret.IDLength:]) {
		unmarked = strings.Replace(rest, bundleMark, "a", 1)
	}
	if !secret.IsRandom(unmarked, count*secret.IDLength+secret.TokenLength) {
		return ids, false
	}
	for i := range count {
		ids[i] = rest[i*secret.IDLength : (i+1)*secret.IDLength]
	}
	return ids, true
}

var secretPattern = regexp.MustCompile(`(tg[mo]?_)[a-z02-7]{64,}`)

// WithoutSecrets returns text with every key and token that Tollgate made masked.
func WithoutSecrets(text string) string { return secretPattern.ReplaceAllString(text, "${1}…") }
