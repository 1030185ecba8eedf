package front

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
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

// senderInPath reads /ROLE/TENANT/CALLER.
func senderInPath(r *http.Request) Sender {
	parts := append(strings.Split(r.URL.Path, "/"), "", "")
	role := map[string]Role{"agent": Agent, "member": Member, "operator": Operator}[parts[1]]
	if role == Stranger {
		return Sender{}
	}
	return Sender{Role: role, Owner: budget.Owner{Tenant: parts[2], Caller: parts[3]}}
}

func ration(f *Front, server *http.Server) {
	f.Ration(server, senderInPath, func(w http.ResponseWriter, _ *http.Request, text string) {
		http.Error(w, text, http.StatusServiceUnavailable)
	})
}

// held is a front without a network, whose handler keeps requests until they are released.
type held struct {
	t                *testing.T
	server           *http.Server
	front            *Front
	content          []byte
	entered, refused atomic.Int64
	release          chan struct{}
	running          sync.WaitGroup
}

func newHeld(t *testing.T) *held {
	h := &held{t: t, release: make(chan struct{}), content: bytes.Repeat([]byte("0123456789abcdef"), mcp.MaxRequestBytes/16)}
	h.server = &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		h.entered.Add(1)
		<-h.release
		if body, err := io.ReadAll(r.Body); err != nil || fmt.Sprint(len(body)) != r.Header.Get("Size") || !bytes.HasPrefix(h.content, body) {
			t.Errorf("the handler read %d bytes of %s: %v", len(body), r.Header.Get("Size"), err)
		}
	})}
	h.front = newFront(budget.DefaultMB, 2000, slog.New(slog.DiscardHandler))
	ration(h.front, h.server)
	return h
}

// send returns how many of n requests reached the handler at once.
func (h *held) send(n int, path string, size int, announced bool) int64 {
	before := h.entered.Load()
	for range n {
		ctx := withConnection(h.t.Context(), &connection{all: h.front.connections})
		r, w := httptest.NewRequestWithContext(ctx, http.MethodPost, path, bytes.NewReader(h.content[:size])), httptest.NewRecorder()
		if r.Header.Set("Size", fmt.Sprint(size)); !announced {
			r.ContentLength = -1
		}
		h.running.Go(func() {
			h.server.Handler.ServeHTTP(w, r)
			if w.Code == http.StatusServiceUnavailable && w.Header().Get("Retry-After") != "" && strings.Contains(w.Body.String(), "nothing was run") {
				h.refused.Add(1)
			}
		})
	}
	synctest.Wait()
	return h.entered.Load() - before
}

func (h *held) end() {
	close(h.release)
	h.running.Wait()
}

func TestLargeBodiesOfOneGrantLeaveRoomAndWaitNoLongerThanTheirTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHeld(t)
		for _, step := range []struct {
			n         int
			path      string
			size      int
			announced bool
			want      int64
		}{
			{200, "/agent/noisy/1", mcp.MaxRequestBytes, true, 3},
			{5, "/agent/noisy/1", mcp.SmallRequestBytes, false, 5},
			{1, "/agent/noisy/2", mcp.MaxRequestBytes, true, 1},
			{10, "/stranger", mcp.SmallRequestBytes + 1, false, 2},
			{1, "/agent/quiet/1", mcp.MaxRequestBytes, true, 1},
			{10, "/agent/other/1", 100_000, true, 10},
			{20, "/operator", mcp.MaxRequestBytes, true, 20},
		} {
			if got := h.send(step.n, step.path, step.size, step.announced); got != step.want {
				t.Errorf("%d of %d bodies of %d bytes from %s are held; want %d", got, step.n, step.size, step.path, step.want)
			}
		}
		time.Sleep(roomTime)
		synctest.Wait()
		if h.refused.Load() != 197+8 {
			t.Errorf("%d requests were told that there is no room; want 205", h.refused.Load())
		}
		before := h.entered.Load()
		h.send(10, "/agent/noisy/1", mcp.MaxRequestBytes, true)
		h.end()
		if got := h.entered.Load() - before; got != 10 {
			t.Errorf("%d of 10 waiting requests went on once there was room", got)
		}
	})
}

