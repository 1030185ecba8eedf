package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// PolicyName is the name under which Guard pushes its policy.
const PolicyName = "main"

// Grant is an agent's access to one server.
type Grant struct {
	ID  string `json:"id"`
	Key string `json:"key"`
	URL string `json:"url"`
}

// Guard adds a server, with any further flags of `server add`, pushes the text of
// a policy, and creates a grant under it with the label "agent".
func (c CLI) Guard(server, url, policy string, flags ...string) Grant {
	c.t.Helper()
	c.Must(append([]string{"server", "add", server, url}, flags...)...)
	c.Push(server, policy)
	return c.Grant(server, "agent")
}

// Push makes the text of a policy, in JSON or YAML, the server's policy PolicyName.
func (c CLI) Push(server, policy string) {
	c.t.Helper()
	name := "pushed/" + server + ".yaml"
	if strings.HasPrefix(strings.TrimSpace(policy), "{") {
		name = "pushed/" + server + ".json"
	}
	c.Must("policy", "push", server, PolicyName, c.File(name, policy))
}

// Grant creates a further grant under the policy that Guard pushed.
func (c CLI) Grant(server, label string) Grant {
	c.t.Helper()
	return JSON[Grant](c, "grant", "create", server, label, "--policy", PolicyName)
}

// Call calls a tool with arguments in JSON, or "" for none, without a session.
func (g Grant) Call(tool, arguments string) Reply {
	name, _ := json.Marshal(tool) // A string always has an encoding.
	return g.Post(fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%s,"arguments":%s}}`, name, cmp.Or(arguments, "{}")))
}

// Post sends a body as it is, with the key and an MCP client's headers. Further
// headers are names and values in turn; an empty value removes the header.
func (g Grant) Post(body string, headers ...string) Reply {
	request, err := http.NewRequest(http.MethodPost, g.URL, strings.NewReader(body))
	if err != nil {
		return Reply{Err: err}
	}
	request.Header.Set("Authorization", "Bearer "+g.Key)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
		if pair[1] == "" {
			request.Header.Del(pair[0])
		}
	}
	// A kept connection could be one to a process that the test has killed since.
	request.Close = true
	response, err := (&http.Client{Timeout: patience}).Do(request)
	if err != nil {
		return Reply{Err: err}
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return Reply{Status: response.StatusCode, Header: response.Header, Body: string(content), Err: err}
}

// Connect opens a session of the official SDK's client, with options or nil.
func (g Grant) Connect(t testing.TB, options *mcp.ClientOptions) *mcp.ClientSession {
	t.Helper()
	client := mcp.NewClient(&mcp.Implementation{Name: "agent", Version: "1.0.0"}, options)
	session, err := client.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: g.URL, HTTPClient: &http.Client{Transport: g}}, nil)
	if err != nil {
		t.Fatalf("connecting to %s: %v", g.URL, err)
	}
	t.Cleanup(func() { _ = session.Close() }) // The test may have revoked the key.
	return session
}

// RoundTrip makes a Grant an http.RoundTripper that adds its key.
func (g Grant) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+g.Key)
	return http.DefaultTransport.RoundTrip(r)
}

// Together runs n calls at once and returns their replies in order.
func Together(n int, call func(i int) Reply) []Reply {
	replies := make([]Reply, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { replies[i] = call(i) })
	}
	wg.Wait()
	return replies
}

// Bundle makes a bundle of servers under the policy that Guard or Push gave each, and a
// grant of it with the label "agent".
func (c CLI) Bundle(name string, servers ...string) Grant {
	c.t.Helper()
	args := []string{"bundle", "create", name}
	for _, server := range servers {
		args = append(args, server+"="+PolicyName)
	}
	c.Must(args...)
	return JSON[Grant](c, "grant", "create", name, "agent")
}

// At returns a bundle's grant with the URL of one of its servers.
func (g Grant) At(alias string) Grant {
	g.URL += "/" + alias
	return g
}
