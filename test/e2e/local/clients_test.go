package local

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

// desktop starts the one server of a Claude Desktop file as that client would.
func desktop(t *testing.T, file string) *mcp.ClientSession {
	t.Helper()
	var config struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
			Env     map[string]string
		}
	}
	if err := json.Unmarshal([]byte(file), &config); err != nil || len(config.MCPServers) != 1 {
		t.Fatalf("%v in %s", err, file)
	}
	var transport mcp.CommandTransport
	for _, server := range config.MCPServers {
		cli := harness.NewCLI(t)
		for name, value := range server.Env {
			cli = cli.With(name + "=" + value)
		}
		transport.Command = cli.Command(t.Context(), server.Args...)
		transport.Command.Path = server.Command
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "desktop"}, nil).Connect(t.Context(), &transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func TestPrintedConfigurationConnects(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		for name, options := range map[string]mcp.StreamableHTTPOptions{"legacy": {}, "modern": {Stateless: true}} {
			up := harness.NewUpstreamWith(t, options, "save", "drop")
			d.Guard(name, up.URL, twoSaves)
			g := harness.JSON[struct{ ID, Key string }](d, "grant", "create", name, "desk", "--policy", harness.PolicyName)
			session := desktop(t, d.With("TOLLGATE_KEY="+g.Key).Must("grant", "config", "--client", "claude-desktop"))
			if list, err := session.ListTools(t.Context(), nil); err != nil || len(list.Tools) != 1 {
				t.Errorf("%s: the list is %+v, %v", name, list, err)
			}
			for i := range 3 {
				if text, refused := call(t, session, "save"); refused != (i == 2) {
					t.Errorf("%s: call %d gave %s", name, i+1, text)
				}
			}
			d.Must("grant", "revoke", g.ID)
			if _, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "save"}); err == nil || !strings.Contains(err.Error(), "revoked") || up.Count() != 2 {
				t.Errorf("%s: after revoking, %v and %d calls", name, err, up.Count())
			}
		}
	})
}

func TestConnectOutlivesARestartOfServe(t *testing.T) {
	t.Parallel()
	d := harness.Serve(t, harness.ServeArgs("--policy", harness.NewCLI(t).File("p.json", allowAll), "--", self(t), asServer))
	g := printed(t, d.Process(), "default")
	cmd := d.With("TOLLGATE_KEY="+g.Key).Command(t.Context(), "connect", g.URL)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "desktop"}, nil).Connect(t.Context(),
		&mcp.CommandTransport{Command: cmd}, &mcp.ClientSessionOptions{ProtocolVersion: "2025-11-25"})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = session.Close() }()
	before, _ := call(t, session, "pid")
	d.Restart()
	if after, refused := call(t, session, "pid"); refused || after == before {
		t.Errorf("process %s, then %s", before, after)
	}
}

func TestGrantConfig(t *testing.T) {
	t.Parallel()
	d := harness.Serve(t)
	g := d.Guard("notes", harness.NewUpstream(t).URL, allowAll)
	if out := d.Must("grant", "config", g.ID, "--client", "codex"); !strings.Contains(out, g.URL) || !strings.Contains(out, "Bearer YOUR_KEY") {
		t.Errorf("without the key: %s", out)
	}
	all := harness.JSON[[]struct{ Text string }](d.With("TOLLGATE_KEY="+g.Key), "grant", "config", g.ID)
	for _, c := range all {
		if len(all) != 6 || !strings.Contains(c.Text, g.Key) {
			t.Errorf("one of %d lacks the key: %s", len(all), c.Text)
		}
	}
	d.With("TOLLGATE_KEY="+g.Key).Fails(1, "another grant", "grant", "config", d.Grant("notes", "other").ID)
	d.Fails(2, "claude-code", "grant", "config", g.ID, "--client", "emacs")
	d.Fails(2, "claude-code", "grant", "create", "notes", "new", "--client", "emacs")
	if out := d.Must("grant", "create", "notes", "new", "--client", "gemini"); !strings.Contains(out, `"httpUrl": "`+g.URL) {
		t.Errorf("grant create printed %s", out)
	}
	d.Fails(2, "TOLLGATE_KEY", "connect", g.URL)
	d.With("TOLLGATE_KEY="+g.Key).Fails(2, "/mcp/", "connect", "notes")
}
