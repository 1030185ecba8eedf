package mcpjson

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

const longestName = 63

var notInName = regexp.MustCompile(`[^a-z0-9_-]+`)

// namedServer is a server with the entry that it was read from.
type namedServer struct {
	entry tree.Member
	Server
}

// withNames names the servers. A name, and with it a key, never depends on their
// order, so entries that would share one are a single fault.
func withNames(all []namedServer) []Server {
	uses := map[string]int{}
	for _, s := range all {
		uses[latinName(s.entry.Key, longestName)]++
	}
	var servers []Server
	first := map[string]int{}
	keys := map[string]string{}
	for _, s := range all {
		key := s.entry.Key
		s.Name = latinName(key, longestName)
		if s.Name == "" || uses[s.Name] > 1 && strings.ContainsFunc(key, isBeyondASCII) {
			s.Name, s.Entry = hashedName(key), key
		}
		if other, taken := keys[s.Name]; taken {
			clash := tree.Note{Pos: s.entry.Pos, Message: fmt.Sprintf("%q and %q would both be served as %q; rename one", other, key, s.Name)}
			servers[first[s.Name]] = Server{Name: s.Name, Fault: line(clash)}
			continue
		}
		first[s.Name], keys[s.Name] = len(servers), key
		servers = append(servers, s.Server)
	}
	return servers
}

func isBeyondASCII(c rune) bool { return c > unicode.MaxASCII }

// latinName keeps of what a client calls a server all that a name can have.
func latinName(key string, most int) string {
	name := strings.TrimLeft(notInName.ReplaceAllString(strings.ToLower(key), "-"), "-_")
	return strings.TrimRight(name[:min(len(name), most)], "-")
}

// hashedName tells apart the keys of which latinName keeps too little.
func hashedName(key string) string {
	key = norm.NFC.String(strings.TrimSpace(key))
	sum := sha256.Sum256([]byte(key))
	suffix := fmt.Sprintf("-%x", sum[:4])
	if name := latinName(key, longestName-len(suffix)); name != "" {
		return name + suffix
	}
	return "server" + suffix
}
