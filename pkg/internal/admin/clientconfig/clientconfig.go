// Package clientconfig writes the configuration that points an MCP client at a
// grant, in the form that the client documents. Every value is quoted for the
// language that it lands in, so a name, address or key stays text.
package clientconfig

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
)

// KeyVariable is the environment variable from which `tollgate connect` reads
// its key.
const KeyVariable = "TOLLGATE_KEY"

// Target is what a client is to connect to.
type Target struct {
	// Name is what the client will call the server.
	Name string
	// URL is the server's address on the gateway.
	URL string
	// Key is the grant's key.
	Key string
	// Program starts Tollgate, for clients that can only run commands. Desktop
	// applications do not see the shell's PATH, so an absolute path is best. The
	// default is "tollgate".
	Program string
	// PowerShell quotes commands for PowerShell instead of a POSIX shell.
	PowerShell bool
}

// Config is one client's configuration.
type Config struct {
	// Client is the name that For takes, such as "claude-code".
	Client string `json:"client"`
	// Title is the client's name as its makers write it.
	Title string `json:"title"`
	// File says where Text belongs.
	File string `json:"file"`
	// Format is the language of Text: "json" or "toml".
	Format string `json:"format"`
	// Text is a whole file, to be merged with the one that is there.
	Text string `json:"text"`
	// Command has the same effect as Text. Not every client has one.
	Command string `json:"command,omitempty"`
}

// All returns the configuration of every client.
func All(t Target) []Config {
	t.Program = cmp.Or(t.Program, "tollgate")
	return []Config{claudeCode(t), claudeDesktop(t), cursor(t), vsCode(t), codex(t), gemini(t)}
}

// Names returns the names that For takes.
func Names() []string {
	var names []string
	for _, c := range All(Target{}) {
		names = append(names, c.Client)
	}
	return names
}

// For returns one client's configuration. The client may also be given by its
// title, and case, spaces and hyphens do not count.
func For(client string, t Target) (Config, error) {
	for _, c := range All(t) {
		if name := letters(client); name == letters(c.Client) || name == letters(c.Title) {
			return c, nil
		}
	}
	return Config{}, fmt.Errorf("no client is named %q; choose one of %s", client, strings.Join(Names(), ", "))
}

func letters(s string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, s)
}
