package mcp

import (
	"net/http"
	"strconv"
)

// Answer is a whole response that has not been written yet: one JSON-RPC message,
// or no body at all.
type Answer struct {
	Status int
	Body   []byte

	// asEvent is set for a client that takes nothing else. It never is beside an
	// HTTP error, whose body clients read as JSON whatever they asked for.
	asEvent                 bool
	headerName, headerValue string
}

// With returns the answer with one header of its own.
func (a Answer) With(name, value string) Answer {
	a.headerName, a.headerValue = name, value
	return a
}

// Write sends the answer. A client that has gone cannot be told, so it reports nothing.
func (a Answer) Write(w http.ResponseWriter) {
	if a.headerName != "" {
		w.Header().Set(a.headerName, a.headerValue)
	}
	switch {
	case a.Body == nil:
		writeHeader(w, a.Status, "", "0")
	case a.asEvent:
		StartEvents(w)
		_ = WriteEvent(w, a.Body)
	default:
		writeHeader(w, a.Status, TypeJSON, strconv.Itoa(len(a.Body)))
		_, _ = w.Write(a.Body)
	}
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
