package mcpjson

import (
	"maps"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// headers gathers an entry's headers. As in Codex, those from variables replace those
// that are written out, and a bearer token replaces both.
func (r *reader) headers(fields settings) map[string]string {
	headers := map[string]string{}
	set := func(at tree.Pos, name, value string) {
		maps.DeleteFunc(headers, func(other, _ string) bool { return strings.EqualFold(other, name) })
		headers[name] = strings.TrimSpace(value)
		if strings.ContainsFunc(headers[name], func(c rune) bool { return c < ' ' || c > '~' }) {
			r.notes.Errorf(at, "the header %s holds a character that is not plain ASCII, such as a pasted no-break space; type it again", name)
		}
	}
	for _, m := range r.headerTable(fields, "headers") {
		// A header of nothing but an empty variable, as "${KEY:-}", is an optional one.
		if value := r.word(m); value != "" || strings.TrimSpace(m.Value.Text) == "" {
			set(m.Pos, m.Key, value)
		}
	}
	for _, m := range r.headerTable(fields, "envhttpheaders") {
		variable := r.word(m)
		if value, ok := r.lookup(variable); ok {
			set(m.Pos, m.Key, value)
		} else {
			r.notes.Warnf(m.Value.Pos, "%s is not set, so the header %s is not sent", describeVariable(variable), m.Key)
		}
	}
	if m, ok := fields.get("bearertoken"); ok {
		set(m.Pos, "Authorization", "Bearer "+r.word(m))
	}
	if m, ok := fields.get("bearertokenenvvar"); ok {
		variable := r.word(m)
		token, _ := r.lookup(variable)
		if token == "" {
			r.notes.Errorf(m.Value.Pos, "%s is not set, or is empty", describeVariable(variable))
		}
		set(m.Pos, "Authorization", "Bearer "+strings.TrimSpace(token))
	}
	if len(headers) == 0 {
		return nil
	}
	return headers
}

func (r *reader) headerTable(fields settings, key string) []tree.Member {
	m, ok := fields.get(key)
	if !ok {
		return nil
	}
	var members []tree.Member
	seen := map[string]bool{}
	table := r.table(m, func(name string) bool {
		repeated := seen[strings.ToLower(name)]
		seen[strings.ToLower(name)] = true
		return !repeated && httpguts.ValidHeaderFieldName(name)
	})
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if !IsGatewaysHeader(name) {
			members = append(members, tree.Member{Pos: table[name].Pos, Key: name, Value: table[name]})
		}
	}
	return members
}

// IsGatewaysHeader is true of two headers that many servers' instructions list, and
// that the gateway sends by itself.
func IsGatewaysHeader(name string) bool {
	return strings.EqualFold(name, "Accept") || strings.EqualFold(name, "Content-Type")
}

// headersHelper leaves the line's variables to the shell, which takes no value for a
// command. It adds those that a client would have filled in or set.
func (r *reader) headersHelper(s *Server, m tree.Member) {
	s.HeadersHelper = strings.TrimSpace(r.text(m.Value, m.Key, func(_ tree.Pos, text string) string { return text }))
	if s.HeadersHelper == "" {
		return
	}
	for _, name := range append(claudeFolders(), "workspaceFolder") {
		value, _ := r.lookup(name)
		s.setVariable(name, value)
	}
}
