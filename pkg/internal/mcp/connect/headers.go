package connect

import (
	"net/http"
	"slices"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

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
		delete(p.tools, tool.Name)
		if found := bindings(tool.Schema, nil); found != nil {
			p.tools[tool.Name] = found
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

// mirror returns the headers that a modern tool call must carry.
func (p *paramHeaders) mirror(m *mcp.Message) http.Header {
	if !m.Modern || m.Method != mcp.MethodCallTool {
		return nil
	}
	p.mu.Lock()
	wanted := p.tools[m.Targets[0].Name]
	p.mu.Unlock()
	h := http.Header{}
	for _, b := range wanted {
		if text, ok := primitiveAt(m.Args, b.path); ok {
			h.Set(b.header, mcp.HeaderValue(text))
		}
	}
	return h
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
