package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/budget"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

const (
	welcome  = `{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}}`
	question = `{"jsonrpc":"2.0","id":"q","method":"roots/list"}`
	ping     = `{"jsonrpc":"2.0","id":"p","method":"ping"}`
	askable  = `{"roots":{}}`
	allowAll = `"default":"allow"`
	// patience ends a test that would otherwise hang.
	patience = time.Minute
)

func logged(text string) string {
	return `{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"` + text + `"}}`
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

// talker is a legacy server that speaks when a test tells it to. As the TypeScript SDK does,
// it allows a session one stream, and loses what it says while there is none. With sse set,
// it speaks only HTTP+SSE.
type talker struct {
	sse bool
	// refusal, unless 0, is its answer to GET.
	refusal int
	// calls has each tool call, which over Streamable HTTP waits to be sent its answer.
	calls chan chan<- string
	// answers has what it was sent in answer to its own requests.
	answers chan string

	mu       sync.Mutex
	streams  map[string]chan string
	newest   string
	requests []*http.Request
}

func (r *rig) talker() *talker {
	s := &talker{calls: make(chan chan<- string, 8), answers: make(chan string, 8), streams: map[string]chan string{}}
	r.answerWith(s.serve)
	return s
}

func (s *talker) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, r)
	s.mu.Unlock()
	session := cmp.Or(r.Header.Get(mcp.HeaderSession), r.URL.Query().Get("session"))
	body, _ := io.ReadAll(r.Body)
	m, _ := mcp.Parse(body)
	switch {
	case r.Method == http.MethodGet:
		s.stream(w, r, session)
	case s.sse && session == "":
		w.WriteHeader(http.StatusMethodNotAllowed)
	case m == nil || m.Kind == mcp.Notification:
		w.WriteHeader(http.StatusAccepted)
	case m.Kind == mcp.Response:
		s.answers <- string(body)
		w.WriteHeader(http.StatusAccepted)
	case s.sse && m.Method == mcp.MethodInitialize:
		s.streamOf(session) <- welcome
	case s.sse:
		s.calls <- s.streamOf(session)
	case m.Method == mcp.MethodInitialize:
		w.Header().Set(mcp.HeaderSession, rand.Text())
		_, _ = io.WriteString(w, welcome)
	default:
		answer := make(chan string, 1)
		s.calls <- answer
		select {
		case text := <-answer:
			_, _ = io.WriteString(w, text)
		case <-r.Context().Done():
		}
	}
}

func (s *talker) stream(w http.ResponseWriter, r *http.Request, session string) {
	session, events := cmp.Or(session, rand.Text()), make(chan string, 8)
	s.mu.Lock()
	refusal := s.refusal
	if s.streams[session] != nil {
		refusal = http.StatusConflict
	}
	if refusal == 0 {
		s.streams[session], s.newest = events, session
	}
	s.mu.Unlock()
	if refusal != 0 {
		w.WriteHeader(refusal)
		return
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.streams, session)
	}()
	mcp.StartEvents(w)
	if s.sse {
		_, _ = io.WriteString(w, ": hello\n\nevent: endpoint\ndata: /messages?session="+session+"\n\n")
	}
	for http.NewResponseController(w).Flush() == nil {
		select {
		case text := <-events:
			if text == "" {
				return
			}
			_ = mcp.WriteEvent(w, []byte(text))
		case <-r.Context().Done():
			return
		}
	}
}

func (s *talker) refuse(status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusal = status
}

func (s *talker) streamOf(session string) chan string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.streams[cmp.Or(session, s.newest)]
}

// say speaks on the newest stream, which has to be open. The empty message ends it.
func (s *talker) say(t *testing.T, messages ...string) {
	t.Helper()
	stream := s.streamOf("")
	if stream == nil {
		t.Fatalf("nobody listens, so this is lost: %s", messages)
	}
	for _, message := range messages {
		stream <- message
	}
}

func (s *talker) open() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.streams)
}

// received returns its requests that have a method.
func (s *talker) received(method string) (requests []*http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.requests {
		if r.Method == method {
			requests = append(requests, r)
		}
	}
	return requests
}

