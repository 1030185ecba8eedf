package e2e_test

import (
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

func apiClient(t testing.TB, d *harness.Deployment, token string) *client.Client {
	t.Helper()
	c, err := client.New(d.URL, token, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestATenantsNameInheritsNothing(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		up := harness.NewUpstream(t, "save_session")
		old := d.As(harness.JSON[client.CreatedTenant](d, "tenant", "create", "acme").Token)
		d.Fails(1, "exists already", "tenant", "create", "acme")
		grant := old.Guard("notes", up.URL, allowsAll)
		viewer := d.As(harness.JSON[client.MemberToken](old, "member", "add", "watcher").Token)
		mustPass(t, grant.Call("save_session", ""))
		if records := harness.Lines[client.Record](d, "logs", "--tenant", "acme"); len(records) != 1 {
			t.Fatalf("the operator sees %d of the tenant's records, want 1", len(records))
		}

		d.Fails(1, `has the servers "notes"`, "tenant", "delete", "acme")
		d.Fails(1, "cannot be deleted", "tenant", "delete", "default", "--force")
		d.Must("tenant", "delete", "acme", "--force")
		fresh := d.As(harness.JSON[client.CreatedTenant](d, "tenant", "create", "acme").Token)
		fresh.Must("server", "add", "notes", up.URL)

		mustFail(t, grant.Call("save_session", ""), http.StatusUnauthorized, "not valid")
		old.Fails(1, "not valid", "whoami")
		viewer.Fails(1, "not valid", "whoami")
		for want, got := range map[int][]int{
			0: {len(harness.Lines[client.Record](fresh, "logs")), len(harness.JSON[[]client.Grant](fresh, "grant", "list"))},
			1: {len(harness.JSON[[]client.Member](fresh, "member", "list")), len(harness.JSON[[]client.Change](fresh, "audit"))},
		} {
			if got[0] != want || got[1] != want {
				t.Errorf("the new tenant has %v, want %d of each", got, want)
			}
		}
	})
}

func TestATenantKeepsItsLastAdmin(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		first := d.As(harness.JSON[client.CreatedTenant](d, "tenant", "create", "acme").Token)
		first.Fails(1, "last admin", "member", "remove", "admin")
		first.Fails(1, "last admin", "member", "update", "admin", "--role", "viewer")
		first.Fails(1, "not a role", "member", "add", "x", "--role", "owner")
		first.Must("member", "add", "second admin", "--role", "Admin")
		first.Fails(1, "exists already", "member", "add", "second admin")

		operator, err := client.New(d.URL, d.Token, client.Options{Tenant: "acme"})
		if err != nil {
			t.Fatal(err)
		}
		var both sync.WaitGroup
		for _, name := range []string{"admin", "second admin"} {
			both.Go(func() { _ = operator.RemoveMember(t.Context(), name) })
		}
		both.Wait()
		if left, err := client.Collect(operator.Members(t.Context())); err != nil || len(left) != 1 {
			t.Errorf("two removals at once left %+v, %v", left, err)
		}
	})
}

func TestRacingCreatesMakeOneObject(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		c, url := apiClient(t, d, d.Token), harness.NewUpstream(t).URL
		for what, create := range []func() error{
			func() error { _, err := c.AddServer(t.Context(), client.NewServer{Name: "a", URL: url}); return err },
			func() error {
				_, err := c.CreateGrant(t.Context(), client.NewGrant{Server: "a", Label: "x"})
				return err
			},
			func() error { _, err := c.CreateTenant(t.Context(), client.NewTenant{Name: "b"}); return err },
		} {
			statuses := map[int]int{}
			for _, reply := range harness.Together(6, func(int) harness.Reply { return harness.Reply{Err: create()} }) {
				status := http.StatusCreated
				if refusal, ok := reply.Err.(*client.Problem); ok { //nolint:errorlint // The client does not wrap it.
					status = refusal.Status
				}
				statuses[status]++
			}
			if diff := cmp.Diff(map[int]int{http.StatusCreated: 1, http.StatusConflict: 5}, statuses); diff != "" {
				t.Errorf("create %d (-want +got):\n%s", what, diff)
			}
		}
	})
}

