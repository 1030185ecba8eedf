//go:build verify

package faults

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

// These words are in all that the workshop sends, and in nothing of the gateway's own.
const (
	inLog    = "secret-in-a-log"
	inResult = "secret-in-a-result"
)

// workshop is an upstream that holds each call until the test lets it finish. A tool whose
// name starts with "read" logs before that, and one whose name ends in "badly" fails.
type workshop struct {
	url string

	mu      sync.Mutex
	errands []*errand
}

// errand is one call, as the upstream and the agent saw it.
type errand struct {
	arrived                 atomic.Bool
	reached, release, ended chan struct{}
	reply                   harness.Reply
}

func newWorkshop(t *testing.T) *workshop {
	w := &workshop{}
	server := httptest.NewServer(w)
	t.Cleanup(server.Close)
	w.url = server.URL
	return w
}

// send returns when the call has arrived, or has ended without.
func (w *workshop) send(agent harness.Grant, tool string) *errand {
	e := &errand{reached: make(chan struct{}), release: make(chan struct{}), ended: make(chan struct{})}
	w.mu.Lock()
	number := len(w.errands)
	w.errands = append(w.errands, e)
	w.mu.Unlock()
	go func() {
		defer close(e.ended)
		e.reply = agent.Call(tool, fmt.Sprintf(`{"errand":%d,"doc":"b"}`, number))
	}()
	select {
	case <-e.reached:
	case <-e.ended:
	}
	return e
}

// finish lets the upstream answer, and waits for what the agent gets.
func (e *errand) finish() *errand {
	close(e.release)
	<-e.ended
	return e
}

// got looks at every byte that reached the agent, be the reply whole or not.
func (e *errand) got(word string) bool { return strings.Contains(e.reply.Body, word) }

func (e *errand) String() string {
	return fmt.Sprintf("arrived %t, and got %v", e.arrived.Load(), e.reply)
}

func (w *workshop) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	var call struct {
		ID     json.RawMessage
		Method string
		Params struct {
			Name      string
			Arguments struct{ Errand int }
		}
	}
	if json.NewDecoder(r.Body).Decode(&call) != nil || call.Method != "tools/call" {
		http.Error(out, "no call", http.StatusBadRequest)
		return
	}
	w.mu.Lock()
	e := w.errands[call.Params.Arguments.Errand]
	w.mu.Unlock()

	out.Header().Set("Content-Type", "text/event-stream")
	if !e.arrived.Swap(true) {
		close(e.reached)
	}
	if strings.HasPrefix(call.Params.Name, "read") {
		fmt.Fprintf(out, `data: {"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":%q}}`+"\n\n", inLog)
		_ = http.NewResponseController(out).Flush()
	}
	select {
	case <-e.release:
		fmt.Fprintf(out, `data: {"jsonrpc":"2.0","id":%s,"result":{"isError":%t,"content":[{"type":"text","text":%q}],"structuredContent":{"ids":["a","b","c"]}}}`+"\n\n",
			call.ID, strings.HasSuffix(call.Params.Name, "badly"), inResult)
	case <-r.Context().Done():
	}
}