// client is an agent that reaches a gateway over HTTP, and reads its streams as they come.
type client struct {
	t                 *testing.T
	url, key, session string
}

// client returns one that has not shaken hands. Its requests draw on the budget, unless that is nil.
func (r *rig) client(g *Gateway, b *budget.Budget) client {
	g.watchPause = time.Millisecond
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		if b != nil {
			owner, _ := g.OwnerOf(in)
			account := b.Open(owner)
			defer account.Close()
			if !account.TakePlace(0) {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			in = in.WithContext(budget.With(in.Context(), account))
		}
		g.Handler().ServeHTTP(w, in)
	}))
	r.t.Cleanup(g.Close)
	r.t.Cleanup(front.Close)
	return client{t: r.t, url: front.URL + "/mcp/notes", key: r.key}
}

// shake returns the client in a new session.
func (c client) shake(capabilities string) client {
	c.t.Helper()
	c.session = ""
	hello := c.post(rpc("initialize", `{"capabilities":`+capabilities+`}`))
	hello.expect(`"protocolVersion"`).expectEnd()
	c.session = hello.header.Get(mcp.HeaderSession)
	return c
}

// heard is a response, as far as it has come. Its status and header are set once a message or its end has.
type heard struct {
	t        *testing.T
	status   int
	header   http.Header
	begun    chan struct{}
	messages chan string
	hangUp   context.CancelFunc
}

func (c client) post(body string, headers ...string) *heard {
	return c.send(http.MethodPost, body, headers...)
}

// listen returns once the gateway has answered.
func (c client) listen() *heard {
	h := c.send(http.MethodGet, "", "Accept: text/event-stream", "Mcp-Protocol-Version: 2025-11-25")
	receive(c.t, h.begun)
	return h
}

func (c client) send(method, body string, headers ...string) *heard {
	ctx, cancel := context.WithCancel(c.t.Context())
	in, _ := http.NewRequestWithContext(ctx, method, c.url, strings.NewReader(body))
	setHeaders(in.Header, append([]string{"Content-Type: application/json", "Authorization: Bearer " + c.key, "Mcp-Session-Id: " + c.session}, headers...))
	h := &heard{t: c.t, begun: make(chan struct{}), messages: make(chan string, 100), hangUp: cancel}
	go h.read(in)
	return h
}

func (h *heard) read(in *http.Request) {
	defer close(h.messages)
	response, err := http.DefaultTransport.RoundTrip(in)
	if err != nil {
		close(h.begun)
		return
	}
	defer response.Body.Close()
	h.status, h.header = response.StatusCode, response.Header
	close(h.begun)
	if response.Header.Get("Content-Type") != mcp.TypeSSE {
		if body, _ := io.ReadAll(response.Body); len(body) > 0 {
			h.messages <- string(body)
		}
		return
	}
	for events := mcp.NewEventReader(response.Body, mcp.MaxReplyBytes); ; {
		event, err := events.Next()
		if err != nil {
			return
		}
		if len(event.Data) > 0 {
			h.messages <- string(event.Data)
		}
	}
}

// expect checks that the next messages hold these texts.
func (h *heard) expect(texts ...string) *heard {
	h.t.Helper()
	for _, text := range texts {
		if got := receive(h.t, h.messages); !strings.Contains(got, text) {
			h.t.Fatalf("the agent got %.500q; want %.500q", got, text)
		}
	}
	return h
}

func (h *heard) expectEnd() *heard {
	h.t.Helper()
	if got := receive(h.t, h.messages); got != "" {
		h.t.Fatalf("the agent got %.500q; want no more", got)
	}
	return h
}

func (h *heard) expectStatus(status int) *heard {
	h.t.Helper()
	receive(h.t, h.begun)
	if h.status != status {
		h.t.Fatalf("the agent got HTTP %d; want %d", h.status, status)
	}
	return h
}

// skipTo passes over messages until one holds the text or, for no text, until the end.
func (h *heard) skipTo(text string) {
	h.t.Helper()
	for {
		switch got := receive(h.t, h.messages); {
		case got == "" && text != "":
			h.t.Fatalf("the stream ended before %q", text)
		case got == "", text != "" && strings.Contains(got, text):
			return
		}
	}
}
