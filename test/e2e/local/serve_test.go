package local

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestUpstreamKeepsItsKeyAndCountsAcrossRestarts(t *testing.T) {
	t.Parallel()
	up := harness.NewUpstream(t, "save", "drop")
	d := harness.Serve(t, harness.ServeArgs("--upstream", up.URL, "--header", "X-Token: upstream-secret",
		"--policy", harness.NewCLI(t).File("policy.json", twoSaves)))
	g := printed(t, d.Process(), "default")
	expect(t, g.Call("save", ""), true, "")
	expect(t, g.Call("drop", ""), false, "")

	d.Restart()
	if again := printed(t, d.Process(), "default"); again != g {
		t.Errorf("the grant changed from %v to %v", g, again)
	}
	expect(t, g.Call("save", ""), true, "")
	expect(t, g.Call("save", ""), false, "limit")
	if calls := up.Calls(); len(calls) != 2 || calls[1].Header.Get("X-Token") != "upstream-secret" {
		t.Errorf("the upstream got %v", calls)
	}
	for name, content := range d.Stored() {
		if bytes.Contains(content, []byte(g.Key)) || bytes.Contains(content, []byte("upstream-secret")) {
			t.Errorf("%s holds a secret in the clear", name)
		}
	}

	d.Must("grant", "revoke", harness.JSON[[]harness.Grant](d, "grant", "list")[0].ID)
	d.Restart()
	if reply := g.Call("save", ""); reply.Status != http.StatusUnauthorized {
		t.Errorf("a restart revived the revoked key: %s", reply)
	}
	expect(t, printed(t, d.Process(), "default").Call("save", ""), true, "")
}

func TestPolicyIsReloadedUnlessInvalid(t *testing.T) {
	t.Parallel()
	up, files := harness.NewUpstream(t, "save", "drop"), harness.NewCLI(t)
	d := harness.Serve(t, harness.ServeArgs("--upstream", up.URL, "--policy", files.File("policy.json", twoSaves)))
	g := printed(t, d.Process(), "default")

	files.File("policy.json", `{"version":"1","default":"allow","hidde":["x"]}`)
	d.Process().Await("policy.json:1:34")
	expect(t, g.Call("drop", ""), false, "")
	expect(t, g.Call("save", ""), true, "")

	files.File("policy.json", `{"version":"1","default":"allow","include":["more.json"]}`)
	d.Process().Await("more.json")
	files.File("more.json", `{"hide":["other"]}`)
	harness.Eventually(t, "the mended policy", func() bool { return g.Call("drop", "").OK() })
	files.File("more.json", `{"hide":["drop"]}`)
	harness.Eventually(t, "the edited include", func() bool { return g.Call("drop", "").Refused() })
}

func TestCommandIsGuarded(t *testing.T) {
	t.Parallel()
	policy := harness.NewCLI(t).File("policy.yaml", "version: 1\ndefault: allow\nhide: [save]\n")
	d := harness.Serve(t, harness.Env("PASSED", "on"), harness.Env("KEPT", "back"),
		harness.ServeArgs("--policy", policy, "--env", "PASSED", "--env", "SET=a,b", "--", self(t), asServer, "--json"))
	g := printed(t, d.Process(), "default")
	session := g.Connect(t, nil)
	env, _ := call(t, session, "env")
	if !strings.Contains(env, "PASSED=on\nSET=a,b") || !strings.HasSuffix(env, "--json") || strings.Contains(env, "KEPT") || strings.Contains(env, d.Token) {
		t.Errorf("the command got:\n%s", env)
	}
	if _, refused := call(t, session, "save"); !refused {
		t.Error("a hidden tool ran")
	}
	other := harness.JSON[harness.Grant](d, "grant", "create", "default", "other", "--policy", "serve")
	if mine, theirs := g.Call("pid", ""), other.Call("pid", ""); !mine.OK() || !theirs.OK() || mine.Text() == theirs.Text() {
		t.Errorf("two grants got %s and %s", mine, theirs)
	}

	crashed := g.Post(`{"jsonrpc":"2.0","id":"mine","method":"tools/call","params":{"name":"crash"}}`)
	expect(t, crashed, false, "may have run")
	if string(crashed.Message().ID) != `"mine"` {
		t.Errorf("the crash gave %s", crashed)
	}
	d.Process().Await("out of cheese")
	expect(t, g.Call("pid", ""), true, "")
	d.Fails(1, "serve", "server", "update", "default", "--url", "http://127.0.0.1:1")
}

