package mcpjson

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/agnivade/levenshtein"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/stdio"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

const (
	noEffect      = "%q would have no effect here; remove it, and %s"
	toolsInPolicy = `say which tools are allowed in the file that "policy" names`
)

// settings are the members of an entry.
type settings []tree.Member

// get finds a setting by its canonical key.
func (s settings) get(key string) (tree.Member, bool) {
	i := slices.IndexFunc(s, func(m tree.Member) bool { return canonical(m.Key) == key })
	if i < 0 {
		return tree.Member{}, false
	}
	return s[i], true
}

// server reads one entry. A disabled entry is not read further, so it may name
// variables that are not set.
func (r *reader) server(entry tree.Member) (s Server, enabled bool) {
	fields := r.settings(entry)
	r.declareVariables(fields)
	if slices.ContainsFunc(fields, r.disables) {
		return Server{}, false
	}
	s.Env = r.defineVariables(fields)
	s.Headers = r.headers(fields)
	seen := map[string]string{}
	for _, m := range fields {
		key := canonical(m.Key)
		if other, twice := seen[key]; twice {
			r.notes.Errorf(m.Pos, "%q and %q are the same setting; remove one", other, m.Key)
		}
		seen[key] = m.Key
		r.field(&s, key, m)
	}
	if len(r.notes.Errors) == 0 {
		r.complete(&s, entry)
	}
	if s.HeadersHelper != "" {
		s.setVariable("CLAUDE_CODE_MCP_SERVER_NAME", entry.Key)
		s.setVariable("CLAUDE_CODE_MCP_SERVER_URL", s.URL)
	}
	return s, true
}

// settings includes those that an entry nests, as Zed's "command": {"path": …} does.
func (r *reader) settings(entry tree.Member) settings {
	var fields settings
	for _, m := range r.members(entry.Value, fmt.Sprintf("the server %q", entry.Key)) {
		key := keyword(m.Key)
		if m.Value.Kind == tree.Object && key == "environment" {
			m.Key = "env"
		}
		if m.Value.Kind != tree.Object || key != "command" && key != "transport" {
			fields = append(fields, m)
			continue
		}
		for _, nested := range r.members(m.Value, m.Key) {
			if keyword(nested.Key) == "path" {
				nested.Key = m.Key
			}
			fields = append(fields, nested)
		}
	}
	return slices.DeleteFunc(fields, isComment)
}

// disables is false of a switch that cannot be read, so that its mistake is reported.
func (r *reader) disables(m tree.Member) bool {
	key, before := keyword(m.Key), len(r.notes.Errors)
	off := key == "disabled" && r.boolean(m) || key == "enabled" && !r.boolean(m)
	return off && len(r.notes.Errors) == before
}

func canonical(key string) string {
	key = keyword(key)
	switch key {
	case "httpurl", "serverurl":
		return "url"
	case "httpheaders":
		return "headers"
	case "httpheadershelper":
		return "headershelper"
	}
	return key
}

func (r *reader) field(s *Server, key string, m tree.Member) {
	switch key {
	case "env", "envfile", "headers", "envhttpheaders", "bearertoken", "bearertokenenvvar":
		// These are read together, before the others.
	case "command":
		r.command(s, m)
	case "args":
		s.Args = append(s.Args, r.arguments(m)...)
	case "envvars":
		r.passVariables(s, m)
	case "cwd":
		s.Dir = r.file(m, r.workspace())
	case "url":
		s.URL = r.address(m)
	case "headershelper":
		r.headersHelper(s, m)
	case "policy":
		s.Policy = r.file(m, r.folder())
	case "maxprocesses":
		s.MaxProcesses = r.processes(m)
	case "tooltimeoutsec":
		s.Timeout = r.timeout(m)
	case "type", "transport", "transporttype":
		s.SSE = r.isSSE(m) || s.SSE
	case "roots":
		s.NoRoots = r.withholdsRoots(m)
	default:
		r.unusedKey(key, m)
	}
}

func (r *reader) withholdsRoots(m tree.Member) bool {
	if m.Value.Kind == tree.Array {
		r.notes.Warnf(m.Pos, "a list of roots is ignored; the command gets the client's, or none with %q: false", m.Key)
		return false
	}
	return !r.boolean(m)
}

