package relay

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/budget"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// crowd relays calls under one budget, in fake time, to an upstream in memory.
type crowd struct {
	t      *testing.T
	budget *budget.Budget
	// taken is how many bytes have been read from the upstream.
	taken   atomic.Int64
	reading chan struct{}
	running sync.WaitGroup

	mu       sync.Mutex
	outcomes map[Class]int
	withheld string
}

func newCrowd(t *testing.T) *crowd {
	return &crowd{t: t, budget: budget.New(budget.Options{MB: budget.DefaultMB, Requests: 1600, Cores: 2}), reading: make(chan struct{}), outcomes: map[Class]int{}}
}

// upstreamAnswer is a response's body, and how it is sent.
type upstreamAnswer struct {
	body               string
	stream, announced  bool
	multiplexed, stays bool
}

func resultOf(size int) string {
	return `{"jsonrpc":"2.0","id":7,"result":{"content":[{"type":"text","text":"` + strings.Repeat("x", size) + `"}]}}`
}

type countedReader struct {
	io.Reader
	count *atomic.Int64
}

func (c countedReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.count.Add(int64(n))
	return n, err
}

func (c *crowd) upstream(a upstreamAnswer) Upstream {
	return upstreamAt(c.t, "http://local.test", roundTripper(func(r *http.Request) (*http.Response, error) {
		body := io.Reader(countedReader{strings.NewReader(a.body), &c.taken})
		if a.stays {
			rest, w := io.Pipe()
			context.AfterFunc(r.Context(), func() { w.CloseWithError(r.Context().Err()) })
			body = io.MultiReader(body, rest)
		}
		response := &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, ContentLength: -1, Body: io.NopCloser(body)}
		if a.stream {
			response.Header.Set("Content-Type", mcp.TypeSSE)
		}
		if a.announced {
			response.ContentLength = int64(len(a.body))
		}
		if a.multiplexed {
			response.ProtoMajor = 2
		}
		return response, nil
	}))
}

// slowAgent takes a large message only once reading is closed, and keeps none.
type slowAgent struct {
	*httptest.ResponseRecorder
	reading <-chan struct{}
}

func (a slowAgent) Write(p []byte) (int, error) {
	if len(p) < budget.SmallAnswer {
		return a.ResponseRecorder.Write(p)
	}
	if a.reading != nil {
		<-a.reading
	}
	return len(p), nil
}

// call makes n calls at once, and returns how many of them were answered without any time passing.
func (c *crowd) call(n int, tenant, grant string, a upstreamAnswer, reads bool) int {
	before := c.count(OK)
	for range n {
		c.running.Go(func() {
			account := c.budget.Open(budget.Owner{Tenant: tenant, Caller: grant})
			defer account.Close()
			account.TakePlace(0)
			r, w := incoming(toolCall), slowAgent{ResponseRecorder: httptest.NewRecorder()}
			if !reads {
				w.reading = c.reading
			}
			message, _ := readRequest(r)
			outcome := relayTo(w, r.WithContext(budget.With(r.Context(), account)), Call{Message: message, Upstream: c.upstream(a)}, Chain{})
			c.mu.Lock()
			defer c.mu.Unlock()
			if c.outcomes[outcome.Class]++; outcome.Class == Withheld {
				c.withheld = w.Body.String()
			}
		})
	}
	synctest.Wait()
	return c.count(OK) - before
}

func (c *crowd) count(class Class) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.outcomes[class]
}

func (c *crowd) end() {
	close(c.reading)
	c.running.Wait()
}

func TestUnreadAnswersOfOneGrantStayUpstreamAndLeaveRoom(t *testing.T) {
	const size = 16_000_000
	large := resultOf(size)
	notice := `{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"` + strings.Repeat("x", size) + `"}}`
	for name, answer := range map[string]upstreamAnswer{
		"of a known length":      {body: large, announced: true},
		"of an unknown length":   {body: large},
		"in a stream":            {body: event(large), stream: true},
		"notifications":          {body: event(notice) + event(done), stream: true},
		"errors that name no id": {body: event(`{"jsonrpc":"2.0","error":{"code":1,"message":"`+strings.Repeat("x", size)+`"}}`) + event(progress), stream: true, stays: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				c := newCrowd(t)
				defer c.end()
				c.call(50, "noisy", "1", answer, false)
				if taken := c.taken.Load(); taken < size || taken > size+6<<20 {
					t.Errorf("%d bytes of 50 answers were read; want one answer, and the starts of the others", taken)
				}
				wanted := upstreamAnswer{body: large, announced: true}
				got := [...]int{c.call(1, "noisy", "2", wanted, true), c.call(1, "quiet", "1", wanted, true), c.call(20, "quiet", "1", upstreamAnswer{body: resultOf(100_000)}, true)}
				if got != [...]int{1, 1, 20} {
					t.Errorf("another grant, another tenant and its 20 medium calls had %v answered", got)
				}
				time.Sleep(defaultTimeout)
				synctest.Wait()
				if c.count(Withheld) < 48 || !strings.Contains(c.withheld, "no room in memory for so large an answer. The tool may have run") {
					t.Errorf("at the deadline the outcomes are %v, and an agent was told %q", c.outcomes, c.withheld)
				}
			})
		})
	}
}

func TestAnswersThatWaitForRoomArriveOnceTheAgentReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t)
		c.call(12, "a", "1", upstreamAnswer{body: event(resultOf(2_000_000)), stream: true}, false)
		c.call(12, "a", "2", upstreamAnswer{body: resultOf(2_000_000)}, false)
		c.end()
		if c.count(OK) != 24 {
			t.Errorf("the outcomes are %v", c.outcomes)
		}
	})
}

func TestAStreamHoldsNoRoomBetweenItsMessages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t)
		defer c.end()
		notice := event(`{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"` + strings.Repeat("x", 2_000_000) + `"}}`)
		c.call(20, "a", "1", upstreamAnswer{body: notice, stream: true, stays: true}, true)
		if taken := c.taken.Load(); taken != 20*int64(len(notice)) {
			t.Errorf("%d bytes of 20 open streams were read", taken)
		}
	})
}

func TestWhatHTTP2ReadsAheadForWaitingAnswersIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t)
		defer c.end()
		answer := upstreamAnswer{body: resultOf(14_000_000), announced: true, multiplexed: true}
		for range 150 {
			c.call(1, "a", "1", answer, false)
		}
		if withheld := c.count(Withheld); withheld < 10 || withheld > 20 {
			t.Errorf("%d of 150 were withheld at once; want all beyond some 130", withheld)
		}
		time.Sleep(defaultTimeout)
	})
}

func TestAnAnswerOverHTTP2ThatNeedNotWaitTakesOnlyItsOwnRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t)
		defer c.end()
		owner := budget.Owner{Tenant: "a", Caller: "1"}
		for range 532 {
			c.budget.Open(owner).TakePlace(0)
		}
		if err := c.budget.Open(owner).HoldBody(t.Context(), 15_000_000); err != nil {
			t.Fatal(err)
		}
		c.call(20, "other", "1", upstreamAnswer{body: resultOf(900_000), announced: true}, false)
		if c.call(1, "a", "1", upstreamAnswer{body: resultOf(40_000), multiplexed: true}, true) != 1 {
			t.Errorf("a grant's last call in flight was told %q", c.withheld)
		}
	})
}
