package declared

import (
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/host/serve/mcpjson"
)

const (
	allowAll = `{"version": "1", "default": "allow"}`
	good     = `"good": {"url": "http://127.0.0.1:1/good"}`
)

// site is a deployment with a folder of files.
type site struct {
	*admintest.Fixture
	t      *testing.T
	folder string
	bundle string
	ask    func(mcpjson.Input) (string, bool)
	syncer *Syncer
}

func newSite(t *testing.T) *site {
	return &site{Fixture: admintest.New(t, nil), t: t, folder: t.TempDir()}
}

func (s *site) save(name, content string) string {
	path := filepath.Join(s.folder, name)
	admintest.OK(s.t, os.WriteFile(path, []byte(content), 0o700))
	return path
}

func (s *site) list(entries ...string) string {
	return s.save("mcp.json", `{"mcpServers": {`+strings.Join(entries, ", ")+`}}`)
}

func (s *site) start(entries ...string) (Changes, error) {
	var err error
	s.syncer, err = Read(Options{
		Config: s.list(entries...), Bundle: s.bundle, Ask: s.ask, Log: slog.New(slog.DiscardHandler), LookupEnv: func(string) (string, bool) { return "", false },
	})
	s.t.Cleanup(s.syncer.Close)
	if err != nil {
		return Changes{}, err
	}
	return s.syncer.Start(s.t.Context(), s.Control, s.Operator)
}

// settle does the work of Watch, in which a newly named file takes a second round.
func (s *site) settle() (changes Changes) {
	for again := s.syncer.isDue(s.syncer.files.again()); again; again = s.syncer.stale {
		s.syncer.reload(s.t.Context(), s.syncer.files.again(), func(c Changes) { changes = c })
	}
	return changes
}

func (s *site) server(name string) client.Server {
	return admintest.Must(s.Control.Server(s.t.Context(), s.Operator, name))(s.t)
}

func (s *site) expectFailure(changes Changes, server, want string) {
	s.t.Helper()
	if len(changes.Failed) != 1 || changes.Failed[0].Server != server || !strings.Contains(changes.Failed[0].Error, want) {
		s.t.Fatalf("got %+v, want %s to fail with %s", changes, server, want)
	}
}

func TestEntryFailsAloneAndReturnsWithItsKey(t *testing.T) {
	const sound = `"a": {"url": "http://127.0.0.1:1/a"}`
	for members, want := range map[string]string{
		`"command": "no-such-program --key SECRET"`:         `"no-such-program" is not there`,
		`"command": "/bin/none SECRET | tee"`:               "for a shell",
		`"url": "http://127.0.0.1:1/${UNSET}"`:              "UNSET is not set",
		`"url": "http://u:SECRET@127.0.0.1:1"`:              "user name or password",
		`"url": "http://127.0.0.1:1", "includeTools": [1]`:  "would have no effect",
		`"url": "http://127.0.0.1:1", "policy": "bad.json"`: "bad.json:2:1: ",
	} {
		s := newSite(t)
		s.save("bad.json", "{")
		broken, key := `"a": {`+members+`}`, admintest.Must(s.start(sound))(t).Grants[0].Key
		mend := func() {
			s.list(sound, good)
			if got := s.settle(); len(got.Grants) != 1 || got.Grants[0].Key != key || got.Failed != nil || s.server("a").Disabled {
				t.Errorf("%s, once mended: %+v", members, got)
			}
		}
		for _, breakIt := range []func() Changes{
			func() Changes { return admintest.Must(s.start(broken, good))(t) },
			func() Changes { s.list(broken, good); return s.settle() },
		} {
			got := breakIt()
			s.expectFailure(got, "a", want)
			if !s.server("a").Disabled || s.server("good").Disabled || strings.Contains(got.Failed[0].Error, "SECRET") {
				t.Errorf("%s: %+v, %+v", members, got, s.server("a"))
			}
			s.list(broken, good, `"off": {"disabled": true}`)
			admintest.Equal(t, "failures reported again", len(s.settle().Failed), 0)
			mend()
		}
	}
}

func TestNameWithoutLatinLettersIsShownWithItsEntry(t *testing.T) {
	served := admintest.Must(newSite(t).start(`"天気": {"url": "http://127.0.0.1:1"}`))(t).Grants[0]
	admintest.Equal(t, "name and entry", served.Server+" "+served.Entry, "server-bc79d84d 天気")
}

