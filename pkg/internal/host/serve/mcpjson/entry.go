package mcpjson

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/tailscale/hujson"
	"golang.org/x/net/http/httpguts"
)

// server reads one entry. A disabled entry is not read further, so it may name
// variables that are not set.
func (r *reader) server(entry member) (s Server, enabled bool) {
	before := len(r.errs)
	fields := r.members(entry.value, fmt.Sprintf("the server %q", entry.key))
	if slices.ContainsFunc(fields, r.disables) {
		return Server{}, false
	}
	s.Name = Name(entry.key)
	seen := map[string]string{}
	for _, m := range fields {
		key := canonical(m.key)
		if other, twice := seen[key]; twice {
			r.fail(m.at, "%q and %q are the same setting; remove one", other, m.key)
		}
		seen[key] = m.key
		r.field(&s, key, m)
	}
	if len(r.errs) == before {
		r.complete(&s, entry)
	}
	return s, true
}

func (r *reader) disables(m member) bool {
	key := keyword(m.key)
	return key == "disabled" && r.boolean(m) || key == "enabled" && !r.boolean(m)
}

func canonical(key string) string {
	switch key = keyword(key); key {
	case "httpurl", "serverurl":
		return "url"
	case "httpheaders":
		return "headers"
	}
	return key
}

func (r *reader) field(s *Server, key string, m member) {
	switch key {
	case "command":
		s.Command = r.fromHome(m.value, r.word(m))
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
	case "type", "transport", "transporttype":
		r.transport(m)
	default:
		r.foreign(key, m)
	}
}

func (r *reader) address(m member) string {
	before := len(r.errs)
	address := r.word(m)
	u, err := url.Parse(address)
	if len(r.errs) == before && address != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		r.fail(m.value, "%s must be an address that starts with https:// or http://", m.key)
	}
	return address
}

func (r *reader) headers(m member) map[string]string {
	headers := r.table(m, httpguts.ValidHeaderFieldName)
	// Many servers' instructions list these two, which the gateway sends by itself.
	maps.DeleteFunc(headers, func(name, _ string) bool {
		return strings.EqualFold(name, "Accept") || strings.EqualFold(name, "Content-Type")
	})
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		headers[name] = strings.TrimSpace(headers[name])
		if strings.ContainsFunc(headers[name], func(c rune) bool { return c < ' ' || c > '~' }) {
			r.fail(m.at, "the header %s holds a character that is not plain ASCII, such as a pasted no-break space; type it again", name)
		}
	}
	return headers
}

func (r *reader) transport(m member) {
	if word := r.word(m); !slices.Contains([]string{"", "stdio", "local", "http", "streamablehttp", "remote"}, keyword(word)) {
		r.fail(m.value, `Tollgate relays "stdio" and "http" (Streamable HTTP), not %q; most servers offer the latter at /mcp`, word)
	}
}

// foreign deals with a key that Tollgate has no use for.
func (r *reader) foreign(key string, m member) {
	switch key {
	case "disabled", "enabled", "name", "description", "timeout", "trust", "autoapprove", "alwaysallow", "dev", "gallery", "version":
		// These concern the client alone.
	case "tools", "includetools", "excludetools", "disabledtools", "enabledtools", "allowedtools", "disallowedtools", "blockedtools":
		r.refuse(m, `say which tools are allowed in the file that "policy" names`)
	case "policies", "policyfile", "policypath":
		r.fail(m.at, `%q is not a setting; did you mean "policy"?`, m.key)
	case "envfile":
		r.refuse(m, `list the variables under "env", as "NAME": "${NAME}"`)
	case "sandbox", "sandboxenabled":
		r.refuse(m, "Tollgate has no sandbox, so make the command start one")
	case "oauth", "auth", "headershelper":
		r.refuse(m, "give \"headers\", or add this server with `tollgate server add`")
	default:
		for _, known := range []string{"command", "args", "env", "cwd", "url", "headers", "policy", "disabled"} {
			if levenshtein.ComputeDistance(key, known) <= len(known)/3 {
				r.fail(m.at, "%q is not a setting; did you mean %q?", m.key, known)
				return
			}
		}
		r.warn(m.at, "%q is ignored", m.key)
	}
}

// refuse fails on a setting that cannot be honoured, unless it asks for nothing.
func (r *reader) refuse(m member, instead string) {
	value := m.value.Clone()
	value.Minimize()
	text := string(hujson.Value{Value: value.Value}.Pack())
	if allTools := keyword(m.key) == "tools" && text == `["*"]`; !allTools && !slices.Contains([]string{"[]", "{}", "false", `""`}, text) {
		r.fail(m.at, "%q would have no effect here; remove it, and %s", m.key, instead)
	}
}

func (r *reader) complete(s *Server, entry member) {
	switch {
	case (s.Command == "") == (s.URL == ""):
		r.fail(entry.at, `the server %q needs either "command" or "url"`, entry.key)
	case s.URL != "" && len(s.Args) > 0:
		r.fail(entry.at, `the server %q has "url", so nothing would get its "args"`, entry.key)
	case s.Command != "" && len(s.Headers) > 0:
		r.fail(entry.at, `the server %q is a command, so it takes "env" and not "headers"`, entry.key)
	case s.Command != "":
		s.Dir = cmp.Or(s.Dir, r.workspace())
	}
}
