//go:build verify && linux

package release

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/aws/aws-lambda-go/events"

	"github.com/tollgate-mcp/tollgate/test/harness"
	"github.com/tollgate-mcp/tollgate/test/stack"
	"github.com/tollgate-mcp/tollgate/test/tools"
)

// Each bootstrap does real work under AWS's own runtime interface emulator, which
// shows that it does not merely suit the stack's stand-in.
func TestBootstrapsUnderTheRuntimeEmulator(t *testing.T) {
	output(t, command(t, "make", "build"))
	d, upstream := harness.Stack(t), harness.NewUpstream(t, "save")
	grant := d.Guard("notes", upstream.URL, onceEver)

	call := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"save","arguments":{"a":1}}}`
	prelude, body, _ := strings.Cut(invoke(t, d, stack.Gateway, request("POST", "/mcp/notes", grant.Key, call)), strings.Repeat("\x00", 8))
	if !strings.Contains(prelude, `"statusCode":200`) || !strings.Contains(body, `{\"a\":1}`) || upstream.Count() != 1 {
		t.Errorf("the gateway answered %q and %q", prelude, body)
	}
	if reply := invoke(t, d, stack.Admin, request("GET", "/v1/servers", d.Token, "")); !strings.Contains(reply, `"statusCode":200`) || !strings.Contains(reply, "notes") {
		t.Errorf("the admin function answered %s", reply)
	}
	recording := d.Stack.Record()
	if reply := invoke(t, d, stack.Worker, `{"detail-type":"Scheduled Event"}`); strings.Contains(reply, "errorType") || len(recording.Calls()) == 0 {
		t.Errorf("the worker answered %s after %d calls to AWS", reply, len(recording.Calls()))
	}
}

func request(method, path, token, body string) string {
	event, _ := json.Marshal(events.APIGatewayProxyRequest{
		HTTPMethod: method, Path: path, Body: body,
		Headers:        map[string]string{"Authorization": "Bearer " + token, "Content-Type": "application/json", "Accept": "application/json, text/event-stream"},
		RequestContext: events.APIGatewayProxyRequestContext{DomainName: "gateway.example", Path: "/prod" + path},
	})
	return string(event)
}

func invoke(t *testing.T, d *harness.Deployment, function, event string) string {
	t.Helper()
	// Without both flags the emulator listens on every interface.
	address := freeAddress(t)
	cmd := tools.Command(t, "aws-lambda-rie", "--runtime-interface-emulator-address", address, "--runtime-api-address", freeAddress(t),
		filepath.Join(tools.Root(t), "bin", "functions", function, "bootstrap"))
	cmd.Env = d.Stack.Environ(function)
	background(t, cmd, "exec ")
	var reply harness.Reply
	harness.Eventually(t, "the emulator to listen", func() bool {
		reply = harness.Grant{URL: fmt.Sprintf("http://%s/2015-03-31/functions/function/invocations", address)}.Post(event)
		return !errors.Is(reply.Err, syscall.ECONNREFUSED)
	})
	if reply.Err != nil || reply.Status != http.StatusOK {
		t.Fatalf("invoking %s: %v", function, reply)
	}
	return reply.Body
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}
