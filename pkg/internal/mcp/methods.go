package mcp

import (
	"net/http"
	"slices"
	"strings"
)

// Methods that other packages treat specially.
const (
	MethodInitialize   = "initialize"
	MethodDiscover     = "server/discover"
	MethodCallTool     = "tools/call"
	MethodListen       = "subscriptions/listen"
	MethodPing         = "ping"
	MethodSetLevel     = "logging/setLevel"
	MethodCancelled    = "notifications/cancelled"
	MethodRootsChanged = "notifications/roots/list_changed"
	methodListTasks    = "tasks/list"
)

// govern finds what a policy governs in the request m.
func (f *fields) govern(m *Message) {
	method := resembles([]byte(m.Method), MethodCallTool, "prompts/get", "resources/read", "resources/subscribe",
		"completion/complete", MethodListen, MethodInitialize, MethodDiscover, MethodPing, MethodSetLevel, "tools/list",
		"prompts/list", "resources/list", "resources/templates/list", "resources/unsubscribe", methodListTasks)
	if method != "" && method != m.Method {
		f.refuse("the method %+.60q could be read as %q; spell it exactly so", m.Method, method)
		return
	}
	if method == "resources/subscribe" && m.Modern && f.uri == nil {
		method = "" // The modern protocol has no such method, and clients probe for that.
	}
	switch method {
	case MethodCallTool:
		f.governCall(m, Tool)
	case "prompts/get":
		f.governCall(m, Prompt)
	case "resources/read", "resources/subscribe":
		m.Targets, m.subject = []Target{f.target(Resource, "uri", f.uri)}, f.uri
	case "resources/unsubscribe":
		m.subject = f.uri
	case "completion/complete":
		m.Targets = f.completed()
	case MethodListen:
		m.Targets = f.subscriptions
		if len(m.Targets) > MaxSubscriptions || slices.Contains(m.Targets, Target{}) {
			f.refuse(`"params.notifications.resourceSubscriptions" must be a list of strings, at most %d`, MaxSubscriptions)
		}
	case "":
		f.governUnknown(m)
	}
}

func (f *fields) target(kind TargetKind, key string, name []byte) Target {
	text := textOf(name)
	// A server written in C would read the name only as far as a NUL.
	if !isString(name) || strings.Contains(text, "\x00") {
		f.refuse(`"params.%s" must be a string with no NUL in it`, key)
	}
	return Target{kind, text}
}

func (f *fields) governCall(m *Message, kind TargetKind) {
	m.Targets, m.subject = []Target{f.target(kind, "name", f.name)}, f.name
	switch {
	case isObject(f.args):
		m.Args, m.ArgNames = f.args, f.argNames
	case !isAbsent(f.args):
		f.refuse(`"params.arguments" must be an object`)
	}
}

// completed returns what a completion refers to. A reference with both a name
// and a URI is held to both, as a server might look at either.
func (f *fields) completed() []Target {
	var targets []Target
	refType := textOf(f.refType)
	if refType != "ref/prompt" && refType != "ref/resource" {
		f.refuse(`"params.ref.type" must be "ref/prompt" or "ref/resource"`)
	}
	given := func(v []byte) bool { return !isAbsent(v) && string(v) != `""` }
	if refType == "ref/prompt" || given(f.refName) {
		targets = append(targets, f.target(Prompt, "ref.name", f.refName))
	}
	if refType == "ref/resource" || given(f.refURI) {
		targets = append(targets, f.target(ResourceTemplate, "ref.uri", f.refURI))
	}
	return targets
}

// governUnknown lets a task be reached by its id, which only the agent that
// started it was told.
func (f *fields) governUnknown(m *Message) {
	if strings.HasPrefix(m.Method, "tasks/") && isString(f.taskID) {
		m.subject = f.taskID
		return
	}
	m.Targets, m.subject = []Target{{Method, m.Method}}, f.name
	if m.subject == nil {
		m.subject = f.uri
	}
}

// Unsupported returns the answer to a request that the gateway never relays, or
// nil. subscriptions says whether the server's settings allow subscriptions/listen.
func (m *Message) Unsupported(subscriptions bool) *Refusal {
	var why string
	switch {
	case m.Method == methodListTasks:
		why = "tasks/list is not offered through this gateway, because it would show other agents' tasks. Ask for a task by its id."
	case m.Method == MethodListen && !subscriptions:
		why = "Subscriptions are turned off for this server at the gateway. List again when you need fresh data."
	default:
		return nil
	}
	return &Refusal{Status: http.StatusOK, Code: CodeMethodNotFound, Message: why, ID: m.ID}
}

// IsList reports whether m asks for a list of tools, prompts or resources.
func (m *Message) IsList() bool {
	return m.Method == "tools/list" || m.Method == "prompts/list" || m.Method == "resources/list" || m.Method == "resources/templates/list"
}

// isModern compares protocol versions, which are dates.
func isModern(version string) bool {
	const first = ModernVersion
	return len(version) == len(first) && version >= first && version[0] <= '9'
}