func TestACommandsCredentialStaysOutOfItsResults(t *testing.T) {
	t.Parallel()
	d := harness.Serve(t, harness.ServeArgs("--policy", harness.NewCLI(t).File("policy.json", allowAll),
		"--env", "NOTES_TOKEN=sw0rdfish", "--env", "NOTES_ENV=production", "--env", "DB_PASSWORD=postgres", "--", self(t), asServer, "--api-key", "open-sesame"))
	env := printed(t, d.Process(), "default").Call("env", "")
	expect(t, env, true, "DB_PASSWORD=postgres\nNOTES_ENV=production\nNOTES_TOKEN=[redacted]")
	expect(t, env, true, "--api-key\n[redacted]")
}

func TestConfigIsServedAndReloaded(t *testing.T) {
	t.Parallel()
	up, files := harness.NewUpstream(t, "save"), harness.NewCLI(t)
	files.File("all.json", allowAll)
	write := func(entries ...string) string {
		return files.File("mcp.json", `{"mcpServers": {`+strings.Join(entries, ",\r\n")+`,}}`)
	}
	command := func(mode string) string {
		return fmt.Sprintf(`"My Tool": {"command": %q, "args": [%q], "env": {"MODE": %q}, "policy": "all.json"}`, self(t), asServer, mode)
	}
	remote := fmt.Sprintf(`"remote": {"url": %q, "headers": {"X-Token": "${TOKEN}"}}`, up.URL)
	d := harness.Serve(t, harness.Env("TOKEN", "from-env"),
		harness.ServeArgs("--config", write(command("first"), remote), "--policy", files.File("two.json", twoSaves)))
	tool, far := printed(t, d.Process(), "my-tool"), printed(t, d.Process(), "remote")
	expect(t, tool.Call("env", ""), true, "MODE=first")
	expect(t, far.Call("save", ""), true, "")
	if up.Calls()[0].Header.Get("X-Token") != "from-env" {
		t.Error("the header did not arrive")
	}
	if reply := (harness.Grant{URL: tool.URL, Key: far.Key}).Call("env", ""); reply.Status != http.StatusUnauthorized {
		t.Errorf("one server's key opened another: %s", reply)
	}

	pid := tool.Call("pid", "").Text()
	write(fmt.Sprintf(`"my-tool": {"url": %q, "headers": {"Authorization": "Bearer %s"}}`, tool.URL, tool.Key), remote)
	d.Process().Await("go round for ever")
	write(command("first"))
	harness.Eventually(t, "the removed server to stop", func() bool { return strings.Contains(far.Call("other", "").Text(), "switched off") })
	expect(t, tool.Call("pid", ""), true, pid)

	write(command("second"), remote)
	harness.Eventually(t, "the changed command", func() bool { return strings.Contains(tool.Call("env", "").Text(), "MODE=second") })
	harness.Eventually(t, "the server that came back", func() bool { return far.Call("save", "").OK() })
	expect(t, far.Call("save", ""), false, "limit")

	write(`"My Tool": {"disabled": true}`)
	harness.Eventually(t, "the last server to stop", func() bool { return strings.Contains(tool.Call("pid", "").Text(), "switched off") })

	// An admin's kill switch holds even if it was thrown while the server was away.
	harness.Eventually(t, "the other server to stop", func() bool { return strings.Contains(far.Call("other", "").Text(), "switched off") })
	d.Must("server", "disable", "my-tool")
	write(command("second"), remote)
	harness.Eventually(t, "the servers' return", func() bool { return !strings.Contains(far.Call("other", "").Text(), "switched off") })
	expect(t, tool.Call("pid", ""), false, "switched off")
}

