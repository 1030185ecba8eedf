package clientconfig

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
)

const bareCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

// Command returns a line that a POSIX shell, or PowerShell, reads as exactly
// these words.
func Command(powerShell bool, words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		switch {
		case madeOf(word, bareCharacters+"./:"):
			quoted[i] = word
		case powerShell:
			quoted[i] = powerShellString(word)
		default:
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// PowerShell ends a string at a typographic quote too.
func powerShellString(s string) string {
	return "'" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace(s) + "'"
}

func madeOf(s, characters string) bool { return s != "" && strings.Trim(s, characters) == "" }

func jsonFile(section, name string, e entry) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(map[string]map[string]entry{section: {name: e}}) // Strings always encode.
	return text.String()
}

func tomlKey(s string) string {
	if madeOf(s, bareCharacters) {
		return s
	}
	return tomlString(s)
}

func tomlString(s string) string {
	var text strings.Builder
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			text.WriteString(`\` + string(r))
		case unicode.IsControl(r):
			fmt.Fprintf(&text, `\u%04X`, r)
		default:
			text.WriteRune(r)
		}
	}
	return `"` + text.String() + `"`
}
