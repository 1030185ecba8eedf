package stack

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"
)

// invocation is one event on its way through an instance.
type invocation struct {
	id       string
	event    []byte
	deadline time.Time
	reply    *io.PipeWriter
	answered atomic.Bool
	// done is closed when the instance is free again.
	done chan struct{}
}

func newInvocation(event []byte) (io.ReadCloser, *invocation) {
	out, in := io.Pipe()
	return out, &invocation{id: rand.Text(), event: event, reply: in, done: make(chan struct{})}
}

// end completes the reply. Only the first end counts.
func (in *invocation) end(err error) {
	in.answered.Store(true)
	in.reply.CloseWithError(err)
}

// Write never fails, because a function is not told that its client has gone.
func (in *invocation) Write(p []byte) (int, error) {
	_, _ = in.reply.Write(p)
	return len(p), nil
}

// runtimeAPI is the Lambda Runtime API as one instance sees it.
func (i *Instance) runtimeAPI() http.Handler {
	const prefix = "/2018-06-01/runtime/invocation/"
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+prefix+"next", i.serveNext)
	mux.HandleFunc("POST "+prefix+"{id}/response", i.serveResult(readResponse))
	mux.HandleFunc("POST "+prefix+"{id}/error", i.serveResult(readError))
	return mux
}

func (i *Instance) serveNext(w http.ResponseWriter, r *http.Request) {
	select {
	case i.waiting <- struct{}{}:
	case <-r.Context().Done():
		return
	}
	select {
	case in := <-i.work:
		w.Header().Set("Lambda-Runtime-Aws-Request-Id", in.id)
		w.Header().Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(in.deadline.UnixMilli(), 10))
		w.Header().Set("Lambda-Runtime-Invoked-Function-Arn", i.spec.ARN)
		w.Write(in.event)
	case <-r.Context().Done():
	}
}

func (i *Instance) serveResult(read func(*invocation, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		in := i.current.Load()
		if in == nil || in.id != r.PathValue("id") {
			http.Error(w, `{"errorType":"InvalidRequestID"}`, http.StatusBadRequest)
			return
		}
		in.end(read(in, r))
		w.WriteHeader(http.StatusAccepted)
	}
}

func readResponse(in *invocation, r *http.Request) error {
	if _, err := io.Copy(in, r.Body); err != nil {
		return fmt.Errorf("the runtime's answer broke off: %w", err)
	}
	if encoded := r.Trailer.Get("Lambda-Runtime-Function-Error-Body"); encoded != "" {
		report, _ := base64.StdEncoding.DecodeString(encoded)
		return fmt.Errorf("the function failed while answering: %s", report)
	}
	return nil
}

func readError(_ *invocation, r *http.Request) error {
	report, _ := io.ReadAll(r.Body)
	return fmt.Errorf("the function failed: %s", report)
}
