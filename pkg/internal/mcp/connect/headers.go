package connect

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

type params struct {
	Name      string         `json:"name"`
	URI       string         `json:"uri"`
	TaskID    string         `json:"taskId"`
	RequestID jsontext.Value `json:"requestId"`
	Meta      struct {
		Version string `json:"io.modelcontextprotocol/protocolVersion"`
	} `json:"_meta"`
}

func paramsOf(m *mcp.Message) params {
	var message struct {
		Params params `json:"params"`
	}
	_ = json.Unmarshal(m.Body, &message) // The gateway says what is wrong with it.
	return message.Params
}

// setProtocolHeaders adds what HTTP asks for and a stdio client never sends.
func (g *Gateway) setProtocolHeaders(h http.Header, s session, m *mcp.Message) {
	set := func(name, value string) {
		if value != "" {
			h.Set(name, headerValue(value))
		}
	}
	set("Content-Type", mcp.TypeJSON)
	set("Accept", mcp.TypeJSON+", "+mcp.TypeSSE)
	if s.id != "" {
		h.Set(mcp.HeaderSession, s.id)
	}
	if !m.Modern {
		set(mcp.HeaderVersion, s.version)
		return
	}
	p := paramsOf(m)
	set(mcp.HeaderVersion, p.Meta.Version)
	set(mcp.HeaderMethod, m.Method)
	switch {
	case m.Method == mcp.MethodCallTool:
		set(mcp.HeaderName, p.Name)
		g.params.mirror(h, p.Name, m.Args)
	case m.Method == "prompts/get":
		set(mcp.HeaderName, p.Name)
	case m.Method == "resources/read" || strings.HasPrefix(m.Method, "tasks/"):
		set(mcp.HeaderName, cmp.Or(p.TaskID, p.URI))
	}
}

// headerValue wraps a text that a header cannot carry as it is.
func headerValue(text string) string {
	const opening, closing = "=?base64?", "?="
	unsafe := strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
	if unsafe || text != strings.TrimSpace(text) || strings.HasPrefix(text, opening) && strings.HasSuffix(text, closing) {
		return opening + base64.StdEncoding.EncodeToString([]byte(text)) + closing
	}
	return text
}

// paramHeaders remembers, from the lists that pass, which arguments each tool
// wants repeated in headers. A modern server refuses a call without them.
type paramHeaders struct {
	mu    sync.Mutex
	tools map[string][]binding
}

type binding struct {
	header string
	path   []string
}

func (p *paramHeaders) learn(answer []byte) {
	var list struct {
		Result struct {
			Tools []struct {
				Name   string         `json:"name"`
				Schema jsontext.Value `json:"inputSchema"`
			} `json:"tools"`
		} `json:"result"`
	}
	_ = json.Unmarshal(answer, &list, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tools == nil {
		p.tools = map[string][]binding{}
	}
	for _, tool := range list.Result.Tools {
		if p.tools[tool.Name] = bindings(tool.Schema, nil); p.tools[tool.Name] == nil {
			delete(p.tools, tool.Name)
		}
	}
}

func bindings(schema jsontext.Value, path []string) []binding {
	const deepest = 16
	var s struct {
		Header     string                    `json:"x-mcp-header"`
		Properties map[string]jsontext.Value `json:"properties"`
	}
	if len(path) > deepest || json.Unmarshal(schema, &s) != nil {
		return nil
	}
	var found []binding
	if httpguts.ValidHeaderFieldName(s.Header) {
		found = append(found, binding{header: mcp.HeaderParamPrefix + s.Header, path: path})
	}
	for name, property := range s.Properties {
		found = append(found, bindings(property, append(slices.Clip(path), name))...)
	}
	return found
}

func (p *paramHeaders) mirror(h http.Header, tool string, args jsontext.Value) {
	p.mu.Lock()
	wanted := p.tools[tool]
	p.mu.Unlock()
	for _, b := range wanted {
		if text, ok := primitiveAt(args, b.path); ok {
			h.Set(b.header, headerValue(text))
		}
	}
}

func primitiveAt(value jsontext.Value, path []string) (text string, ok bool) {
	for _, name := range path {
		var object map[string]jsontext.Value
		_ = json.Unmarshal(value, &object) // What is no object has no members.
		value = object[name]
	}
	switch value.Kind() {
	case '"':
		err := json.Unmarshal(value, &text)
		return text, err == nil
	case '0':
		number, err := strconv.ParseFloat(string(value), 64)
		return strconv.FormatFloat(number, 'f', -1, 64), err == nil
	default:
		return string(value), value.Kind() == 't' || value.Kind() == 'f'
	}
}