func TestAGrantsLife(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		up := harness.NewUpstream(t, "save_session")
		grant := d.Guard("notes", up.URL, strings.Replace(twoAMinute, `"2/minute"`, `{"max":3,"window":"total"}`, 1))
		now := d.Clock.Freeze()
		mustPass(t, grant.Call("save_session", ""))
		harness.Eventually(t, "the last use", func() bool {
			return harness.JSON[[]client.Grant](d, "grant", "list")[0].LastUse.Equal(now.Truncate(time.Second))
		})
		d.Must("grant", "disable", grant.ID)
		mustFail(t, grant.Call("save_session", ""), http.StatusUnauthorized, "disabled")
		d.Must("grant", "enable", grant.ID)

		rotated := harness.JSON[harness.Grant](d, "grant", "rotate", grant.ID, "--overlap", "10m")
		mustPass(t, grant.Call("save_session", ""))
		mustPass(t, rotated.Call("save_session", ""))
		mustBeRefused(t, rotated.Call("save_session", ""), "never resets")
		if l := harness.JSON[[]client.Limit](d, "grant", "limits", grant.ID); len(l) != 1 || l[0].Used != "3" || l[0].Left != "0" {
			t.Errorf("the limits are %+v", l)
		}
		d.Clock.Advance(10 * time.Minute)
		mustFail(t, grant.Call("save_session", ""), http.StatusUnauthorized, "replaced")

		d.Must("grant", "reset", grant.ID)
		d.Must("grant", "expire", grant.ID, "30d")
		d.Clock.Advance(30*24*time.Hour - time.Second)
		mustPass(t, rotated.Call("save_session", ""))
		d.Clock.Advance(time.Second)
		mustFail(t, rotated.Call("save_session", ""), http.StatusUnauthorized, "expired")
		d.Must("grant", "expire", grant.ID, "never")
		mustPass(t, rotated.Call("save_session", ""))

		d.Fails(1, "grant rotate", "grant", "create", "notes", "agent")
		d.Fails(1, `used by the grants "agent"`, "server", "remove", "notes")
		d.Must("grant", "revoke", grant.ID)
		d.Must("grant", "revoke", grant.ID)
		d.Fails(1, "final", "grant", "enable", grant.ID)
		next := d.Grant("notes", "agent")
		mustFail(t, rotated.Call("save_session", ""), http.StatusUnauthorized, "revoked")
		d.Must("server", "remove", "notes", "--force")
		d.Guard("notes", up.URL, allowsAll)
		mustFail(t, next.Call("save_session", ""), http.StatusUnauthorized, "not valid")
	})
}

func TestCredentialsDoNotFollowAServerToAnotherOrigin(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		home, elsewhere := harness.NewUpstream(t, "t"), harness.NewUpstream(t, "t")
		grant := d.With("FROM_ENV=one").Stdin("three\n").Guard("notes", home.URL, allowsAll,
			"--header", "Authorization: Bearer ${env:FROM_ENV}",
			"--header", "x-file: ${file:"+d.File("key.txt", "\xff\xfet\x00w\x00o\x00\r\x00\n\x00")+"}",
			"--header", "X-Stdin:${stdin}")
		sent := func(up *harness.Upstream) string {
			mustPass(t, grant.Call("t", ""))
			h := up.Calls()[up.Count()-1].Header
			return h.Get("Authorization") + "|" + h.Get("X-File") + "|" + h.Get("X-Stdin")
		}
		got := []string{sent(home)}
		d.Must("server", "update", "notes", "--url", home.URL+"/v2", "--remove-header", "x-stdin")
		got = append(got, sent(home))
		if changed := harness.JSON[client.ChangedServer](d, "server", "update", "notes", "--url", elsewhere.URL); !changed.CredentialsDropped {
			t.Errorf("the change is reported as %+v", changed)
		}
		if diff := cmp.Diff([]string{"Bearer one|two|three", "Bearer one|two|", "||"}, append(got, sent(elsewhere))); diff != "" {
			t.Errorf("the headers sent (-want +got):\n%s", diff)
		}
	})
}

