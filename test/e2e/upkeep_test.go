package e2e_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestRotatingTheRootSecretLosesNothing(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		up, p := harness.NewUpstreamWith(t, mcp.StreamableHTTPOptions{}, "t"), newOAuthProvider(t)
		session := d.Guard("static", up.URL, allowsAll, "--header", "X-Key: kept").Connect(t, nil)
		withOAuth := d.Guard("oauth", p.URL, allowsAll)
		giveConsent(t, d.CLI, "oauth")

		first := harness.JSON[client.SecretRotation](d, "secret", "rotate")
		second := harness.JSON[client.SecretRotation](d, "secret", "rotate")
		if first.Key == second.Key || second.Resealed != 2 {
			t.Errorf("rotated to %+v and %+v", first, second)
		}
		for _, between := range []func(){d.Restart, func() {}} {
			if result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "t"}); err != nil || result.IsError {
				t.Fatalf("a session from before got %+v, %v", result, err)
			}
			mustPass(t, withOAuth.Call("t", ""))
			between()
		}
		if got := up.Calls()[1].Header.Get("X-Key"); got != "kept" {
			t.Errorf("the upstream got %q", got)
		}
		sealed := 0
		for _, content := range d.Stored() {
			sealed += bytes.Count(content, []byte(second.Key+"."))
		}
		if sealed < 3 {
			t.Errorf("%d values are sealed with the new key, want two addresses and the tokens", sealed)
		}
	})
}

func TestABackupTakenWhileServingRestores(t *testing.T) {
	t.Parallel()
	d, up := harness.Serve(t), harness.NewUpstream(t, "save_session")
	grant := d.Guard("notes", up.URL, twoAMinute, "--header", "X-Key: kept")
	busy := d.Guard("busy", harness.NewUpstream(t, "t").URL, allowsAll)
	b := newBank(t, d, "bank")
	d.Clock.Freeze()
	mustPass(t, grant.Call("save_session", ""))
	approved, pending := b.approved(payFive), b.ask(`{"amount":6}`)
	file, calls := filepath.Join(d.Home, "backup.zip"), make(chan []harness.Reply)
	go func() { calls <- harness.Together(100, func(int) harness.Reply { return busy.Call("t", "") }) }()
	d.Must("backup", file, "--data", d.Data)
	for _, reply := range <-calls {
		mustPass(t, reply)
	}
	d.Fails(1, "exists already", "backup", file, "--data", d.Data)
	d.Fails(1, "not a Tollgate data folder", "backup", "other.zip", "--data", d.Home)
	d.Fails(1, "another `tollgate serve`", "restore", file, "--data", d.Data, "--force")
	d.Must("server", "remove", "notes", "--force")
	mustPass(t, b.agent.Call("pay", payFive))
	d.Kill()

	whole, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	damaged := string(whole[:100]) + "damage" + string(whole[106:])
	d.Fails(1, "nothing was changed", "restore", d.File("damaged.zip", damaged), "--data", d.Data, "--force")
	d.Fails(1, "not a backup", "restore", d.File("cut.zip", string(whole[:200])), "--data", d.Data, "--force")
	d.Fails(1, "--force", "restore", file, "--data", d.Data)
	result := harness.JSON[struct{ Replaced string }](d, "restore", file, "--data", d.Data, "--force")
	if _, err := os.Stat(filepath.Join(result.Replaced, "tollgate.db")); err != nil {
		t.Errorf("what was replaced is lost: %v", err)
	}

	d.Restart()
	// The backup cannot know that the approval has been used since.
	mustBeHeld(t, b.agent.Call("pay", payFive), "expired")
	b.mustBe(approved, "expired")
	b.mustBe(pending, "expired")
	mustPass(t, grant.Call("save_session", ""))
	mustBeRefused(t, grant.Call("save_session", ""), "retry in")
	if got := up.Calls()[1].Header.Get("X-Key"); got != "kept" {
		t.Errorf("the upstream got %q", got)
	}
}

func TestSecretsStayPut(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		const sentinel = "SENTINEL"
		var shown strings.Builder
		run := func(args ...string) {
			result := d.Run(args...)
			shown.WriteString(result.Stdout + result.Stderr)
		}
		up, p := harness.NewUpstream(t, "t"), newOAuthProvider(t)
		header := "X-Key: header-" + sentinel
		static := d.Guard("static", up.URL+"/path-"+sentinel+"?key=query-"+sentinel, allowsAll, "--header", header)
		// This server repeats the credential that it refuses.
		echoing := d.Guard("echoing", p.URL+"?key=query-"+sentinel, allowsAll, "--header", "Authorization: Bearer "+sentinel+"-wrong")
		withOAuth := d.Guard("oauth", p.URL, allowsAll)
		giveConsent(t, d.CLI, "oauth")
		member := harness.JSON[client.MemberToken](d, "member", "add", "viewer")
		d.As(member.Token).Must("server", "list")
		d.Clock.Advance(2 * time.Hour)

		shown.WriteString(static.Call("t", "").String() + echoing.Call("t", "").String() + withOAuth.Call("t", "").String())
		p.change(func() { p.access, p.refresh = "", "" })
		shown.WriteString(withOAuth.Call("t", "").String() + withOAuth.Call("t", "").String())
		run("server", "add", "static", up.URL+"?"+sentinel, "--header", header)
		run("server", "add", "bad", "ftp://"+sentinel)
		run("server", "add", "bad", up.URL, "--header", "Bearer "+sentinel+": x")
		run("server", "add", "bad", up.URL, "--header", "Authorization:", "Bearer-"+sentinel)
		run("server", "authorize", "static")
		run("server", "authorize", "oauth", "--client-credentials", "--client-id", "app", "--client-secret", sentinel)
		// Arguments in the wrong place.
		run("server", "add", up.URL+"?key="+sentinel, "swapped")
		run("server", "add", "hooks.example.com/"+sentinel, "swapped")
		run("server", "update", header)
		run("server", "remove", up.URL+"/"+sentinel)
		run("grant", "create", "static", "x", "--policy", up.URL+"/"+sentinel)
		run("grant", "revoke", up.URL+"/"+sentinel)
		run("grant", "show", header, "--server", "static")
		run("logs", "--grant", up.URL+"/"+sentinel)
		run("logs", "--server", up.URL+"/"+sentinel)
		run("member", "remove", header)
		run("grant", "create", "static", static.Key)
		run("member", "add", member.Token)
		run("grant", "revoke", static.Key)
		run("member", "remove", member.Token)
		for _, server := range []string{"static", "echoing", "oauth"} {
			run("server", "show", server, "--json")
			run("scan", "--server", server, "--json")
		}
		for _, list := range []string{"server list", "grant list", "member list", "audit", "logs", "doctor"} {
			run(append(strings.Fields(list), "--json")...)
		}
		if up.Count() != 1 || p.asked("refresh_token") != 2 {
			t.Fatalf("the secrets were not used: %d calls, %d refreshes", up.Count(), p.asked("refresh_token"))
		}

		places := d.Stored()
		places["replies"], places["the log"] = []byte(shown.String()), []byte(d.Log())
		for place, content := range places {
			for _, secret := range []string{sentinel, d.Token, static.Key[len(static.Key)-32:], member.Token[len(member.Token)-32:]} {
				if i := bytes.Index(content, []byte(secret)); i >= 0 {
					t.Errorf("%s holds %s: %q", place, secret, content[max(i-100, 0):i+len(secret)])
				}
			}
		}
	})
}
