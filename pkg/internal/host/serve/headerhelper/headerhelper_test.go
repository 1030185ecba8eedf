package headerhelper

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/host/serve/mcpjson"
)

func TestWhenItRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runs := 0
		h := newHelper(func(context.Context) ([]byte, error) {
			runs++
			time.Sleep(time.Millisecond)
			return fmt.Appendf(nil, `{"authorization": "Bearer token-%d", "Accept": "*/*"}`, runs), nil
		}, slog.New(slog.DiscardHandler))
		defer h.Close()
		expect := func(run int) *deployment.Headers {
			t.Helper()
			got, err := h.Headers(t.Context())
			if err != nil || len(got.Header) != 1 || got.Header.Get("Authorization") != fmt.Sprint("Bearer token-", run) {
				t.Errorf("got %v, %v; want those of run %d", got, err, run)
			}
			return got
		}
		var callers sync.WaitGroup
		for range 10 {
			callers.Go(func() { expect(1) })
		}
		callers.Wait()
		first := expect(1)
		h.Reject(first)
		if got := expect(2).Secrets.Scrub("token-1 token-2"); got != "[redacted] [redacted]" {
			t.Errorf("masked as %q", got)
		}
		h.Reject(first)
		expect(2)
		time.Sleep(maxAge)
		for i := range 100 {
			h.Reject(expect(3 + min(i, runsAtOnce-1)))
		}
		time.Sleep(runInterval)
		expect(3 + runsAtOnce)
	})
}

func TestTimeIsBoundedAndAFailureIsNotKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hangs := true
		h := newHelper(func(ctx context.Context) ([]byte, error) {
			if hangs {
				<-ctx.Done()
			}
			return []byte("{}"), context.Cause(ctx)
		}, slog.New(slog.DiscardHandler))
		defer h.Close()
		if _, err := h.Headers(t.Context()); err == nil || !strings.Contains(err.Error(), "within 10s") {
			t.Errorf("got %v", err)
		}
		hangs = false
		if _, err := h.Headers(t.Context()); err != nil {
			t.Error(err)
		}
	})
}

func TestShell(t *testing.T) {
	if testing.Short() || runtime.GOOS == "windows" {
		t.Skip("it runs /bin/sh")
	}
	t.Setenv("OUTER", "outer")
	t.Setenv("TOLLGATE_TOKEN", "the operator's")
	for line, want := range map[string]string{
		`printf '{"A": "%s"}' "$OUTER ${OWN}${TOLLGATE_TOKEN}"`: "map[A:[outer own]]",
		`tail -f /dev/null & echo '{"A": "left a child"}'`:      "map[A:[left a child]]",
		`echo SECRET; echo SECRET >&2; exit 3`:                  "exit status 3",
		`echo SECRET`:                                           "a JSON object of strings",
		`echo '{"A": ["SECRET"]}'`:                              "a JSON object of strings",
		`printf '%s' '{"A": "SECRET\nB: c"}'`:                   "line break",
		`echo '{"Mcp-Name": "SECRET"}'`:                         "the gateway's own",
		`yes SECRET`:                                            "more than 65536 bytes",
	} {
		var log strings.Builder
		h := New(mcpjson.Server{HeadersHelper: line, Env: map[string]string{"OWN": "own"}}, slog.New(slog.NewTextHandler(&log, nil)))
		headers, err := h.Headers(t.Context())
		h.Close()
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(headers.Header)
		}
		if !strings.Contains(got, want) || strings.Contains(got+log.String(), "SECRET") {
			t.Errorf("%s: got %s, want %s; the log has %s", line, got, want, &log)
		}
	}
}
