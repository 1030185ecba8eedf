package audit

import (
	"strconv"
	"strings"
)

// ReadName reads a name that a person has typed into a filter. Spaces at its ends
// count only within double quotes.
func ReadName(typed string) string {
	typed = strings.TrimSpace(typed)
	if name, err := strconv.Unquote(typed); err == nil && strings.HasPrefix(typed, `"`) {
		return name
	}
	return typed
}

// WriteName returns the text that ReadName reads as name.
func WriteName(name string) string {
	if ReadName(name) != name {
		return strconv.Quote(name)
	}
	return name
}
