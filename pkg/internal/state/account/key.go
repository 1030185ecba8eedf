package account

import (
	"regexp"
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

// Accepts reports whether key is the grant's, whatever the grant's status.
func (g *Grant) Accepts(key string, now time.Time) bool {
	return secret.Matches(key, g.KeyHash) || now.Before(g.OldKeyUntil) && secret.Matches(key, g.OldKeyHash)
}

// carriedIDs returns the count ids between a token's prefix and its secret.
func carriedIDs(token, prefix string, count int) (ids [3]string, ok bool) {
	rest, ok := strings.CutPrefix(token, prefix)
	if !ok || !secret.IsRandom(rest, count*secret.IDLength+secret.TokenLength) {
		return ids, false
	}
	for i := range count {
		ids[i] = rest[i*secret.IDLength : (i+1)*secret.IDLength]
	}
	return ids, true
}

var secretPattern = regexp.MustCompile(`(tg[mo]?_)[a-z2-7]{64,}`)

// WithoutSecrets returns text with every key and token that Tollgate made masked.
func WithoutSecrets(text string) string { return secretPattern.ReplaceAllString(text, "${1}…") }
