package relay

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

func TestStreamTranscripts(t *testing.T) {
	const ask = `{"jsonrpc":"2.0","id":7,"method":"sampling/createMessage"}`
	other, nameless := strings.Replace(done, "7", "8", 1), `{"id":null,"error":{"code":-32603}}`
	for upstream, want := range map[string]string{
		"\uFEFFid: 1\r\ndata: " + progress + "\r\n\r\nid: 2\rdata: " + done + "\r\r": event(progress) + event(done),
		"id: 0\nretry: 10\ndata:\n\n: ping\n" + event(done):                          "retry: 10\n: keep-alive\n\n: keep-alive\n\n" + event(done),
		"data: " + done[:17] + "\ndata: " + done[17:] + "\n\n":                       event(done),
		event(ask) + event(other) + event(done) + event(progress) + event(done):      event(ask) + event(done),
		event(strings.Replace(done, "7", "7.0", 1)):                                  event(strings.Replace(done, "7", "7.0", 1)),
		event(nameless) + event(done):                                                event(done),
		event(nameless) + event(progress):                                            event(progress) + event(`{"id":7,"error":{"code":-32603}}`),
		"data: " + done + "\n":                                                       event(done),
	} {
		if got := forwarded(t, incoming(toolCall), Call{Upstream: serving(t, streaming(upstream))}); got.Body.String() != want {
			t.Errorf("%q\n got %q\nwant %q", upstream, got.Body, want)
		}
	}
}

func TestEventsAreFlushedAndALeavingClientCancels(t *testing.T) {
	cancelled, outcome := make(chan struct{}), make(chan Outcome, 1)
	up := serving(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		streaming(event(progress))(w, r)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
		close(cancelled)
	})
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m, _ := readRequest(r)
		outcome <- relayTo(w, r, Call{Message: m, Upstream: up}, Chain{})
	}))
	defer gateway.Close()
	res, err := gateway.Client().Post(gateway.URL, mcp.TypeJSON, strings.NewReader(toolCall))
	if err != nil {
		t.Fatal(err)
	}
	if first, err := mcp.NewEventReader(res.Body, 1000).Next(); err != nil || string(first.Data) != progress {
		t.Fatalf("got %q, %v", first.Data, err)
	}
	res.Body.Close()
	<-cancelled
	if o := <-outcome; o.Class != Cancelled || !o.Left {
		t.Errorf("got %+v", o)
	}
}

func TestStreamIsResumedFromTheGateway(t *testing.T) {
	var requests []string
	up := serving(t, func(w http.ResponseWriter, r *http.Request) {
		last := r.Header.Get("Last-Event-ID")
		requests = append(requests, strings.Join([]string{r.Method, last, r.Header.Get(mcp.HeaderSession), r.Header.Get(mcp.HeaderVersion)}, " "))
		w.Header().Set(mcp.HeaderSession, "s1")
		streaming(map[string]string{
			"":  "id: a\ndata:\n\n",
			"a": "id: b\n" + event(progress) + "id: c\ndata: " + progress,
			"b": "id: d\n" + event(done),
		}[last])(w, r)
	})
	got := forwarded(t, incoming(toolCall, "MCP-Protocol-Version: 2025-11-25"), Call{Upstream: up})
	if want := ": keep-alive\n\n" + event(progress) + event(done); got.Body.String() != want {
		t.Errorf("got %s", got)
	}
	if seen := strings.Join(requests, "|"); seen != "POST   2025-11-25|GET a s1 2025-11-25|GET b s1 2025-11-25" {
		t.Errorf("the upstream saw %s", seen)
	}
}

func TestRefusedResumptionEarnsNoRefund(t *testing.T) {
	got := forwarded(t, incoming(toolCall), Call{Upstream: serving(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		streaming("id: a\ndata:\n\n")(w, r)
	})})
	wantError(t, got, Broken, mayHaveRun)
	if got.Declined() {
		t.Errorf("got %+v", got.Outcome)
	}
}