func TestABodyInChunksKeepsOnlyTheRoomOfItsLength(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHeld(t)
		defer h.end()
		h.server.Handler = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			h.entered.Add(1)
			<-h.release
		})
		ration(h.front, h.server)
		if small, large := h.send(50, "/agent/a/1", 100_000, false), h.send(10, "/agent/b/1", mcp.MaxRequestBytes, false); small != 50 || large != 2 {
			t.Errorf("%d of 50 calls of 100 KB are running, and %d of 4 MiB beside them", small, large)
		}
	})
}

func TestWhatWasReadAheadOfABodyIsNotKept(t *testing.T) {
	b := watchBody(httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", io.MultiReader(bytes.NewReader(make([]byte, 60_000)))))
	held := b.mostHeld()
	if n, _ := io.Copy(io.Discard, b); held != 60_000 || n != held || b.ahead.Cap() > 0 {
		t.Errorf("%d of %d bytes were read, and %d are kept", n, held, b.ahead.Cap())
	}
}

func TestTheLogNamesWhoGotNoTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		h := newHeld(t)
		h.front.log = slog.New(slog.NewTextHandler(&log, nil))
		h.server.Handler = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			waiting, cancel := context.WithTimeout(r.Context(), time.Second)
			defer cancel()
			if budget.From(waiting).BeginWork(waiting, 0) == nil {
				<-h.release
			}
		})
		ration(h.front, h.server)
		h.send(1, "/agent/quiet/1", 0, true)
		h.send(2, "/agent/noisy/7", 0, true)
		time.Sleep(2 * time.Second)
		h.end()
		if !strings.Contains(log.String(), "tenant=noisy caller=7") || strings.Contains(log.String(), "quiet") {
			t.Errorf("the log is %q", &log)
		}
	})
}

func TestOneGrantCannotTakeEveryPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHeld(t)
		defer h.end()
		noisy, sibling, quiet := h.send(2000, "/agent/noisy/1", 200, true), h.send(100, "/agent/noisy/2", 200, true), h.send(100, "/agent/quiet/1", 200, true)
		if noisy != 533 || h.refused.Load() != 2000-533 || sibling != 100 || quiet != 100 {
			t.Errorf("%d, %d and %d are in flight, and %d were refused", noisy, sibling, quiet, h.refused.Load())
		}
	})
}

func TestAMembersRequestsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHeld(t)
		noisy, quiet := h.send(50, "/member/noisy/1", 0, true), h.send(1, "/member/quiet/1", 100, true)
		h.end()
		if noisy != 3 || quiet != 1 || h.entered.Load() != 51 {
			t.Errorf("%d and %d were served at once, and %d in all", noisy, quiet, h.entered.Load())
		}
	})
}

// listening is a front on loopback with few connections. Its handler answers "ok", but
// 413 to a long body, and under the query "hold" not before the test ends or says so.
type listening struct {
	t       *testing.T
	front   *Front
	address string
	holding chan struct{}
	release context.CancelFunc
}

const fewConnections = 20

func listen(t *testing.T) *listening {
	t.Helper()
	released, release := context.WithCancel(t.Context())
	l := &listening{t: t, front: newFront(budget.DefaultMB, fewConnections, slog.New(slog.DiscardHandler)), holding: make(chan struct{}), release: release}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, refusal := mcp.ReadBody(r); refusal != nil {
			refusal.Write(w)
			return
		}
		if r.URL.Query().Has("hold") {
			l.holding <- struct{}{}
			<-released.Done()
		}
		_, _ = io.WriteString(w, "ok")
	}))
	ration(l.front, server.Config)
	server.Listener = l.front.Listen(server.Listener)
	server.Start()
	t.Cleanup(server.Close)
	l.address = server.Listener.Addr().String()
	return l
}

type client struct {
	net.Conn
	answers *bufio.Reader
}

// open connects, and sends some text.
func (l *listening) open(text string) client {
	l.t.Helper()
	conn, err := new(net.Dialer).DialContext(l.t.Context(), "tcp", l.address)
	if err != nil {
		l.t.Fatal(err)
	}
	l.t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	if _, err := io.WriteString(conn, text); err != nil {
		l.t.Fatalf("sending: %v", err)
	}
	return client{conn, bufio.NewReader(conn)}
}

func post(path string, size int, headers ...string) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: here\r\nContent-Type: application/json\r\nContent-Length: %d\r\n%s\r\n", path, size, strings.Join(headers, ""))
}

