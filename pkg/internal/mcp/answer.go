package mcp

import (
	"net/http"
	"strconv"
)

// DetailsKey is the key of a [Details] in a tool result's _meta.
const DetailsKey = "dev.tollgate/decision"

// Details holds the details of one of the gateway's own answers, for programs.
// Empty fields are left out.
type Details struct {
	// Decision is "deny", "limited" or "approval".
	Decision string
	// ID is the id of the call's record.
	ID                string
	RetryAfterSeconds int
	ApprovalID        string
	ApprovalStatus    string
}

func (d Details) appendTo(b []byte) []byte {
	b = append(b, '{')
	key := func(name string) {
		if b[len(b)-1] != '{' {
			b = append(b, ',')
		}
		b = append(appendQuoted(b, name), ':')
	}
	text := func(name, value string) {
		if value != "" {
			key(name)
			b = appendQuoted(b, value)
		}
	}
	text("decision", d.Decision)
	text("id", d.ID)
	if d.RetryAfterSeconds > 0 {
		key("retryAfterSeconds")
		b = strconv.AppendInt(b, int64(d.RetryAfterSeconds), 10)
	}
	text("approvalId", d.ApprovalID)
	text("approvalStatus", d.ApprovalStatus)
	return append(b, '}')
}

// Refusal is a JSON-RPC error of the gateway's own, with its HTTP status.
type Refusal struct {
	Status  int
	Code    int
	Message string
	// ID is the request's id token, or nil where none is known.
	ID []byte

	accept Accept
}

// Write sends the refusal as the whole response.
func (r *Refusal) Write(w http.ResponseWriter) {
	WriteMessage(w, r.Status, r.accept, ErrorMessage(r.ID, r.Code, r.Message, Details{}))
}

// Refuse answers a request that was denied, limited or held for approval. A tool
// call gets a failed result, which clients show to the model, and anything else
// an error; the status is 200, since others end sessions or lose the text.
func (m *Message) Refuse(w http.ResponseWriter, text string, d Details) {
	if m.Method != MethodCallTool {
		m.Fail(w, http.StatusOK, CodeRefused, text, d)
		return
	}
	b := appendQuoted(append(openResponse(m.ID, len(text)), `"result":{"content":[{"type":"text","text":`...), text)
	b = append(b, `}],"isError":true,"resultType":"complete","_meta":{"`+DetailsKey+`":`...)
	WriteMessage(w, http.StatusOK, m.Accept, append(d.appendTo(b), "}}}"...))
}

// Fail answers with a JSON-RPC error under the given HTTP status. m may be nil.
// Only a request can be told of a failure under 200; anything else then gets 400.
func (m *Message) Fail(w http.ResponseWriter, status, code int, text string, d Details) {
	id, accept := m.answerID(), AcceptJSON
	switch {
	case id != nil:
		accept = m.Accept
	case status == http.StatusOK:
		status = http.StatusBadRequest
	}
	WriteMessage(w, status, accept, ErrorMessage(id, code, text, d))
}

// answerID is nil for a client's response, whose id is one of the server's.
func (m *Message) answerID() []byte {
	if m == nil || m.Kind != Request {
		return nil
	}
	return m.ID
}

// ErrorMessage returns a JSON-RPC error response. A nil id is written as null.
func ErrorMessage(id []byte, code int, text string, d Details) []byte {
	b := strconv.AppendInt(append(openResponse(id, len(text)), `"error":{"code":`...), int64(code), 10)
	b = appendQuoted(append(b, `,"message":`...), text)
	if d != (Details{}) {
		b = d.appendTo(append(b, `,"data":`...))
	}
	return append(b, "}}"...)
}

// ListenEnd returns the result that ends the subscriptions/listen request m gracefully.
func (m *Message) ListenEnd() []byte {
	b := append(openResponse(m.ID, 0), `"result":{"resultType":"complete","_meta":{"io.modelcontextprotocol/subscriptionId":`...)
	return append(append(b, m.ID...), "}}}"...)
}

func openResponse(id []byte, textSize int) []byte {
	if id == nil {
		id = []byte("null")
	}
	b := append(make([]byte, 0, 256+len(id)+textSize), `{"jsonrpc":"2.0","id":`...)
	return append(append(b, id...), ',')
}

// SessionLost answers 404, on which a client opens a new session. The error has
// no id: with one, the Go SDK would fail only this call and keep the dead session.
func SessionLost(w http.ResponseWriter) {
	(&Refusal{Status: http.StatusNotFound, Code: CodeSessionLost, Message: "The session has ended or is unknown. Initialize a new one."}).Write(w)
}

// NotAllowed answers 405 to an HTTP method other than POST and DELETE.
func NotAllowed(w http.ResponseWriter) {
	w.Header().Set("Allow", "POST, DELETE")
	(&Refusal{Status: http.StatusMethodNotAllowed, Code: CodeInvalidRequest,
		Message: "This endpoint takes MCP messages by POST (Streamable HTTP). It offers no standalone event stream."}).Write(w)
}

// Accepted answers a notification or a client's response.
func Accepted(w http.ResponseWriter) { WriteEmpty(w, http.StatusAccepted) }

// WriteEmpty sends a response with no body.
func WriteEmpty(w http.ResponseWriter, status int) {
	writeHeader(w, status, "", "0")
}

// WriteMessage sends one JSON-RPC message as the whole response: as an event to
// a client that takes nothing else, otherwise as JSON. Clients read the body of
// an HTTP error as JSON whatever they asked for.
func WriteMessage(w http.ResponseWriter, status int, accept Accept, message []byte) {
	if accept == AcceptSSE && status == http.StatusOK {
		StartEvents(w)
		_ = WriteEvent(w, message) // a client that has gone cannot be told
		return
	}
	writeHeader(w, status, TypeJSON, strconv.Itoa(len(message)))
	_, _ = w.Write(message)
}

// StartEvents sends the header of an event stream.
func StartEvents(w http.ResponseWriter) { writeHeader(w, http.StatusOK, TypeSSE, "") }

func writeHeader(w http.ResponseWriter, status int, contentType, length string) {
	h, values := w.Header(), []string{"no-store", "nosniff", contentType, length} // one allocation for all four
	for i, name := range [...]string{"Cache-Control", "X-Content-Type-Options", "Content-Type", "Content-Length"} {
		if values[i] != "" {
			h[name] = values[i : i+1 : i+1]
		}
	}
	w.WriteHeader(status)
}
