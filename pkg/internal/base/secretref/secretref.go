// Package secretref fills in the references that keep a secret out of a command
// line or a file: ${env:NAME} or ${NAME}, ${file:PATH} and ${stdin}. One that
// gives nothing is an error, what is filled in is not searched again, and no
// error quotes a value.
package secretref

import (
	"fmt"
	"regexp"
	"strings"
)

var pattern = regexp.MustCompile(`\$\{[^{}]*\}`)

// Sources are where values come from. File and Stdin may be nil, which refuses
// references to them.
type Sources struct {
	Env   func(name string) string
	File  func(path string) (string, error)
	Stdin func() (string, error)
}

// In reports whether text holds a reference.
func In(text string) bool { return pattern.MatchString(text) }

// Expand replaces each reference with its value, less the space around that.
func (s Sources) Expand(text string) (string, error) {
	var filled strings.Builder
	done := 0
	for _, at := range pattern.FindAllStringIndex(text, -1) {
		ref := text[at[0]:at[1]]
		value, err := s.value(ref)
		if err != nil {
			return "", err
		}
		value = strings.TrimSpace(value)
		if value == "" {
			return "", fmt.Errorf("%s is empty or not set", ref)
		}
		filled.WriteString(text[done:at[0]] + value)
		done = at[1]
	}
	return filled.String() + text[done:], nil
}

func (s Sources) value(ref string) (string, error) {
	name := ref[len("${") : len(ref)-len("}")]
	path, isFile := strings.CutPrefix(name, "file:")
	switch {
	case isFile && s.File != nil:
		return s.File(path)
	case name == "stdin" && s.Stdin != nil:
		return s.Stdin()
	case isFile, name == "stdin":
		return "", fmt.Errorf("%s cannot be used here; use an environment variable, as ${env:NAME}", ref)
	}
	return s.Env(strings.TrimPrefix(name, "env:")), nil
}
