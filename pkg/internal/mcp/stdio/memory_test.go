package stdio

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// holds counts the messages of a caller that have room, or wait for it.
func (r *room) holds(caller string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.shares[caller]; s != nil {
		return s.holds
	}
	return 0
}

func (m *Memory) awaitEmpty(t *testing.T) {
	t.Helper()
	eventually(t, "the release of all room", func() bool { return m.large.all.TryAcquire(3 * largestBytes) })
	eventually(t, "the release of the queues", func() bool { return m.queued.all.TryAcquire(4 * queueBytes) })
}

// askLarge sends the reply to a request for a large answer, in a new session, once it comes.
func askLarge(t *testing.T, to http.RoundTripper, replies chan<- reply) {
	t.Helper()
	session := post(t, to, "", initialize).session
	go func() {
		r, err := send(t.Context(), to, http.MethodPost, session, ask("large"))
		if err != nil {
			t.Error(err)
		}
		replies <- r
	}()
}

func checkLarge(t *testing.T, r reply) {
	t.Helper()
	if got := r.text(); len(got) < largeText || !strings.HasSuffix(got, `xx"},"id":1}`) {
		t.Errorf("an answer has %d bytes, ending in %q", len(got), got[max(0, len(got)-20):])
	}
}

func TestUnreadAnswersStayInTheirPipes(t *testing.T) {
	memory := NewMemory()
	memory.patience = time.Hour
	first, second := start(t, "scripted", Options{Memory: memory}), start(t, "scripted", Options{Memory: memory})
	replies := make(chan reply, 5)
	for range 3 {
		askLarge(t, first.For("greedy"), replies)
	}
	eventually(t, "one answer and two waits", func() bool { return len(replies) == 1 && memory.large.holds("greedy") == 3 })
	unread := []reply{<-replies, post(t, second.For("b"), "", ask("large")), post(t, second.For("c"), "", ask("large"))}
	askLarge(t, second.For("d"), replies)
	eventually(t, "a fourth caller's wait", func() bool { return memory.large.holds("d") == 1 })
	post(t, first.For("greedy"), "", ask("x")).report(t)
	if len(replies) > 0 || memory.large.all.TryAcquire(1) {
		t.Fatal("the memory is not full with three answers")
	}
	checkLarge(t, unread[0])
	_, _ = unread[1].body.Close(), unread[2].body.Close()
	for range 3 {
		checkLarge(t, <-replies)
	}
	memory.awaitEmpty(t)
}

func TestUnreadAnswerIsDroppedOnlyForAnotherCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &process{memory: NewMemory()}
		unread := func(caller string) *parcel {
			return p.pack(&message{line: []byte("{}"), room: p.memory.large.take(t.Context(), caller, largestBytes)})
		}
		slow, next := unread("a"), make(chan *parcel)
		go func() { next <- unread("a") }()
		time.Sleep(10*p.memory.patience + time.Second)
		if _, err := io.ReadAll(slow); err != nil {
			t.Errorf("with room to spare, a slow reader got %v", err)
		}

		oldest := <-next
		time.Sleep(time.Second)
		others := []*parcel{unread("b"), unread("c"), unread("d")}
		if _, err := io.ReadAll(oldest); !errors.Is(err, errUnread) {
			t.Errorf("got %v", err)
		}
		for _, other := range others {
			if _, err := io.ReadAll(other); err != nil {
				t.Error(err)
			}
		}
		p.memory.awaitEmpty(t)
	})
}

func TestAnswerThatOutlivesItsRequestIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, c := &process{memory: NewMemory()}, &call{}
		c.finish(p.pack(&message{line: []byte("{}"), room: p.memory.large.tryTake("", largestBytes)}), nil)
		ctx, cancel := context.WithCancel(t.Context())
		answer, _ := c.next(ctx)
		cancel()
		time.Sleep(p.memory.patience + time.Second)
		if _, err := io.ReadAll(answer); !errors.Is(err, errUnread) {
			t.Errorf("got %v", err)
		}
		p.memory.awaitEmpty(t)
	})
}

func TestUnfinishedLargeMessageEndsTheProcess(t *testing.T) {
	memory := NewMemory()
	memory.patience = time.Millisecond
	if _, err := send(t.Context(), start(t, "scripted", Options{Memory: memory}), http.MethodPost, "", ask("stall")); !errors.Is(err, errStalled) {
		t.Errorf("got %v", err)
	}
	memory.awaitEmpty(t)
}

func TestLargeNotificationsKeepNoAnswerWaiting(t *testing.T) {
	memory := NewMemory()
	memory.patience = time.Hour
	s := start(t, "scripted", Options{Memory: memory})
	if got := post(t, s, "", ask("longLog")).text(); len(got) < 2*queueBytes || !strings.HasSuffix(got, "\"id\":1}\n\n") {
		t.Errorf("a request with a long log got %d bytes", len(got))
	}
	_ = post(t, s, "", ask("longLog")).body.Close()
	absent := post(t, s, "", initialize).session
	post(t, s, absent, `{"method":"notifications/noise"}`)
	eventually(t, "a queued notification", func() bool { return memory.queued.holds("") == 1 })
	checkLarge(t, post(t, s, post(t, s, "", initialize).session, ask("large")))
	if got := post(t, s, absent, ask("x")).text(); strings.Contains(got, "xxx") || !strings.Contains(got, "yyy") {
		t.Errorf("the session's next request got %d bytes", len(got))
	}
	memory.awaitEmpty(t)
}

func TestOneCallersQueuesShareOneBound(t *testing.T) {
	memory := NewMemory()
	s := start(t, "scripted", Options{Memory: memory})
	var unread []reply
	for range 4 {
		unread = append(unread, post(t, s, "", ask("flood")))
	}
	post(t, s, "", ask("x")).report(t)
	kept := len(unread[0].text() + unread[1].text() + unread[2].text())
	if kept < queueBytes/2 || kept > queueBytes+4*smallBytes {
		t.Errorf("%d bytes were kept", kept)
	}
	_ = unread[3].body.Close()
	memory.awaitEmpty(t)
}
