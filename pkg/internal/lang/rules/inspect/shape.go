package inspect

import (
	"slices"
	"strings"
	"sync"
)

// shape says which parts of a value are the protocol's. A nil shape has none, and a key that a shape
// does not know is searched with all that it holds.
type shape struct {
	role    role
	members map[string]*shape
	// every, unless nil, is the shape of all members, whose keys are ids.
	every *shape
}

type role int

const (
	// id is given back to the server, and is never touched.
	id role = iota + 1
	// word is a number, or a text that a client must find as it is. Only the detectors read it,
	// since they find nothing in the protocol's own words, and a policy's pattern might.
	word
	// encoded is passed over if it is base64.
	encoded
	// listed is a list of tools, prompts or resources.
	listed
)

func (s *shape) is(r role) bool { return s != nil && s.role == r }

func (s *shape) member(key []byte) (_ *shape, known bool) {
	switch {
	case s == nil:
		return nil, false
	case s.every != nil:
		return s.every, true
	}
	inner, known := s.members[string(key)]
	return inner, known
}

func (s *shape) exempts(t token) bool {
	if s.is(encoded) {
		text, _ := t.inside()
		return t.isString() && !slices.ContainsFunc(text, foreignToBase64)
	}
	return s.is(id) || s.is(word) && !t.isString()
}

// sought returns the part of a list that is looked for in a value of this shape.
func (s *shape) sought(l List) List {
	if s.is(word) {
		l.Patterns = nil
	}
	return l
}

// foreignToBase64 bears with the escapes of slashes, plus signs and line ends.
func foreignToBase64(c byte) bool {
	return c|0x20-'a' > 25 && c-'/' > 10 && c != '+' && c != '=' && c != '\\'
}

// has gives the shape members of these names.
func (s *shape) has(inner *shape, names string) *shape {
	if s.members == nil {
		s.members = map[string]*shape{}
	}
	for name := range strings.FieldsSeq(names) {
		s.members[name] = inner
	}
	return s
}

// shapes returns that of any message, and that of the answer to a request for a list. They go by the
// place of a value and not by the method, so that no choice of method exempts more.
var shapes = sync.OnceValues(func() (message, list *shape) {
	ids, words := &shape{role: id}, &shape{role: word}
	block := new(shape).has(nil, "text uri name title description icons input structuredContent isError _meta").
		has(words, "type role mimeType size").has(ids, "id toolUseId").has(&shape{role: encoded}, "data blob").
		has(new(shape).has(words, "audience priority lastModified"), "annotations")
	block.has(block, "content resource")

	field := new(shape).has(nil, "title description default enum enumNames").has(words, "type format minimum maximum minLength maxLength minItems maxItems")
	form := new(shape).has(words, "type").has(ids, "required").has(&shape{every: field}, "properties")

	message = new(shape).has(ids, "id jsonrpc method")
	body := new(shape).has(block, "content contents messages").
		has(nil, "structuredContent isError message data statusMessage description instructions serverInfo capabilities").
		has(nil, "uri url logger reason systemPrompt values hasMore resourceSubscriptions").
		has(words, "resultType status level mode code progress total ttl ttlMs pollInterval pollIntervalMs createdAt lastUpdatedAt").
		has(words, "cacheScope maxTokens temperature includeContext protocolVersion supportedVersions").
		has(ids, "cursor nextCursor progressToken requestState requestId taskId taskIds elicitationId").
		has(&shape{every: message}, "inputRequests").has(form, "requestedSchema").
		has(new(shape).has(ids, "progressToken io.modelcontextprotocol/subscriptionId").
			has(new(shape).has(ids, "taskId"), "io.modelcontextprotocol/related-task"), "_meta")
	failure := new(shape).has(words, "code").has(nil, "message").has(new(shape).has(body, "elicitations").has(words, "supported"), "data")
	body.has(body, "task result completion notifications").has(failure, "error")
	message.has(body, "result params").has(failure, "error")

	page := new(shape).has(&shape{role: listed}, "tools prompts resources resourceTemplates")
	for name, inner := range body.members {
		page.has(inner, name)
	}
	return message, new(shape).has(ids, "id jsonrpc").has(page, "result").has(failure, "error")
})
