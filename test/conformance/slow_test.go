//go:build verify

package conformance

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestSlowClientsCannotHoldServe(t *testing.T) {
	t.Parallel()
	flood := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		event := `data: {"jsonrpc":"2.0","method":"notifications/message","params":{"data":"` + strings.Repeat("x", 1<<16) + "\"}}\n\n"
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, event)
		}
	}))
	t.Cleanup(flood.Close)
	d := harness.Serve(t)
	g := d.Guard("flood", flood.URL, `{"version":"1","default":"allow"}`, "--timeout", "2s")
	u, err := url.Parse(g.URL)
	if err != nil {
		t.Fatal(err)
	}
	const body = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"talk"}}`
	whole := fmt.Sprintf("POST %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
		u.Path, u.Host, g.Key, len(body), body)
	send := func(text string) net.Conn {
		conn, err := net.Dial("tcp", u.Host)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		_ = conn.SetDeadline(time.Now().Add(3 * time.Minute)) // It only ever ends a failing test.
		if _, err := io.WriteString(conn, text); err != nil {
			t.Fatal(err)
		}
		return conn
	}
	silent, halfHeader, halfBody, deaf := send(""), send(whole[:20]), send(whole[:len(whole)-10]), send(whole)

	harness.Eventually(t, "the call of the client that does not read to be settled", func() bool {
		records := harness.Lines[struct{ Outcome string }](d, "logs")
		return len(records) == 1 && records[0].Outcome == "timeout"
	})
	for name, conn := range map[string]net.Conn{"silent": silent, "half a header": halfHeader, "not reading": deaf} {
		if _, err := io.Copy(io.Discard, conn); err != nil {
			t.Errorf("%s: the connection was not closed: %v", name, err)
		}
	}
	if answer, err := io.ReadAll(halfBody); err != nil || !strings.HasPrefix(string(answer), "HTTP/1.1 408") {
		t.Errorf("half a body: got %q, %v", answer, err)
	}
}
