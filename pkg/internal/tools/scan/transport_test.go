package scan

import (
	"net/http"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
)

func TestAServerOfTheOlderTransport(t *testing.T) {
	_, server := sdkHandler(t, nil)
	old := sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return server }, nil)
	target := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			w.Header().Set("Set-Cookie", "route=b")
		} else if r.URL.RawQuery != "" && r.Header.Get("Cookie") != "route=b" {
			t.Errorf("a message came with the cookie %q", r.Header.Get("Cookie"))
		}
		old.ServeHTTP(w, r)
	}))
	for _, target.SSEFirst = range []bool{false, true} {
		if got, err := Server(t.Context(), target); err != nil || names(got.Tools) != "a b c d e" {
			t.Errorf("got %s, %v", names(got.Tools), err)
		}
	}
	target.NoSSE = true
	if _, err := Server(t.Context(), target); !problem.Upstream.Is(err) || !strings.Contains(err.Error(), "speaks only the older HTTP+SSE") {
		t.Errorf("where no stream can be held: %v", err)
	}
}

func TestAScanKeepsALoadBalancersCookie(t *testing.T) {
	handler, _ := sdkHandler(t, nil)
	target := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Set-Cookie"] = []string{"route=b", "login=theirs"}
		if r.Header.Get("Mcp-Session-Id") != "" && r.Header.Get("Cookie") != "login=ours; route=b" {
			http.NotFound(w, r)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	target.Header = http.Header{"Cookie": {"login=ours"}}
	if got, err := list(t.Context(), target); err != nil || names(got.Tools) != "a b c d e" {
		t.Errorf("got %s, %v", names(got.Tools), err)
	}
}
