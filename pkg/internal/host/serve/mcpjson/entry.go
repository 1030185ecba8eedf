package mcpjson

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"golang.org/x/net/http/httpguts"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/stdio"
)

// server reads one entry. A disabled entry is not read further, so it may name
// variables that are not set.
func (r *reader) server(entry tree.Member) (s Server, enabled bool) {
	before := len(r.notes.Errors)
	fields := r.members(entry.Value, fmt.Sprintf("the server %q", entry.Key))
	if slices.ContainsFunc(fields, r.disables) {
		return Server{}, false
	}
	s.Name = Name(entry.Key)
	seen := map[string]string{}
	for _, m := range fields {
		key := canonical(m.Key)
		if other, twice := seen[key]; twice {
			r.notes.Errorf(m.Pos, "%q and %q are the same setting; remove one", other, m.Key)
		}
		seen[key] = m.Key
		r.field(&s, key, m)
	}
	if len(r.notes.Errors) == before {
		r.complete(&s, entry)
	}
	return s, true
}

func (r *reader) disables(m tree.Member) bool {
	key := keyword(m.Key)
	return key == "disabled" && r.boolean(m) || key == "enabled" && !r.boolean(m)
}

func canonical(key string) string {
	key = keyword(key)
	switch key {
	case "httpurl", "serverurl":
		return "url"
	case "httpheaders":
		return "headers"
	}
	return key
}

func (r *reader) field(s *Server, key string, m tree.Member) {
	switch key {
	case "command":
		s.Command = r.fromHome(m.Value.Pos, r.word(m))
	case "args":
		s.Args = r.list(m)
	case "env":
		s.Env = r.table(m, func(name string) bool { return name != "" && !strings.ContainsAny(name, "=\x00") })
	case "cwd":
		s.Dir = r.file(m, r.workspace())
	case "url":
		s.URL = r.address(m)
	case "headers":
		s.Headers = r.headers(m)
	case "policy":
		s.Policy = r.file(m, r.folder)
	case "maxprocesses":
		s.MaxProcesses = r.processes(m)
	case "type", "transport", "transporttype":
		s.SSE = r.isSSE(m) || s.SSE
	case "roots":
		s.NoRoots = !r.boolean(m)
	default:
		r.unusedKey(key, m)
	}
}

func (r *reader) processes(m tree.Member) int {
	before := len(r.notes.Errors)
	text := m.Value.Text
	if m.Value.Kind == tree.String {
		text = r.word(m)
	}
	n, err := strconv.Atoi(text)
	if len(r.notes.Errors) == before && (err != nil || n < 1 || n > stdio.MostProcesses) {
		r.notes.Errorf(m.Value.Pos, "%s must be a whole number from 1 to %d", m.Key, stdio.MostProcesses)
	}
	return n
}

func (r *reader) address(m tree.Member) string {
	before := len(r.notes.Errors)
	address := r.word(m)
	u, err := url.Parse(address)
	if len(r.notes.Errors) == before && address != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		r.notes.Errorf(m.Value.Pos, "%s must be an address that starts with https:// or http://", m.Key)
	}
	return address
}

func (r *reader) headers(m tree.Member) map[string]string {
	headers := r.table(m, httpguts.ValidHeaderFieldName)
	// Many servers' instructions list these two, which the gateway sends by itself.
	maps.DeleteFunc(headers, func(name, _ string) bool {
		return strings.EqualFold(name, "Accept") || strings.EqualFold(name, "Content-Type")
	})
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		headers[name] = strings.TrimSpace(headers[name])
		if strings.ContainsFunc(headers[name], func(c rune) bool { return c < ' ' || c > '~' }) {
			r.notes.Errorf(m.Pos, "the header %s holds a character that is not plain ASCII, such as a pasted no-break space; type it again", name)
		}
	}
	return headers
}

// isSSE reads the name of a transport.
func (r *reader) isSSE(m tree.Member) bool {
	word := r.word(m)
	switch keyword(word) {
	case "sse", "httpsse", "http+sse":
		return true
	case "", "stdio", "local", "http", "streamablehttp", "remote":
	default:
		r.notes.Errorf(m.Value.Pos, `Tollgate relays "stdio", "http" (Streamable HTTP) and "sse", not %q`, word)
	}
	return false
}

// unusedKey deals with a key that Tollgate has no use for.
func (r *reader) unusedKey(key string, m tree.Member) {
	switch key {
	case "disabled", "enabled", "name", "description", "timeout", "trust", "autoapprove", "alwaysallow", "dev", "gallery", "version":
		// These concern the client alone.
	case "tools", "includetools", "excludetools", "disabledtools", "enabledtools", "allowedtools", "disallowedtools", "blockedtools":
		r.unsupported(m, `say which tools are allowed in the file that "policy" names`)
	case "policies", "policyfile", "policypath":
		r.notes.Errorf(m.Pos, `%q is not a setting; did you mean "policy"?`, m.Key)
	case "envfile":
		r.unsupported(m, `list the variables under "env", as "NAME": "${NAME}"`)
	case "sandbox", "sandboxenabled":
		r.unsupported(m, "Tollgate has no sandbox, so make the command start one")
	case "oauth", "auth", "headershelper":
		r.unsupported(m, "give \"headers\", or add this server with `tollgate server add`")
	default:
		for _, known := range []string{"command", "args", "env", "cwd", "url", "headers", "policy", "disabled", "maxProcesses", "roots"} {
			if levenshtein.ComputeDistance(key, keyword(known)) <= len(known)/3 {
				r.notes.Errorf(m.Pos, "%q is not a setting; did you mean %q?", m.Key, known)
				return
			}
		}
		r.notes.Warnf(m.Pos, "%q is ignored", m.Key)
	}
}

// unsupported fails on a setting that cannot be honoured, unless it asks for nothing.
func (r *reader) unsupported(m tree.Member, instead string) {
	text := string(m.Value.JSON())
	if allTools := keyword(m.Key) == "tools" && text == `["*"]`; !allTools && !slices.Contains([]string{"[]", "{}", "false", `""`}, text) {
		r.notes.Errorf(m.Pos, "%q would have no effect here; remove it, and %s", m.Key, instead)
	}
}

func (r *reader) complete(s *Server, entry tree.Member) {
	switch {
	case (s.Command == "") == (s.URL == ""):
		r.notes.Errorf(entry.Pos, `the server %q needs either "command" or "url"`, entry.Key)
	case s.URL != "" && len(s.Args) > 0:
		r.notes.Errorf(entry.Pos, `the server %q has "url", so nothing would get its "args"`, entry.Key)
	case s.URL != "" && s.MaxProcesses != 0:
		r.notes.Errorf(entry.Pos, `the server %q has "url", so it has no processes; remove its "maxProcesses"`, entry.Key)
	case s.URL != "" && s.NoRoots:
		r.notes.Errorf(entry.Pos, `the server %q has "url", and only a command can have its "roots" withheld`, entry.Key)
	case s.Command != "" && s.SSE:
		r.notes.Errorf(entry.Pos, `the server %q is a command, so it cannot be of the type "sse"`, entry.Key)
	case s.Command != "" && len(s.Headers) > 0:
		r.notes.Errorf(entry.Pos, `the server %q is a command, so it takes "env" and not "headers"`, entry.Key)
	case s.Command != "":
		s.Dir = cmp.Or(s.Dir, r.workspace())
	}
}
