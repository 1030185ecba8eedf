package cli_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/cli/demo"
)

// bundleNotes puts the sample server into the bundle team, as n, and returns its grant ann.
func (s *shell) bundleNotes() client.GrantKey {
	s.t.Helper()
	s.env["SERVER_KEY"] = s.guardNotes().Key
	jsonOf[client.Bundle](s, "bundle create team notes=main --alias notes=n")
	return jsonOf[client.GrantKey](s, "grant create team ann")
}

func TestConfigurationOfABundleAndOfOneAlias(t *testing.T) {
	s := newDeployment(t)
	grant := s.bundleNotes()
	whole, alone := `[mcp_servers.team] url = "`+grant.URL+`"`, `[mcp_servers.n] url = "`+grant.URL+`/n"`
	s.expect(
		step{line: "grant config ann --client codex", stdout: whole},
		step{line: "grant config team/ann --client codex --alias n", stdout: alone},
		step{line: "grant config ann --alias notes", status: 1, stderr: `bundle "team" has no alias "notes"; it has n`},
		step{line: "grant config ann --alias ../x", status: 2, stderr: "--alias takes"},
		step{line: "grant config bot --alias n", status: 2, stderr: "this one is a server's"},
	)
	delete(s.env, "TOLLGATE_TOKEN")
	s.env["TOLLGATE_KEY"], s.env["WHOLE"], s.env["ALONE"] = grant.Key, grant.URL, grant.URL+"/n/"
	key := ` http_headers = { Authorization = "Bearer ` + grant.Key
	s.expect(
		step{line: "grant config --client codex", stdout: whole + key},
		step{line: "grant config --client codex --alias n", stdout: alone + key},
		step{line: "grant config --client codex --url $WHOLE --alias n", stdout: alone + key},
		step{line: "grant config --client codex --url $ALONE", stdout: alone + key},
		step{line: "grant config --url $ALONE --alias n", status: 2, stderr: "ends in an alias already"},
	)
	s.env["TOLLGATE_KEY"] = s.env["SERVER_KEY"]
	s.expect(
		step{line: "grant config --url $ALONE", status: 2, stderr: "holds a server's key"},
		step{line: "grant config --alias n", status: 2, stderr: "this one is a server's"},
	)
	s.env["TOLLGATE_URL"] = s.env["ALONE"]
	s.expect(step{line: "grant list", status: 1, stderr: "is a grant's URL"})
}

func TestApplyRefusesToPruneWhatABundleUses(t *testing.T) {
	s := newDeployment(t)
	s.bundleNotes()
	s.write("a.yaml", "servers: {other: {url: '${env:NOTES}'}}")
	s.write("b.yaml", "servers: {}\nbundles: {}")
	s.expect(
		step{line: "apply a.yaml --prune", status: 1, stderr: "remove server notes (in use by bundle team)"},
		step{line: "server show other", status: 1, stderr: "there is no server"},
		step{line: "apply b.yaml", stdout: "Nothing to change.", stderr: "--prune would remove bundle team"},
		step{line: "apply b.yaml --prune", stdout: "done: remove bundle team", stderr: "remove 1 server, remove 1 bundle."},
	)
}

func TestServeBundlesOnlyAFile(t *testing.T) {
	s := newShell(t)
	s.expect(
		step{line: "serve --bundle all", status: 2, stderr: "--bundle goes with --config"},
		step{line: "serve --bundle all --policy policy.yaml -- some-server", status: 2, stderr: "--bundle goes with --config"},
		step{line: "serve --config mcp.json --bundle $UNSET", status: 2, stderr: "--bundle is empty"},
		step{line: "serve --config mcp.json --bundle All", status: 2, stderr: "cannot be a name"},
	)
}

func TestConnectTakesBothURLsOfABundle(t *testing.T) {
	s := newDeployment(t)
	grant := s.bundleNotes()
	s.env["TOLLGATE_KEY"], s.env["WHOLE"], s.env["ALONE"] = grant.Key, grant.URL, grant.URL+"/n"
	s.env["NOWHERE"] = grant.URL + "/nope"
	s.expect(
		step{line: "connect $WHOLE", stdin: demo.Request("n_delete_all_sessions", "{}"), stdout: "Ask Zoë."},
		step{line: "connect $ALONE", stdin: demo.Request("delete_all_sessions", "{}"), stdout: "Ask Zoë."},
		step{line: "doctor team --url $WHOLE", status: 2, stderr: "takes no NAME"},
		step{line: "doctor --url $ALONE", stdout: "ok server team/n: it answers the handshake"},
		step{line: "doctor --url $NOWHERE", status: 1, stdout: "Check the alias at the end of the URL"},
	)
}

func TestServeAnnouncesOneKeyForABundle(t *testing.T) {
	s := newDeployment(t)
	delete(s.env, "TOLLGATE_TOKEN")
	s.write("mcp.json", `{"mcpServers": {"My Notes": {"url": "${NOTES}", "policy": "policy.yaml"}, "bare": {"url": "${NOTES}"}}}`)
	ctx, stop := context.WithCancel(t.Context())
	announced, stdout := io.Pipe()
	var running sync.WaitGroup
	running.Go(func() {
		s.start(ctx, "serve --json --listen 127.0.0.1:0 --config mcp.json --bundle all", "", stdout, io.Discard)
		_ = stdout.Close()
	})
	defer running.Wait()
	defer stop()
	var served struct{ Grants []client.GrantKey }
	s.check(errors.Join(json.NewDecoder(announced).Decode(&served), announced.Close()))
	if len(served.Grants) != 1 {
		t.Fatalf("the grants are %+v", served.Grants)
	}
	s.call(served.Grants[0], "my-notes_delete_all_sessions", "{}", "Ask Zoë.")
	s.call(served.Grants[0], "bare_list_sessions", "{}", "no policy")
}
