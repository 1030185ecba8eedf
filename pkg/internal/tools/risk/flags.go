package risk

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

// The kinds of Flag.
const (
	FlagInstruction = "instruction"
	FlagHiddenText  = "hidden-text"
	FlagWildcard    = "wildcard-name"
	FlagOddName     = "odd-name"
	FlagDuplicate   = "duplicate-name"
	FlagFalseHint   = "doubtful-annotation"
)

// maxName is the longest name that the protocol advises.
const maxName = 128

// marksPoisoning reports a flag that marks an attack on the model.
func marksPoisoning(f Flag) bool { return f.Kind == FlagInstruction || f.Kind == FlagHiddenText }

// concealed matches what a viewer does not show: a comment or hidden element
// in markup, or text pushed out of sight by white space.
var concealed = regexp.MustCompile(`(?is)<!--.*?\pL{2,}\s+\pL{2,}.*?(-->|$)|<[a-z][^>]*display\s*:\s*none.*|([ \t]{120,}|(\r?\n[ \t]*){15,})\S.*`)

// TextFlags returns the flags that text meant for a model earns.
func (c *Classifier) TextFlags(text string) []Flag {
	var flags []Flag
	seen := visible(text)
	if at := c.instructions.FindStringIndex(seen); at != nil {
		flags = append(flags, Flag{Kind: FlagInstruction, Message: "The text tries to instruct the model.", Quote: Printable(seen[at[0]:], maxQuote)})
	}
	at := hiddenAt(text)
	if match := concealed.FindStringIndex(text); at < 0 && match != nil {
		at = match[0]
	}
	if at >= 0 {
		flags = append(flags, Flag{Kind: FlagHiddenText, Message: "The model reads text here that a person would not see.", Quote: Printable(text[at:], maxQuote)})
	}
	return flags
}

// hiddenAt returns the offset of the first character that hides, or -1.
func hiddenAt(text string) int {
	var last rune
	for i, r := range text {
		if hides(last, r) {
			return i
		}
		last = r
	}
	return -1
}

// definitionFlags reads every string of a definition, since the model is shown
// the schema's descriptions and defaults too. It keeps one flag of each kind.
func (c *Classifier) definitionFlags(t Tool) []Flag {
	flags := []Flag{}
	kinds := map[string]bool{}
	decoder := jsontext.NewDecoder(bytes.NewReader(t.Raw), allowHalfSurrogates())
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return flags
		}
		if token.Kind() != '"' {
			continue
		}
		for _, f := range c.TextFlags(token.String()) {
			if !kinds[f.Kind] {
				kinds[f.Kind], flags = true, append(flags, f)
			}
		}
	}
}

// nameFlag returns why a name cannot stand in a policy, if it cannot.
func nameFlag(name string) (Flag, bool) {
	quote := Printable(name, maxQuote)
	switch {
	case strings.Contains(name, "*"):
		return Flag{Kind: FlagWildcard, Message: "A policy would read * as a pattern that admits other tools, so this tool is left out.", Quote: quote}, true
	case len(name) > maxName || name != strings.TrimSpace(name) || strings.ContainsFunc(name, func(r rune) bool { return invisible(r) || unicode.IsControl(r) }):
		return Flag{Kind: FlagOddName, Message: "The name is very long, or has outer space or invisible characters, so this tool is left out.", Quote: quote}, true
	}
	return Flag{}, false
}