func TestBadCommandsNameTheCauseAndChangeNothing(t *testing.T) {
	t.Parallel()
	d := harness.Serve(t)
	url := harness.NewUpstream(t).URL
	d.Must("server", "add", "notes", url)
	for _, c := range []struct {
		code int
		want string
		args []string
	}{
		{2, `did you mean "server"`, []string{"sever"}},
		{2, "URL is missing", []string{"server", "add", "x"}},
		{2, "unknown flag", []string{"server", "add", "x", url, "--heder", "a"}},
		{2, "'Name: value'", []string{"server", "add", "x", url, "--header", "token"}},
		{2, "not a duration", []string{"server", "add", "x", url, "--timeout", "30"}},
		{1, "between 0.001s and ", []string{"server", "add", "x", url, "--timeout", "25h"}},
		{1, "between 0s and 50s", []string{"server", "add", "x", url, "--approval-wait", "51s"}},
		{1, "cannot be a name", []string{"server", "add", "My Server", url}},
		{1, "must start with https://", []string{"server", "add", "x", "example.com/mcp"}},
		{1, "Authorization header instead", []string{"server", "add", "x", strings.Replace(url, "//", "//me:pw@", 1)}},
		{1, "gateway's own", []string{"server", "add", "x", url, "--header", "Mcp-Name: other"}},
		{1, "line break", []string{"server", "add", "x", url, "--header", "A: b\r\nC: d"}},
		{1, "${env:UNSET} is empty", []string{"server", "add", "x", url, "--header", "A: ${env:UNSET}"}},
		{1, "exists already", []string{"server", "add", "notes", url}},
		{1, `no server "nots"`, []string{"grant", "create", "nots", "a"}},
		{1, `no policy "main"`, []string{"grant", "create", "notes", "a", "--policy", "main"}},
		{1, "visible text", []string{"grant", "create", "notes", "a\x1b[2J"}},
		{1, "in the future", []string{"grant", "create", "notes", "a", "--expires", "2020-01-01"}},
		{2, "neither a duration", []string{"grant", "create", "notes", "a", "--expires", "0d"}},
		{1, "no grant", []string{"grant", "revoke", "nonsense"}},
		{1, "not a decision", []string{"logs", "--decision", "blocked"}},
		{2, "table, jsonl or csv", []string{"logs", "--format", "xml"}},
		{2, "--tenant is empty", []string{"server", "remove", "notes", "--tenant", ""}},
		{2, "--url is empty", []string{"server", "update", "notes", "--url", "", "--header", "X-Key: for the new origin"}},
		{2, "--data is empty", []string{"restore", "backup.zip", "--force", "--data", ""}},
		{1, `no tenant "ghost"`, []string{"logs", "--tenant", "ghost"}},
		{1, "another `tollgate serve`", []string{"serve", "--data", d.Data, "--listen", "127.0.0.1:0"}},
	} {
		d.Fails(c.code, c.want, c.args...)
	}
	d.Fails(1, "cannot be a label", "grant", "create", "notes", "tg_"+strings.Repeat("a", 80))
	if servers, grants := harness.JSON[[]client.Server](d, "server", "list"), harness.JSON[[]client.Grant](d, "grant", "list"); len(servers) != 1 || len(grants) != 0 {
		t.Errorf("left %+v and %+v", servers, grants)
	}
}

func TestLoginSavesADeploymentForItsOwnAddressOnly(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		token := harness.JSON[client.MemberToken](d, "member", "add", "ci", "--role", "policy_manager").Token
		user := harness.NewCLI(t)
		user.Fails(1, "no deployment", "whoami")
		user.Stdin("wrong").Fails(1, "not valid", "login", d.URL)
		user.Stdin(token+"\r\n").Must("login", d.URL+"/")
		if who := harness.JSON[client.Identity](user, "whoami"); who != (client.Identity{Tenant: "default", Name: "ci", Role: "policy_manager"}) {
			t.Errorf("logged in as %+v", who)
		}
		if info, err := os.Stat(user.Home + "/.config/tollgate/login.json"); err != nil || os.PathSeparator == '/' && info.Mode().Perm() != 0o600 {
			t.Errorf("the saved login: %v, %v", info, err)
		}
		other := harness.NewUpstream(t)
		user.With("TOLLGATE_URL="+other.URL).Fails(1, "no token for", "whoami")
		if len(other.Requests()) > 0 {
			t.Error("another address was asked")
		}
		user.Must("member", "rotate", "ci")
		user.Fails(1, "not valid", "whoami")
		user.Must("logout")
		user.Fails(1, "no deployment", "whoami")
	})
}
