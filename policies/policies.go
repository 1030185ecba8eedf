// Package policies builds the ready policies of this folder into the programs that offer them.
package policies

import (
	"embed"
	"io/fs"
	"slices"
	"strings"
)

//go:embed *.json
var files embed.FS

// Secrets is the file that keeps secrets from going in or out.
const Secrets = "secrets.json"

// Names returns the names of the ready policies' files, in order.
func Names() []string {
	names, _ := fs.Glob(files, "*.json") // The pattern is well formed.
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, ".schema.json") })
}

// Text returns a ready policy's JSON, or nil if there is no such file.
func Text(name string) []byte {
	if !slices.Contains(Names(), name) {
		return nil
	}
	text, _ := files.ReadFile(name) // It is built in.
	return text
}
