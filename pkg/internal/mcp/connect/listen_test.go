package connect

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/client"
)

func TestTheClientHearsTheStandaloneStream(t *testing.T) {
	const changed = `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`
	var streams atomic.Int32
	url := listen(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(mcp.HeaderSession, "s1")
		if r.Method != http.MethodGet {
			_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-11-25"}}`)
			return
		}
		if !mcp.OpensStream(r) || r.Header.Get(mcp.HeaderSession) != "s1" {
			t.Errorf("the GET had %v", r.Header)
		}
		mcp.StartEvents(w)
		if streams.Add(1) > 1 { // The first ends at once, as when a gateway restarts.
			_ = mcp.WriteEvent(w, []byte(changed))
		}
	})
	in, toBridge := io.Pipe()
	fromBridge, out := io.Pipe()
	done := make(chan error, 1)
	go func() { done <- Run(t.Context(), Options{URL: url, Key: "tg_key"}, in, out) }()
	_, _ = io.WriteString(toBridge, `{"jsonrpc":"2.0","id":1,"method":"initialize"}`+"\n"+string(client.Initialized().Body)+"\n")
	lines := bufio.NewScanner(fromBridge)
	for _, want := range []string{"protocolVersion", changed} {
		if !lines.Scan() || !strings.Contains(lines.Text(), want) {
			t.Errorf("the client got %q; want %s", lines.Text(), want)
		}
	}
	_ = toBridge.Close()
	if err := <-done; err != nil {
		t.Error(err)
	}
}
