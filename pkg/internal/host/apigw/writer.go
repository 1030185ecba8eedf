package apigw

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"runtime/debug"
)

var errEnded = errors.New("the response has ended")

// head is a response's status and headers.
type head struct {
	status int
	header http.Header
}

// split sorts the headers into the two maps that API Gateway merges.
func (h head) split() (single map[string]string, multiple map[string][]string) {
	single, multiple = map[string]string{}, map[string][]string{}
	for name, values := range h.header {
		switch {
		case name == "Connection" || name == "Transfer-Encoding":
		case len(values) == 1:
			single[name] = values[0]
		case len(values) > 1:
			multiple[name] = values
		}
	}
	return single, multiple
}

// writer is an http.ResponseWriter that hands over its head once, before the
// first byte of its body.
type writer struct {
	header   http.Header
	headOnly bool
	send     func(head)
	body     io.Writer

	head head
	sent bool
}

func newWriter(r *http.Request, body io.Writer, send func(head)) *writer {
	return &writer{header: http.Header{}, headOnly: r.Method == http.MethodHead, send: send, body: body}
}

func (w *writer) Header() http.Header { return w.header }

// WriteHeader drops informational statuses, which API Gateway cannot carry.
func (w *writer) WriteHeader(status int) {
	if w.head.status == 0 && status >= http.StatusOK {
		w.head = head{status, w.header.Clone()}
	}
}

func (w *writer) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	if len(p) == 0 {
		return 0, nil
	}
	if w.head.status == http.StatusNoContent || w.head.status == http.StatusNotModified {
		return 0, http.ErrBodyNotAllowed
	}
	// API Gateway would call a body without a type JSON.
	if _, typed := w.head.header["Content-Type"]; !typed && !w.sent {
		w.head.header.Set("Content-Type", http.DetectContentType(p))
	}
	w.Flush()
	if w.headOnly {
		return len(p), nil
	}
	return w.body.Write(p)
}

// Flush has only the head to send: the writer holds back none of the body.
func (w *writer) Flush() {
	w.WriteHeader(http.StatusOK)
	if !w.sent {
		w.sent = true
		w.send(w.head)
	}
}

// serve runs h and turns a panic into an error.
func serve(h http.Handler, w http.ResponseWriter, r *http.Request) (err error) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		err = fmt.Errorf("the handler panicked: %v", cause)
		if cause, ok := cause.(error); !ok || !errors.Is(cause, http.ErrAbortHandler) {
			slog.ErrorContext(r.Context(), "request failed", "error", err, "stack", string(debug.Stack()))
		}
	}()
	h.ServeHTTP(w, r)
	return nil
}
