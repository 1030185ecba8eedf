package stack_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/test/harness"
	"github.com/tollgate-mcp/tollgate/test/stack"
	"github.com/tollgate-mcp/tollgate/test/tools"
)

// configure runs the probe under the real template, edited by pairs of old and new text.
func configure(t *testing.T, edits ...string) stack.Config {
	t.Helper()
	original, err := os.ReadFile(filepath.Join(tools.Root(t), "template.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	edited := strings.NewReplacer(edits...).Replace(string(original))
	if len(edits) > 0 && edited == string(original) {
		t.Fatalf("the template holds nothing of %q", edits)
	}
	template := filepath.Join(t.TempDir(), "template.yaml")
	if err := os.WriteFile(template, []byte(edited), 0o600); err != nil {
		t.Fatal(err)
	}
	probe := harness.Build(t, "./pkg/internal/host/apigw/testdata/probe")
	return stack.Config{
		Template: template, Bootstrap: func(string) string { return probe }, Log: &harness.Buffer{},
		Env: map[string]string{"GORACE": "atexit_sleep_ms=0"},
	}
}

func start(t *testing.T, config stack.Config) *stack.Stack {
	t.Helper()
	s, err := stack.Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func send(method, url, body string) harness.Reply {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return harness.Reply{Err: err}
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return harness.Reply{Err: err}
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return harness.Reply{Status: response.StatusCode, Header: response.Header, Body: string(content), Err: err}
}

func get(url string) harness.Reply { return send(http.MethodGet, url, "") }

func expect(t *testing.T, reply harness.Reply, status int, text string) {
	t.Helper()
	if reply.Err != nil || reply.Status != status || !strings.Contains(reply.Body, text) {
		t.Errorf("got %.300v, want %d and %q", reply, status, text)
	}
}

// gate holds the probes that visit it until open is closed.
type gate struct {
	query   string
	arrived chan struct{}
	open    chan struct{}
}

func newGate(t *testing.T) gate {
	g := gate{arrived: make(chan struct{}, 100), open: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		g.arrived <- struct{}{}
		select {
		case <-g.open:
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	g.query = "?visit=" + server.URL
	return g
}
