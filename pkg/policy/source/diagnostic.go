package source

import (
	"fmt"
	"strings"
)

// Diagnostic is an error or a warning about a place in a policy.
type Diagnostic struct {
	// File is Options.Name, or the path of an included file.
	File string `json:"file,omitempty"`
	// Line and Column count from 1, in characters.
	Line   int `json:"line"`
	Column int `json:"column"`
	// Message ends with a suggestion where there is one.
	Message string `json:"message"`
}

// String returns file:line:column: message, as compilers print it.
func (d Diagnostic) String() string {
	if d.File == "" {
		return fmt.Sprintf("line %d, column %d: %s", d.Line, d.Column, d.Message)
	}
	return fmt.Sprintf("%s:%d:%d: %s", d.File, d.Line, d.Column, d.Message)
}

// Diagnostics is every mistake in a policy, in the order of the text.
type Diagnostics []Diagnostic //nolint:errname // It is named for its elements, which may also be warnings.

// Error returns one diagnostic a line.
func (ds Diagnostics) Error() string {
	lines := make([]string, len(ds))
	for i, d := range ds {
		lines[i] = d.String()
	}
	return strings.Join(lines, "\n")
}
