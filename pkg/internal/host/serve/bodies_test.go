package serve

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

func TestLargeBodiesWaitForRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const knownAtOnce, strangersAtOnce = knownRoom / mcp.MaxRequestBytes, strangerRoom / mcp.MaxRequestBytes
		var entered, refused atomic.Int64
		release, content := make(chan struct{}), bytes.Repeat([]byte("0123456789abcdef"), mcp.MaxRequestBytes/16)
		handler := boundBodies(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			entered.Add(1)
			<-release
			if body, err := io.ReadAll(r.Body); err != nil || len(body) < smallBody || !bytes.HasPrefix(content, body) {
				t.Errorf("the handler read %d bytes: %v", len(body), err)
			}
		}), func(r *http.Request) bool { return r.URL.Path == "/mcp/known" })
		var running sync.WaitGroup
		send := func(n int, path string, size int, announced bool) int64 {
			before := entered.Load()
			for range n {
				r, w := httptest.NewRequest(http.MethodPost, path, bytes.NewReader(content[:size])), httptest.NewRecorder()
				if !announced {
					r.ContentLength = -1
				}
				running.Go(func() {
					handler.ServeHTTP(w, r)
					if w.Code == http.StatusServiceUnavailable && strings.Contains(w.Body.String(), "nothing was run") {
						refused.Add(1)
					}
				})
			}
			synctest.Wait()
			return entered.Load() - before
		}

		if got := send(strangersAtOnce+3, "/mcp/stranger", smallBody+1, false); got != strangersAtOnce {
			t.Errorf("%d strangers' bodies of unknown length are held, want %d", got, strangersAtOnce)
		}
		if got := send(knownAtOnce+4, "/mcp/known", len(content), true); got != knownAtOnce {
			t.Errorf("beside them %d known bodies are held, want %d", got, knownAtOnce)
		}
		if got := send(1, "/mcp/stranger", smallBody, true) + send(1, "/mcp/known", smallBody, false); got != 2 {
			t.Errorf("%d of 2 small bodies passed the full rooms", got)
		}
		time.Sleep(roomTime)
		synctest.Wait()
		if refused.Load() != 3+4 {
			t.Errorf("%d requests were told that there is no room, want 7", refused.Load())
		}

		before := entered.Load()
		send(knownAtOnce+1, "/mcp/known", len(content), true)
		close(release)
		running.Wait()
		if got := entered.Load() - before; got != knownAtOnce+1 {
			t.Errorf("%d waiting requests went on once there was room, want %d", got, knownAtOnce+1)
		}
	})
}
