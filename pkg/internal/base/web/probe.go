package web

import (
	"io"
	"net/http"
	"time"
)

const (
	// ProbePath is where the gateway answers Probe. No server can have this
	// name, and the path takes the same way through a front as every call does.
	ProbePath = "/mcp/_probe"
	// ProbePause separates the probe's two events. On Lambda it costs less than
	// the request itself, so the probe needs no key.
	ProbePause = 500 * time.Millisecond
)

// Probe lets a client see what the front does to the two answers that fronts
// most often break, before any server exists. A POST gets an empty 202 or, with
// the query "stream", two events ProbePause apart. It reads no store.
func Probe(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	switch {
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "The probe answers POST only.", http.StatusMethodNotAllowed)
	case r.URL.Query().Has("stream"):
		probeStream(w, r)
	default:
		w.Header().Set("Content-Length", "0")
		w.WriteHeader(http.StatusAccepted)
	}
}

func probeStream(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, "data: 1\n\n")
	_ = http.NewResponseController(w).Flush()
	select {
	case <-time.After(ProbePause):
		_, _ = io.WriteString(w, "data: 2\n\n")
	case <-r.Context().Done():
	}
}
