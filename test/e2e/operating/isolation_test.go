package operating_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

const anything = `{"version":"1","default":"allow","hide":["drop"]}`

// sendWhole writes all of a request before anything is read, as Python's http.client does.
func sendWhole(t *testing.T, method, address, secret, body string) net.Conn {
	t.Helper()
	at, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", at.Host)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(2 * time.Minute))
	const head = "%s %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"
	if _, err := fmt.Fprintf(conn, head, method, at.Path, at.Host, secret, len(body), body); err != nil {
		t.Fatalf("sending %d bytes to %s: %v", len(body), at.Path, err)
	}
	return conn
}

func TestABodyThatIsTooLargeGetsIts413(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		agent, body := d.Guard("notes", harness.NewUpstream(t, "save").URL, anything), strings.Repeat(" ", 4<<20+1)
		for _, conn := range []net.Conn{
			sendWhole(t, http.MethodPost, agent.URL, agent.Key, body),
			sendWhole(t, http.MethodPut, d.URL+"/v1/servers/notes/policies/main", d.Token, body),
		} {
			answer, err := http.ReadResponse(bufio.NewReader(conn), nil)
			if err != nil || answer.StatusCode != http.StatusRequestEntityTooLarge {
				t.Fatalf("the answer is %+v, %v", answer, err)
			}
			_ = answer.Body.Close()
		}
	})
}

func TestARefusedLoopKeepsEveryRecordAndFewValues(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		const policy = `{"version":"1","default":"deny","record":["args"],"tools":{"save":{"limits":[{"counter":"saves","window":"total","max":1}]}}}`
		agent := d.Guard("notes", harness.NewUpstream(t, "save").URL, policy)
		for range 4 {
			harness.Together(10, func(int) harness.Reply { return agent.Call("save", `{"text":"`+strings.Repeat("x", 60_000)+`"}`) })
		}
		var records []client.Record
		kept, minutes := map[string]int{}, map[time.Time]bool{}
		harness.Eventually(t, "the records to be settled", func() bool {
			records = harness.Lines[client.Record](d, "logs")
			return len(records) == 40 && !strings.Contains(d.Must("logs"), `"pending"`)
		})
		for _, record := range records {
			minutes[record.Time.Truncate(time.Minute)] = true
			minutes[record.Time.Add(time.Duration(record.DurationMs+1)*time.Millisecond).Truncate(time.Minute)] = true
			if record.Values {
				kept[record.Decision]++
			}
		}
		if kept["allow"] != 1 || kept["limited"] < 5 || kept["limited"] > 5*len(minutes) {
			t.Errorf("in %d minutes, these calls kept their values: %v", len(minutes), kept)
		}
	})
}

func TestUnreadListsOfOneKeyAreLeftWithTheServer(t *testing.T) {
	t.Parallel()
	const list = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	large := `{"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"drop"},{"name":"save","description":"` + strings.Repeat("x", 16_000_000) + `"}]}}`
	var asked, taken atomic.Int64
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		if _, err := io.WriteString(w, large); err == nil {
			taken.Add(1)
		}
	}))
	t.Cleanup(func() {
		upstream.CloseClientConnections()
		upstream.Close()
	})
	d := harness.Serve(t, harness.Env("TOLLGATE_EGRESS_ALLOW", "127.0.0.1"))
	noisy, sibling := d.Guard("notes", upstream.URL, anything), d.Grant("notes", "sibling")
	quiet := d.As(harness.JSON[client.CreatedTenant](d, "tenant", "create", "quiet").Token).Guard("notes", upstream.URL, anything)
	for range 40 {
		sendWhole(t, http.MethodPost, noisy.URL, noisy.Key, list)
	}
	harness.Eventually(t, "the lists to be asked for", func() bool { return asked.Load() == 40 && taken.Load() > 0 })
	for _, agent := range []harness.Grant{sibling, quiet} {
		if reply := agent.Post(list); len(reply.Body) != len(large)-len(`{"name":"drop"},`) {
			t.Errorf("beside them, a list came as %.300s", reply)
		}
	}
	// The system's buffers may take one or two more.
	if n := taken.Load(); n > 2+3 {
		t.Errorf("%d of 42 lists were taken from the server", n)
	}
}

func TestMembersCanRevokeAGrantThatHasTakenItsPlaces(t *testing.T) {
	t.Parallel()
	var running atomic.Int64
	upstream := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		running.Add(1)
		<-r.Context().Done()
	}))
	t.Cleanup(func() {
		upstream.CloseClientConnections()
		upstream.Close()
	})
	d := harness.Serve(t)
	noisy, member := d.Guard("slow", upstream.URL, anything), d.As(harness.JSON[client.MemberToken](d, "member", "add", "admin", "--role", "admin").Token)
	sibling := d.Guard("notes", harness.NewUpstream(t, "save").URL, anything)
	call := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"save","arguments":{"text":"` + strings.Repeat("x", 60_000) + `"}}}`
	for range 260 {
		sendWhole(t, http.MethodPost, noisy.URL, noisy.Key, call)
	}
	harness.Eventually(t, "the log to name the grant", func() bool {
		return strings.Contains(d.Log(), `"msg":"too many requests in flight","tenant":"default","caller":"`+noisy.ID)
	})
	if reply := noisy.Post(call); reply.Status != http.StatusServiceUnavailable || !strings.Contains(reply.Body, "too many requests in flight") {
		t.Errorf("one more call got %s", reply)
	}
	if reply := sibling.Call("save", ""); !reply.OK() || running.Load() > 250 {
		t.Errorf("beside %d running calls, another grant got %s", running.Load(), reply)
	}
	member.Must("grant", "revoke", noisy.ID)
}

func TestAMemoryBudgetThatCannotHoldIsRefused(t *testing.T) {
	t.Parallel()
	harness.NewCLI(t).Fails(2, "--memory must be a number of megabytes from 400", "serve", "--memory", "100", "--data", t.TempDir())
}
