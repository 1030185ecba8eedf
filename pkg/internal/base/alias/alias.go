// Package alias has the names that a bundle gives its servers, and their tools and prompts.
// An alias holds no underscore, so a merged name can be read in only one way.
package alias

import (
	"regexp"
	"strings"
)

// MaxName is the length of the longest tool name that most clients and models take.
const MaxName = 64

var pattern = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}$`)

// Valid reports whether text can be an alias.
func Valid(text string) bool { return pattern.MatchString(text) }

// Default returns the alias that a server has unless it is given another.
func Default(server string) string { return strings.ReplaceAll(server, "_", "-") }

// Join returns the merged name of a server's tool or prompt.
func Join(alias, name string) string { return alias + "_" + name }

// Split undoes Join. It does not check that the alias is valid.
func Split(merged string) (alias, name string, ok bool) { return strings.Cut(merged, "_") }
