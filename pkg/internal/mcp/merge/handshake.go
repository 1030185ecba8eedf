package merge

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// maxInstructions bounds, in bytes, what is kept of one server's instructions.
const maxInstructions = 8 << 10

// Offers is a set of a server's capabilities. Sessions store it.
type Offers uint

// The capabilities that others ask about. They are the first of those in capabilities.
const (
	Tools Offers = 1 << iota
	Prompts
	Resources
	Logging

	changing = 7 << 4
	// Unknown is what a server that has not answered is taken to offer.
	Unknown = Tools | Prompts | Resources
)

// capabilities has the path of each bit of Offers. A bundle offers no others, since it
// could not tell for which server their messages are.
var capabilities = [][]string{
	{"tools"}, {"prompts"}, {"resources"}, {"logging"},
	{"tools", "listChanged"}, {"prompts", "listChanged"}, {"resources", "listChanged"}, {"resources", "subscribe"},
	{"completions"}, {"tasks", "cancel"}, {"tasks", "requests", "tools", "call"}, {"extensions", "io.modelcontextprotocol/tasks"},
}

// Changing returns the offers with a promise of news for each list among them.
func (o Offers) Changing() Offers { return o | o<<4&changing }

// Features returns the lists among the offers.
func (o Offers) Features() []mcp.Feature {
	var features []mcp.Feature
	for bit, feature := range []mcp.Feature{mcp.Tools, mcp.Prompts, mcp.Resources} {
		if o&(1<<bit) != 0 {
			features = append(features, feature)
		}
	}
	return features
}

func (o Offers) encode() jsontext.Value {
	all := []byte("{}")
	for bit, path := range capabilities {
		value := "{}"
		if last := path[len(path)-1]; last == "listChanged" || last == "subscribe" {
			value = "true"
		}
		if o&(1<<bit) != 0 {
			all = mcp.With(all, []byte(value), path...)
		}
	}
	return all
}

// Greeting is what a server has said of itself in a handshake.
type Greeting struct {
	Alias string
	// Versions are those of its protocol versions that a bundle knows how to merge, the newest first.
	Versions     []string
	Offers       Offers
	Instructions string
}

var versions = []string{mcp.ModernVersion, mcp.LegacyVersion, "2025-06-18", "2025-03-26", "2024-11-05"}

var namedVersions = mcp.NewPaths(map[role][]string{label: {"protocolVersion", "supportedVersions *"}})

// ReadGreeting reads the response to initialize or server/discover.
func ReadGreeting(alias string, response []byte) Greeting {
	result := mcp.Lookup(response, "result")
	g := Greeting{Alias: alias, Instructions: plain.Cut(strings.TrimSpace(mcp.Text(mcp.Lookup(result, "instructions"))), maxInstructions)}
	named := make([]bool, len(versions))
	_, _ = namedVersions.Rewrite(result, func(_ role, value []byte) []byte { // What cannot be read names no version.
		if i := slices.Index(versions, mcp.Text(value)); i >= 0 {
			named[i] = true
		}
		return nil
	})
	for i, version := range versions {
		if named[i] {
			g.Versions = append(g.Versions, version)
		}
	}
	offered := mcp.Lookup(result, "capabilities")
	for bit, path := range capabilities {
		if kind := mcp.Lookup(offered, path...).Kind(); kind == '{' || kind == 't' {
			g.Offers |= 1 << bit
		}
	}
	return g
}

// Modern reports whether the server speaks the modern protocol.
func (g Greeting) Modern() bool { return slices.Contains(g.Versions, mcp.ModernVersion) }

// Legacy returns the newest legacy version that the server speaks, or "".
func (g Greeting) Legacy() string {
	for _, version := range g.Versions {
		if version != mcp.ModernVersion {
			return version
		}
	}
	return ""
}

// Hello returns the agent's initialize as the servers get it. The client's tasks would show
// one server another's answers, and a server should not count on its views.
func Hello(m *mcp.Message) []byte {
	hello := mcp.Without(m.Body, "params", "capabilities", "tasks")
	return mcp.Without(hello, "params", "capabilities", "extensions", "io.modelcontextprotocol/ui")
}

// Initialized answers initialize, with the oldest of the versions that the client and the servers chose.
func (w Whole) Initialized(m *mcp.Message, offers Offers, servers []Greeting) (mcp.Answer, error) {
	version := mcp.LegacyVersion
	if asked := mcp.Text(mcp.Lookup(m.Body, "params", "protocolVersion")); slices.Contains(versions, asked) {
		version = min(version, asked)
	}
	for _, g := range servers {
		version = min(version, g.Legacy())
	}
	return answer(m, struct {
		Version      string          `json:"protocolVersion"`
		Capabilities jsontext.Value  `json:"capabilities"`
		Server       *implementation `json:"serverInfo"`
		Instructions string          `json:"instructions,omitzero"`
		common
	}{version, offers.encode(), w.self(), instructions(servers), w.common(false, 0)})
}

// Discovered answers server/discover with the versions that the servers share, less the
// modern one unless modern is set. If that leaves none, it offers the newest legacy one.
func (w Whole) Discovered(m *mcp.Message, offers Offers, servers []Greeting, modern bool) (mcp.Answer, error) {
	shared := slices.DeleteFunc(slices.Clone(versions), func(version string) bool {
		return version == mcp.ModernVersion && !modern || slices.ContainsFunc(servers, func(g Greeting) bool { return !slices.Contains(g.Versions, version) })
	})
	if len(shared) == 0 {
		shared = []string{mcp.LegacyVersion}
	}
	return answer(m, struct {
		Versions     []string       `json:"supportedVersions"`
		Capabilities jsontext.Value `json:"capabilities"`
		Instructions string         `json:"instructions,omitzero"`
		common
	}{shared, offers.encode(), instructions(servers), w.common(true, 0)})
}

// instructions quotes each server's line by line, so that none can write another's heading.
func instructions(servers []Greeting) string {
	var parts []string
	for _, g := range servers {
		if g.Instructions != "" {
			heading := "Instructions of the server " + g.Alias + ", whose tools and prompts are named " + name.prefix(g.Alias) + "NAME here:"
			parts = append(parts, heading+"\n> "+strings.ReplaceAll(plain.UnixLines(g.Instructions), "\n", "\n> "))
		}
	}
	return strings.Join(parts, "\n\n")
}