// status reads an answer, and returns 0 if there is none.
func (c client) status() int {
	answer, err := http.ReadResponse(c.answers, nil)
	if err != nil {
		return 0
	}
	defer answer.Body.Close()
	if _, err := io.Copy(io.Discard, answer.Body); err != nil {
		return 0
	}
	return answer.StatusCode
}

func (c client) call(path string) int {
	_, _ = io.WriteString(c, post(path, 0))
	return c.status()
}

func (l *listening) taken() int {
	l.front.connections.mu.Lock()
	defer l.front.connections.mu.Unlock()
	return l.front.connections.taken
}

func TestConnectionsWithoutAKeyLockNobodyOut(t *testing.T) {
	for name, text := range map[string]string{
		"silent":               "",
		"half a header":        "POST /stranger HTTP/1.1\r\nHo",
		"half a long header":   "POST /stranger HTTP/1.1\r\n" + strings.Repeat("a:b\r\n", 1700),
		"idle after a request": post("/stranger", 0),
		"half a body":          post("/stranger", 100) + "{",
		"waiting for room":     post("/stranger", mcp.MaxRequestBytes) + strings.Repeat(" ", 5000),
		"a key's refused body": post("/agent/noisy/1", 100<<20),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := listen(t)
			running := l.open(post("/agent/quiet/1?hold", 0))
			<-l.holding
			idle := l.open("")
			first := idle.call("/agent/quiet/1")
			for range 2 * fewConnections {
				l.open(text)
			}
			newcomer, taken := l.open("").call("/agent/quiet/1"), l.taken()
			l.release()
			if got := [...]int{first, newcomer, idle.call("/agent/quiet/1"), running.status()}; got != [...]int{200, 200, 200, 200} || taken > fewConnections {
				t.Errorf("a first call, a new connection, an idle one and a running call got %v; %d connections are open", got, taken)
			}
		})
	}
}

func TestAKeysIdleConnectionsGiveWayOldestFirst(t *testing.T) {
	t.Parallel()
	l := listen(t)
	var idle []client
	for range 2 * fewConnections {
		c := l.open("")
		if status := c.call("/agent/noisy/1"); status != http.StatusOK {
			t.Fatalf("connection %d got %d", len(idle), status)
		}
		idle = append(idle, c)
	}
	if _, err := idle[0].answers.Peek(1); !errors.Is(err, io.EOF) || idle[len(idle)-1].call("/agent/noisy/1") != http.StatusOK || l.taken() > fewConnections {
		t.Errorf("the oldest read %v, and %d are open", err, l.taken())
	}
}

func TestAConnectionThatTheServerIsBehindWithIsKept(t *testing.T) {
	t.Parallel()
	plain, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer plain.Close()
	l := &listening{t: t, front: newFront(budget.DefaultMB, 2, slog.New(slog.DiscardHandler)), address: plain.Addr().String()}
	bounded := l.front.Listen(plain)
	accept := func(text string) net.Conn {
		l.open(text)
		conn, err := bounded.Accept()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
	behind, silent := accept("P"), accept("")
	go func() { _, _ = silent.Read(make([]byte, 1)) }()
	accept("")
	if n, err := behind.Read(make([]byte, 1)); n != 1 {
		t.Errorf("the older connection, whose request had come, was closed: %v", err)
	}
}

func TestAClientThatSendsAllBeforeItReadsGetsTheRefusal(t *testing.T) {
	t.Parallel()
	l := listen(t)
	for _, size := range []int{mcp.MaxRequestBytes + 1, 5 * mcp.MaxRequestBytes} {
		body := strings.Repeat(" ", size)
		for name, text := range map[string]string{
			"with a key":    post("/agent/a/1", size) + body,
			"without a key": post("/stranger", size) + body,
			"in chunks": "POST /agent/a/1 HTTP/1.1\r\nHost: here\r\nContent-Type: application/json\r\nTransfer-Encoding: chunked\r\n\r\n" +
				fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", size, body),
			"announced only":     post("/agent/a/2", size),
			"waiting to be told": post("/agent/a/3", size, "Expect: 100-continue\r\n"),
		} {
			if status := l.open(text).status(); status != http.StatusRequestEntityTooLarge {
				t.Errorf("%d bytes %s got %d", size, name, status)
			}
		}
	}
}
