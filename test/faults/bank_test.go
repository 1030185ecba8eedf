package faults

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// conduct is what the upstream does with a call.
type conduct string

const (
	answers  conduct = "answers"
	declines conduct = "declines"
	errs     conduct = "errs"
	dies     conduct = "dies"
	stutters conduct = "stutters"
	hangs    conduct = "hangs"
	// outlives has the gateway killed while the call is with the upstream.
	outlives conduct = "outlives"
)

// bank is an upstream that behaves as each call's arguments say.
type bank struct {
	url string
	// kill receives when a call wants the gateway dead.
	kill chan struct{}

	mu   sync.Mutex
	seen []string
}

func newBank(t *testing.T) *bank {
	b := &bank{kill: make(chan struct{})}
	server := httptest.NewServer(b)
	t.Cleanup(server.Close)
	b.url = server.URL
	return b
}

// arrivals returns the tool's name of each call that has arrived.
func (b *bank) arrivals() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.seen)
}

func (b *bank) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var call struct {
		Params struct {
			Name      string
			Arguments struct{ Conduct conduct }
		}
	}
	if body, err := io.ReadAll(r.Body); err != nil || json.Unmarshal(body, &call) != nil {
		http.Error(w, "no call", http.StatusBadRequest)
		return
	}
	b.mu.Lock()
	b.seen = append(b.seen, call.Params.Name)
	b.mu.Unlock()

	switch call.Params.Arguments.Conduct {
	case answers:
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,"result":{"content":[]}}`)
	case declines:
		w.WriteHeader(http.StatusTooManyRequests)
	case errs:
		w.WriteHeader(http.StatusInternalServerError)
	case stutters:
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"jsonrpc":"2.0",`)
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	case dies:
		panic(http.ErrAbortHandler)
	case outlives:
		select {
		case b.kill <- struct{}{}:
		case <-r.Context().Done():
		}
		<-r.Context().Done()
	case hangs:
		<-r.Context().Done()
	}
}