func TestPolicyIsReloadedBesideAPipedConfig(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("it has no /dev/stdin")
	}
	cli := harness.NewCLI(t)
	cmd := cli.Command(t.Context(), "serve", "--listen", "127.0.0.1:0", "--config", "/dev/stdin", "--policy", cli.File("p.json", allowAll))
	var out harness.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(`{"mcpServers":{"a":{"url":"`+harness.NewUpstream(t).URL+`"}}}`), &out, &out
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // The test's end has killed it.
	for _, policy := range []string{twoSaves, allowAll} {
		harness.Eventually(t, "the start", func() bool { return strings.Contains(out.String(), "listening") })
		before := strings.Count(out.String(), "reloaded")
		cli.File("p.json", policy)
		harness.Eventually(t, "the reload", func() bool { return strings.Count(out.String(), "reloaded") > before })
	}
	if strings.Contains(out.String(), "not applied") {
		t.Error(out.String())
	}
}

func TestRestartKeepsWhatAnAdminDid(t *testing.T) {
	t.Parallel()
	up := harness.NewUpstream(t, "save")
	d := harness.Serve(t, harness.ServeArgs("--upstream", up.URL, "--policy", harness.NewCLI(t).File("p.json", allowAll)))
	g := printed(t, d.Process(), "default")
	rotated := harness.JSON[harness.Grant](d, "grant", "rotate", harness.JSON[[]harness.Grant](d, "grant", "list")[0].ID)
	d.Must("server", "disable", "default")
	d.Must("server", "add", "mine", up.URL)
	d.Restart()
	if out := d.Process().Await("rotated"); strings.Contains(out, g.Key) {
		t.Errorf("the old key is still offered:\n%s", out)
	}
	expect(t, rotated.Call("save", ""), false, "switched off")
	d.Kill()
	d.Fails(1, "--name", "serve", "--data", d.Data, "--listen", "127.0.0.1:0", "--name", "mine", "--upstream", up.URL, "--policy", d.File("p.json", allowAll))
}

func TestBadStartChangesNothing(t *testing.T) {
	t.Parallel()
	cli := harness.NewCLI(t)
	good, url := cli.File("good.json", allowAll), "http://127.0.0.1:1/mcp"
	for _, c := range []struct {
		code int
		want string
		args []string
	}{
		{2, "--policy", []string{"--upstream", url}},
		{2, "--upstream", []string{"--policy", good}},
		{2, "only one", []string{"--policy", good, "--upstream", url, "--", "x"}},
		{2, "after --", []string{"--policy", good, "npx"}},
		{2, "--header", []string{"--policy", good, "--header", "A: b", "--", "x"}},
		{2, "UNSET", []string{"--policy", good, "--env", "UNSET", "--", "x"}},
		{2, "https://", []string{"--policy", good, "--upstream", "localhost:3000"}},
		{1, "missing.json", []string{"--policy", "missing.json", "--upstream", url}},
		{1, "bad.json:1:", []string{"--policy", cli.File("bad.json", `{"version":"1"}`), "--upstream", url}},
		{1, "no-such-program", []string{"--policy", good, "--", "no-such-program"}},
		{1, "Host", []string{"--policy", good, "--upstream", url, "--header", "Host: other"}},
		{1, "server b: the header X-Key has no value", []string{"--config", cli.File("empty.json", `{"servers":{"b":{"url":"`+url+`","headers":{"X-Key":""}}}}`)}},
		{1, `did you mean "policy"`, []string{"--config", cli.File("mcp.json", `{"mcpServers":{"a":{"command":"x","polcy":"p"}}}`)}},
	} {
		cli.Fails(c.code, c.want, append([]string{"serve", "--data", "data", "--listen", "127.0.0.1:0"}, c.args...)...)
	}
	if _, err := os.Stat(cli.Home + "/data"); err == nil {
		t.Error("a refused start made the data folder")
	}
}
