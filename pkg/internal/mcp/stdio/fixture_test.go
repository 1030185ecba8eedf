package stdio

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// TestMain lets the test binary play the commands that the tests start.
func TestMain(m *testing.M) {
	switch os.Getenv("ROLE") {
	case "scripted":
		playScripted()
	case "sdk":
		playSDK()
	case "stubborn":
		playStubborn()
	case "silent":
		fmt.Fprintln(os.Stderr, "sign in first")
		_, _ = io.Copy(io.Discard, os.Stdin)
	case "gateway":
		playGateway()
	default:
		os.Exit(m.Run())
	}
}

func role(name string) Command {
	self, _ := os.Executable()
	return Command{Program: self, Env: map[string]string{
		"ROLE": name, "API_TOKEN": "upstream-secret", "WITNESS": os.Getenv("WITNESS"), "GORACE": "atexit_sleep_ms=0",
	}}
}

// report is the scripted server's result.
type report struct {
	PID  int
	Seen []string
	Env  []string
}

// largeText makes an answer of almost the largest size.
const largeText = mcp.MaxReplyBytes - 100

// playScripted does what a request's method says.
func playScripted() {
	say := func(format string, args ...any) { fmt.Printf(`{"jsonrpc":"2.0",`+format[1:]+"\r\n", args...) }
	fmt.Println("Listening on stdio {")
	state := report{PID: os.Getpid(), Env: os.Environ()}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		state.Seen = append(state.Seen, lines.Text())
		m, _ := readMessage([]byte(lines.Text()))
		switch m.Method {
		case "crash":
			fmt.Fprint(os.Stderr, strings.Repeat("noise\n", 9000), "bad token ", os.Getenv("API_TOKEN"))
			os.Exit(3)
		case "hang":
			say(`{"method":"notifications/progress","params":{"progressToken":%s}}`, m.Params.Meta.ProgressToken)
			continue
		case "endless":
			for {
				_, _ = os.Stdout.WriteString(strings.Repeat("x", 1<<16))
			}
		case "flood":
			for range 3000 {
				say(`{"method":"notifications/progress","params":{"progressToken":%s,"message":"%01000d"}}`, m.Params.Meta.ProgressToken, 0)
			}
		case "large":
			say(`{"result":{"text":"%s"},"id":%s}`, strings.Repeat("x", largeText), m.ID)
			continue
		case "longLog":
			say(`{"method":"notifications/message","params":{"data":"%s"}}`, strings.Repeat("x", 2*queueBytes))
		case "notifications/noise":
			say(`{"method":"notifications/message","params":{"data":"%s"}}`, strings.Repeat("x", 2*queueBytes))
			say(`{"method":"notifications/message","params":{"data":"%s"}}`, strings.Repeat("y", 2*smallBytes))
		case "stall":
			fmt.Print(strings.Repeat("x", 2*smallBytes))
			continue
		case "chatter":
			fmt.Printf(`{"level":"info","id":%s,"method":"GET"}`+"\n"+`{"level":"info","id":%[1]s}`+"\n", m.ID)
		case "garble":
			say("{\"id\":%s,\"result\":{\"text\":\"a raw\ttab", m.ID)
			continue
		case "log":
			say(`{"method":"notifications/message","params":{"data":"private"}}`)
		case "notifications/initialized":
			say(`{"id":"r","method":"roots/list"}`)
		case "server/discover":
			say(`{"id":%s,"error":{"code":-32601,"message":"no"}}`, m.ID)
			continue
		}
		if m.ID != nil && m.Method != "" {
			result, _ := json.Marshal(state)
			say("{\"result\":%s,\r\"id\":%s.0}", result, m.ID)
		}
	}
}

// playStubborn ignores every request to stop, and starts a child that does too.
// Each holds a connection to the test for as long as it lives.
func playStubborn() {
	signal.Ignore(syscall.SIGTERM)
	ctx := context.Background()
	witness, err := new(net.Dialer).DialContext(ctx, "tcp", os.Getenv("WITNESS"))
	if err != nil {
		return
	}
	if len(os.Args) == 1 {
		_ = exec.CommandContext(ctx, role("").Program, "child").Start()
	}
	_, _ = io.Copy(io.Discard, witness)
}

func playGateway() {
	_, _ = send(context.Background(), New(role("stubborn"), Options{}), http.MethodPost, "", initialize)
}

const (
	initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize"}`
	modernMeta = `"_meta":{"progressToken":"p","io.modelcontextprotocol/protocolVersion":"2026-07-28"}`
)

func ask(method string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":{` + modernMeta + `}}`
}

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it starts a program")
	}
}

func start(t *testing.T, name string, options Options) *Server {
	t.Helper()
	skipIfShort(t)
	s := New(role(name), options)
	t.Cleanup(s.Close)
	return s
}

type reply struct {
	status  int
	session string
	body    io.ReadCloser
}

func send(ctx context.Context, to http.RoundTripper, method, session, body string) (reply, error) {
	r, _ := http.NewRequestWithContext(ctx, method, "stdio://test", strings.NewReader(body))
	r.Header.Set(mcp.HeaderSession, session)
	response, err := to.RoundTrip(r) //nolint:bodyclose // The reply holds it.
	if err != nil {
		return reply{}, err
	}
	return reply{status: response.StatusCode, session: response.Header.Get(mcp.HeaderSession), body: response.Body}, nil
}

func post(t *testing.T, to http.RoundTripper, session, body string) reply {
	t.Helper()
	r, err := send(t.Context(), to, http.MethodPost, session, body)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (r reply) text() string {
	text, _ := io.ReadAll(r.body)
	_ = r.body.Close()
	return string(text)
}

func (r reply) report(t *testing.T) report {
	t.Helper()
	text := strings.TrimSpace(r.text())
	var answer struct{ Result report }
	last := strings.TrimPrefix(text[strings.LastIndex(text, "\n")+1:], "data: ")
	if err := json.Unmarshal([]byte(last), &answer); err != nil || answer.Result.PID == 0 {
		t.Fatalf("no report in %q: %v", text, err)
	}
	return answer.Result
}

func (r report) saw(text string) bool { return strings.Contains(strings.Join(r.Seen, "\n"), text) }

func (s *Server) running() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.leases)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}