// timeout shortens a longer time than a call can have, by which people mean no limit.
func (r *reader) timeout(m tree.Member) time.Duration {
	seconds, err := strconv.ParseFloat(r.word(m), 64)
	if err != nil || !(seconds >= time.Millisecond.Seconds()) {
		r.notes.Errorf(m.Value.Pos, "%s must be a number of seconds, above 0", m.Key)
		return 0
	}
	return time.Duration(min(seconds, account.MaxTimeout.Seconds()) * float64(time.Second))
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

// isSSE reads the name of a transport.
func (r *reader) isSSE(m tree.Member) bool {
	word := r.word(m)
	switch keyword(word) {
	case "sse", "httpsse", "http+sse":
		return true
	case "", "stdio", "local", "http", "streamable", "streamablehttp", "httpstream", "remote":
	default:
		r.notes.Errorf(m.Value.Pos, `Tollgate relays "stdio", "http" (Streamable HTTP) and "sse", not %q`, word)
	}
	return false
}

// unusedKey deals with a key that Tollgate has no use for.
func (r *reader) unusedKey(key string, m tree.Member) {
	switch key {
	case "disabled", "enabled", "name", "title", "description", "timeout", "trust", "autoapprove", "alwaysallow", "dev", "gallery", "version",
		"source", "settings", "required", "startuptimeoutsec", "startuptimeoutms", "supportsparalleltoolcalls", "defaulttoolsapprovalmode", "alwaysload":
		// These concern the client alone.
	case "includetools", "enabledtools":
		// In Gemini CLI and Codex, an empty list allows no tool.
		r.notes.Errorf(m.Pos, noEffect, m.Key, toolsInPolicy)
	case "tools", "excludetools", "disabledtools", "allowedtools", "disallowedtools", "blockedtools":
		if !onlySaysWhenToAsk(m.Value) {
			r.unsupported(m, toolsInPolicy)
		}
	case "policies", "policyfile", "policypath":
		r.notes.Errorf(m.Pos, `%q is not a setting; did you mean "policy"?`, m.Key)
	case "sandbox", "sandboxenabled":
		r.unsupported(m, "Tollgate has no sandbox, so make the command start one")
	case "experimentalenvironment", "environmentid":
		if m.Value.Text != "local" {
			r.unsupported(m, "know that the command then runs on this machine")
		}
	case "oauth", "auth", "scopes", "oauthresource":
		if m.Value.Text != "false" {
			r.notes.Warnf(m.Pos, "%q is ignored; sign in to this server with `tollgate server authorize`", m.Key)
		}
	default:
		r.unknownKey(key, m)
	}
}

// onlySaysWhenToAsk is true of Codex's table of the tools that it asks about.
func onlySaysWhenToAsk(tools *tree.Node) bool {
	return tools.Kind == tree.Object && !slices.ContainsFunc(tools.Members, func(tool tree.Member) bool {
		return tool.Value.Get("approval_mode") == nil || tool.Value.Get("enabled") != nil
	})
}

func (r *reader) unknownKey(key string, m tree.Member) {
	known := []string{"command", "args", "env", "cwd", "url", "headers", "policy", "disabled", "maxProcesses"}
	if m.Value.Kind == tree.Bool {
		known = append(known, "roots")
	}
	for _, meant := range known {
		if levenshtein.ComputeDistance(key, keyword(meant)) <= len(meant)/3 {
			r.notes.Errorf(m.Pos, "%q is not a setting; did you mean %q?", m.Key, meant)
			return
		}
	}
	r.notes.Warnf(m.Pos, "%q is ignored", m.Key)
}

// unsupported fails on a setting that cannot be honoured, unless it asks for nothing.
func (r *reader) unsupported(m tree.Member, instead string) {
	text := string(m.Value.JSON())
	if allTools := keyword(m.Key) == "tools" && text == `["*"]`; !allTools && !slices.Contains([]string{"[]", "{}", "false", `""`}, text) {
		r.notes.Errorf(m.Pos, noEffect, m.Key, instead)
	}
}

func (r *reader) complete(s *Server, entry tree.Member) {
	switch {
	case s.Command == "" && s.URL == "" && r.client == zed:
		r.notes.Errorf(entry.Pos, `the server %q comes from an extension, which only Zed can start; give it a "command" or a "url"`, entry.Key)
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
	case s.Command != "" && (len(s.Headers) > 0 || s.HeadersHelper != ""):
		r.notes.Errorf(entry.Pos, `the server %q is a command, so it takes "env" and not "headers"`, entry.Key)
	case s.Command != "" || s.HeadersHelper != "":
		s.Dir = cmp.Or(s.Dir, r.workspace())
	}
}
