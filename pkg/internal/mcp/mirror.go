package mcp

import (
	"encoding/base64"
	"net/http"
	"strings"
)

// A header carries in base64, between these, what it cannot carry as it is.
const base64Opening, base64Closing = "=?base64?", "?="

// mismatch names a header that disagrees with the body. A missing one is left
// to the upstream, which knows whether it needs it.
func (m *Message) mismatch(h http.Header) string {
	for _, version := range h[HeaderVersion] {
		if version != h.Get(HeaderVersion) || m.version != "" && strings.Trim(version, " \t") != m.version {
			return "MCP-Protocol-Version"
		}
	}
	for _, method := range h[HeaderMethod] {
		if strings.Trim(method, " \t") != m.Method {
			return HeaderMethod
		}
	}
	for _, encoded := range h[HeaderName] {
		if name, ok := decodeHeader(encoded); !ok || name != textOf(m.subject) {
			return HeaderName
		}
	}
	return ""
}

// MirrorsParams reports whether the body declares the modern protocol, whose
// servers must check Mcp-Param headers against it. Others might believe them.
func (m *Message) MirrorsParams() bool { return isModern(m.version) }

func decodeHeader(value string) (string, bool) {
	value = strings.Trim(value, " \t")
	inner, opens := strings.CutPrefix(value, base64Opening)
	inner, closes := strings.CutSuffix(inner, base64Closing)
	if !opens || !closes {
		return value, true
	}
	text, err := base64.StdEncoding.DecodeString(inner)
	return string(text), err == nil
}

// HeaderValue returns text as a header can carry it.
func HeaderValue(text string) string {
	unsafe := strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
	if unsafe || text != strings.TrimSpace(text) || strings.HasPrefix(text, base64Opening) && strings.HasSuffix(text, base64Closing) {
		return base64Opening + base64.StdEncoding.EncodeToString([]byte(text)) + base64Closing
	}
	return text
}

// Mirror sets the headers in which a modern message repeats its body.
func (m *Message) Mirror(h http.Header) {
	if !m.MirrorsParams() {
		return
	}
	h.Set(HeaderVersion, HeaderValue(m.version))
	if m.Method != "" {
		h.Set(HeaderMethod, HeaderValue(m.Method))
	}
	named := m.Method == MethodCallTool || m.Method == "prompts/get" || m.Method == "resources/read" || strings.HasPrefix(m.Method, "tasks/")
	if name := textOf(m.subject); named && name != "" {
		h.Set(HeaderName, HeaderValue(name))
	}
}
