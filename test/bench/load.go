package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"math"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// target is something that answers calls.
type target struct {
	name, url string
	header    http.Header
	// method, unless empty, replaces POST.
	method string
	// pid is 0 where the process is not known.
	pid int
}

// exchange is a request, and a text that its answer must hold. One without a
// body is a GET.
type exchange struct{ body, want string }

func toolCall(more string) exchange {
	return exchange{`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"pay","arguments":{"amount":25,` + more + `}}}`, `"pong"`}
}

func usualCall() exchange { return toolCall(`"note":"for the December invoice"`) }

// load is a closed loop: each connection sends its next request once it has an
// answer. It ends after duration or after calls, whichever is set.
type load struct {
	exchange
	connections int
	duration    time.Duration
	calls       int
	// pause, unless zero, comes before each call.
	pause time.Duration
}

// result is one measurement. Times are in microseconds.
type result struct {
	calls               int
	rate, p50, p99, cpu float64
	longest             float64
	memoryMB, peakMB    float64
}

func (l load) against(ctx context.Context, t target) (result, error) {
	request, wire, err := t.request(l.exchange)
	if err != nil {
		return result{}, err
	}
	resetPeak(t.pid)
	before, began := usageOf(t.pid), time.Now()
	var taken atomic.Int64
	more := func() bool {
		time.Sleep(l.pause)
		if l.calls > 0 {
			return taken.Add(1) <= int64(l.calls)
		}
		return time.Since(began) < l.duration
	}
	times := make([][]time.Duration, l.connections)
	running, ctx := errgroup.WithContext(ctx)
	for i := range times {
		running.Go(func() (err error) {
			times[i], err = loop(ctx, request, wire, []byte(l.want), more)
			return err
		})
	}
	if err := running.Wait(); err != nil {
		return result{}, fmt.Errorf("calling %s: %w", t.name, err)
	}
	took, after, all := time.Since(began), usageOf(t.pid), slices.Concat(times...)
	slices.Sort(all)
	calls := float64(len(all))
	return result{
		calls: len(all), rate: calls / took.Seconds(), p50: quantile(all, 0.5), p99: quantile(all, 0.99), longest: quantile(all, 1),
		cpu: (after.cpuSeconds - before.cpuSeconds) * 1e6 / calls, memoryMB: after.memoryMB, peakMB: after.peakMB,
	}, nil
}

func quantile(sorted []time.Duration, q float64) float64 {
	if len(sorted) == 0 {
		return math.NaN()
	}
	return float64(sorted[min(int(q*float64(len(sorted))), len(sorted)-1)]) / 1e3
}

// request is written out once, which leaves the cores to what is measured.
func (t target) request(e exchange) (*http.Request, []byte, error) {
	method := cmp.Or(t.method, http.MethodPost)
	if e.body == "" {
		method = http.MethodGet
	}
	r, err := http.NewRequest(method, t.url, strings.NewReader(e.body))
	if err != nil {
		return nil, nil, err
	}
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept", "application/json, text/event-stream")
	for name, values := range t.header {
		r.Header[name] = values
	}
	var wire bytes.Buffer
	err = r.Write(&wire)
	return r, wire.Bytes(), err
}

func loop(ctx context.Context, r *http.Request, wire, want []byte, more func() bool) (times []time.Duration, err error) {
	c := connection{request: r}
	defer c.close()
	for more() {
		sent := time.Now()
		status, err := c.exchange(ctx, wire)
		if err != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
		times = append(times, time.Since(sent))
		if status != http.StatusOK || !bytes.Contains(c.body.Bytes(), want) {
			return nil, fmt.Errorf("the answer lacks %s: %d %.300q", want, status, c.body.Bytes())
		}
	}
	return times, nil
}

// connection speaks HTTP/1.1, and connects again when the server asks for that.
type connection struct {
	request *http.Request
	conn    net.Conn
	reader  *bufio.Reader
	unwatch func() bool
	body    bytes.Buffer
}

func (c *connection) open(ctx context.Context) error {
	u := c.request.URL
	dial := new(net.Dialer).DialContext
	if u.Scheme == "https" {
		dial = new(tls.Dialer).DialContext
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), u.Scheme)))
	if err != nil {
		return err
	}
	c.conn, c.reader, c.unwatch = conn, bufio.NewReader(conn), context.AfterFunc(ctx, func() { _ = conn.Close() })
	return nil
}

func (c *connection) close() {
	if c.conn != nil {
		c.unwatch()
		_ = c.conn.Close()
		c.conn = nil
	}
}

func (c *connection) exchange(ctx context.Context, wire []byte) (status int, err error) {
	if c.conn == nil {
		if err := c.open(ctx); err != nil {
			return 0, err
		}
	}
	if _, err := c.conn.Write(wire); err != nil {
		return 0, err
	}
	reply, err := http.ReadResponse(c.reader, c.request)
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	c.body.Reset()
	_, err = c.body.ReadFrom(reply.Body)
	if reply.Close {
		c.close()
	}
	return reply.StatusCode, err
}
