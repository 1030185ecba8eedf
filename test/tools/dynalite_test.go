//go:build verify

package tools_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
)

// All packages share one dynalite, and some tests cancel requests or kill their senders.
func TestDynaliteOutlivesARequestThatIsCutOff(t *testing.T) {
	endpoint := os.Getenv("TOLLGATE_TEST_DYNAMODB")
	if !strings.HasPrefix(endpoint, "http://127.0.0.1:") {
		t.Skip("TOLLGATE_TEST_DYNAMODB does not name the dynalite of `make verify`")
	}
	conn, err := net.Dial("tcp", strings.TrimPrefix(endpoint, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := fmt.Fprint(conn, "POST / HTTP/1.1\r\nHost: dynalite\r\nContent-Length: 100\r\n\r\n{"); err != nil {
		t.Fatal(err)
	}
	if err := conn.(*net.TCPConn).CloseWrite(); err != nil {
		t.Fatal(err)
	}
	// The server closes its side once it has seen that the body is short.
	if _, err := io.Copy(io.Discard, conn); err != nil {
		t.Fatal(err)
	}

	resp, err := http.Get(endpoint)
	if err != nil {
		t.Fatalf("dynalite is gone: %v", err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		t.Fatalf("dynalite's health check answered %s", resp.Status)
	}
}