func TestQuestionToAJSONOnlyClientIsDeclined(t *testing.T) {
	answers := make(chan string, 1)
	var answer string
	got := forwarded(t, incoming(toolCall, "Accept: application/json"), Call{Upstream: serving(t, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); string(body) != toolCall {
			answers <- string(body)
			return
		}
		streaming(event(`{"jsonrpc":"2.0","id":"q","method":"elicitation/create"}`))(w, r)
		_ = http.NewResponseController(w).Flush()
		answer = <-answers
		_, _ = io.WriteString(w, event(done))
	})})
	if got.Body.String() != done || !strings.Contains(answer, `"id":"q","error":{"code":-32601`) {
		t.Errorf("got %s after the upstream was told %s", got, answer)
	}
}

// inMemory is an upstream for fake time. It answers with a stream of text, which
// it holds open if asked, and it never answers if text is empty.
func inMemory(t *testing.T, text string, hold bool, requests *int) Upstream {
	return upstreamAt(t, "http://local.test", roundTripper(func(r *http.Request) (*http.Response, error) {
		*requests++
		if text == "" {
			<-r.Context().Done()
			return nil, r.Context().Err()
		}
		body := io.Reader(strings.NewReader(text))
		if hold {
			rest, w := io.Pipe()
			context.AfterFunc(r.Context(), func() { w.CloseWithError(r.Context().Err()) })
			body = io.MultiReader(body, rest)
		}
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {mcp.TypeSSE}}, Body: io.NopCloser(body)}, nil
	}))
}

func TestDeadline(t *testing.T) {
	for name, c := range map[string]struct {
		text         string
		hold         bool
		mostRequests int
	}{
		"no header":      {"", true, 1},
		"silent stream":  {event(progress), true, 1},
		"always resumed": {"id: a\n\n", false, 40},
		"long retry":     {"id: a\nretry: 25000\n\n", false, 3},
	} {
		synctest.Test(t, func(t *testing.T) {
			var requests int
			deadline := time.Now().Add(time.Minute)
			got := forwarded(t, incoming(toolCall), Call{Upstream: inMemory(t, c.text, c.hold, &requests), Deadline: deadline})
			wantError(t, got, Timeout, "in time", mayHaveRun)
			if !time.Now().Equal(deadline) || requests > c.mostRequests {
				t.Errorf("%s: ended %s from the deadline after %d requests", name, time.Until(deadline), requests)
			}
		})
	}
}

func TestStreamHeldOpenAfterTheResponseIsLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		if got := forwarded(t, incoming(toolCall), Call{Upstream: inMemory(t, event(done), true, new(int))}); got.Class != OK || time.Since(start) > drainTime {
			t.Errorf("got %s after %s", got, time.Since(start))
		}
	})
}

func TestListenEndsGracefully(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := forwarded(t, incoming(`{"jsonrpc":"2.0","id":7,"method":"subscriptions/listen"}`),
			Call{Upstream: inMemory(t, event(progress), true, new(int)), Subscriptions: true})
		end := `{"jsonrpc":"2.0","id":7,"result":{"resultType":"complete","_meta":{"io.modelcontextprotocol/subscriptionId":7}}}`
		if got.Class != OK || got.Body.String() != event(progress)+event(end) {
			t.Errorf("got %s", got)
		}
	})
}

// deadlineWriter notes the write deadline that it is given.
type deadlineWriter struct {
	*httptest.ResponseRecorder
	deadline time.Time
}

func (w *deadlineWriter) SetWriteDeadline(at time.Time) error {
	w.deadline = at
	return nil
}

func TestAClientThatDoesNotReadIsCutOff(t *testing.T) {
	w, deadline := &deadlineWriter{ResponseRecorder: httptest.NewRecorder()}, time.Now().Add(time.Hour)
	relayTo(w, incoming(""), Call{Upstream: serving(t, answering(204, "")), Deadline: deadline}, Chain{})
	if !w.deadline.Equal(deadline.Add(writeGrace)) {
		t.Errorf("the write deadline is %s for a call that ends at %s", w.deadline, deadline)
	}
}

func TestAStrayEventIsDropped(t *testing.T) {
	for _, stray := range []string{"junk", "{}", "[]", `{"id":7}`, `"ping"`, "[DONE]"} {
		got := forwarded(t, incoming(toolCall), Call{Upstream: serving(t, streaming(event(stray)+event(progress)+event(stray)+event(done)))})
		if got.Body.String() != event(progress)+event(done) || got.Class != OK {
			t.Errorf("%s: got %s", stray, got)
		}
	}
}