func TestStartFailsIfNothingCanStart(t *testing.T) {
	s := newSite(t)
	_, err := s.start(`"a": {"command": "no-such-program"}`, `"b": {}`)
	if err == nil || !strings.Contains(err.Error(), "server a: the program") || !strings.Contains(err.Error(), "server b: ") {
		t.Errorf("got %v", err)
	}
	admintest.Must(s.Control.AddServer(t.Context(), s.Operator, client.NewServer{Name: "a", URL: "http://127.0.0.1:1"}))(t)
	const taken = `"a": {"url": "http://127.0.0.1:1/a"}`
	if _, err := s.start(taken); err == nil {
		t.Error("it started with no server")
	}
	s.expectFailure(admintest.Must(s.start(taken, good))(t), "a", "added through the API")
	admintest.Equal(t, "the admin's server is disabled", s.server("a").Disabled, false)
}

func TestWhatAFaultyEditLeavesInForce(t *testing.T) {
	s := newSite(t)
	s.save("p.json", allowAll)
	admintest.Must(s.start(`"a": {"url": "http://127.0.0.1:1/a", "policy": "p.json"}`, good))(t)
	for _, name := range []string{"p.json", "mcp.json"} {
		s.save(name, "{")
		if got := s.settle(); got.Failed != nil || s.server("a").Disabled {
			t.Errorf("after breaking %s: %+v", name, got)
		}
	}
	s.list(`"a": {"url": "http://127.0.0.1:1/other", "policy": "p.json"}`, good)
	s.expectFailure(s.settle(), "a", "p.json:2:1: ")
	s.save("mcp.json", "{}")
	s.settle()
	admintest.Equal(t, "disabled once the list is gone", s.server("good").Disabled, true)
}

func TestProgramStartsOnceInstalled(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("its programs have extensions")
	}
	s := newSite(t)
	entry := fmt.Sprintf(`"a": {"command": %q, "args": ["last"]}`, filepath.Join(s.folder, "my tool")+" --flag")
	s.expectFailure(admintest.Must(s.start(entry, good))(t), "a", "is not there")
	program := s.save("my tool", "")
	admintest.Equal(t, "grants", len(s.settle().Grants), 1)
	if spec := s.syncer.commands["a"].spec; spec.Program != program || !slices.Equal(spec.Args, []string{"--flag", "last"}) {
		t.Errorf("got %+v", spec)
	}
	s.list(`"a": {}`, good)
	s.settle()
	admintest.Equal(t, "a broken entry's old command is offered", s.syncer.Transport("a", "g") != nil, false)
}

func TestEnvFileReloadsAndInputIsAskedOnce(t *testing.T) {
	s := newSite(t)
	asked := 0
	s.ask = func(mcpjson.Input) (string, bool) { asked++; return "typed", true }
	s.save(".env", "KEY=first")
	const entry = `"a": {"url": "http://127.0.0.1:1", "envFile": ".env", "headers": {"A": "${KEY} ${input:x}", "B": "${input:x}"}}`
	admintest.Must(s.start(entry))(t)
	s.save(".env", "KEY=second")
	s.settle()
	admintest.Equal(t, "the header", s.syncer.applied["a"].server.Headers["A"], "second typed")
	s.list(entry, `"b": {"url": "http://127.0.0.1:1/${input:new}"}`)
	s.expectFailure(s.settle(), "b", "set the variable NEW")
	admintest.Equal(t, "questions", asked, 1)
}

func TestReloadWaitsForNoNewPipe(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it has no /dev")
	}
	s := newSite(t)
	admintest.Must(s.start(good))(t)
	s.list(good, `"a": {"url": "http://127.0.0.1:1", "envFile": "/dev/null"}`)
	s.expectFailure(s.settle(), "a", "reads only at its start")
}

func TestTimeoutComesAndGoesWithItsKey(t *testing.T) {
	s := newSite(t)
	admintest.Must(s.start(`"good": {"url": "http://127.0.0.1:1", "tool_timeout_sec": 200}`))(t)
	admintest.Equal(t, "the file's", s.server("good").TimeoutMs, 200_000)
	admintest.Must(s.start(good))(t)
	admintest.Equal(t, "the default", s.server("good").TimeoutMs, 120_000)
	change := client.ServerChange{ServerSettings: client.ServerSettings{TimeoutMs: new(int64(5000))}}
	admintest.Must(s.Control.UpdateServer(t.Context(), s.Operator, "good", change))(t)
	admintest.Must(s.start(good))(t)
	admintest.Equal(t, "an admin's", s.server("good").TimeoutMs, 5000)
}

func TestHelperIsForItsEntrysURL(t *testing.T) {
	s := newSite(t)
	admintest.Must(s.start(`"a": {"url": "http://127.0.0.1:1/a", "headersHelper": "token"}`))(t)
	for address, want := range map[string]bool{"http://127.0.0.1:1/a": true, "http://127.0.0.1:2/a": false} {
		admintest.Equal(t, address, s.syncer.HeadersHelper("a", admintest.Must(url.Parse(address))(t)) != nil, want)
	}
}
