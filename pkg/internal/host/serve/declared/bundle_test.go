package declared

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
)

func newBundleSite(t *testing.T) *site {
	s := newSite(t)
	s.bundle = "all"
	s.save("p.json", allowAll)
	return s
}

func entry(name string) string {
	return fmt.Sprintf(`%q: {"url": "http://127.0.0.1:1", "policy": "p.json"}`, name)
}

func (s *site) stored() client.Bundle {
	return admintest.Must(s.Control.Bundle(s.t.Context(), s.Operator, "all"))(s.t)
}

func (s *site) expectBundle(want string) {
	s.t.Helper()
	var got []string
	for _, server := range s.stored().Servers {
		got = append(got, server.Alias+"="+server.Server+"/"+server.Policy)
	}
	admintest.Equal(s.t, "the bundle", strings.Join(got, " "), want)
}

func (s *site) byHand(change client.BundleChange) {
	admintest.Must(s.Control.UpdateBundle(s.t.Context(), s.Operator, "all", change))(s.t)
}

func (s *site) push(holder, name string) {
	admintest.Must(s.Control.PushPolicy(s.t.Context(), s.Operator, holder, name, client.PolicyPush{PolicySource: client.PolicySource{Text: allowAll}}))(s.t)
}

func TestBundleFollowsTheFileWithOneKey(t *testing.T) {
	s := newBundleSite(t)
	first := admintest.Must(s.start(entry("a_b"), entry("a-b"), good))(t).Grants
	if len(first) != 1 || first[0].Server != "all" || first[0].Key == "" || len(first[0].Servers) != 3 {
		t.Fatalf("got %+v", first)
	}
	s.expectBundle("a-b=a-b/serve a-b-2=a_b/serve good=good/")

	s.list(entry("a_b"), entry("good"), entry("new"))
	if got := s.settle().Grants; len(got) != 1 || got[0].Key != first[0].Key {
		t.Errorf("after an edit: %+v", got)
	}
	s.expectBundle("a-b-2=a_b/serve good=good/serve new=new/serve")
	s.save("p.json", allowAll+"\n")
	admintest.Equal(t, "grants shown after an edit of a policy", len(s.settle().Grants), 0)

	again := admintest.Must(s.start(`"a_b": {"command": "no-such-program"}`, good))(t)
	s.expectFailure(again, "a_b", "is not there")
	s.expectBundle("a-b-2=a_b/serve good=good/")
	if got := again.Grants[0]; got.Key != first[0].Key || len(got.Servers) != 1 || !s.server("a_b").Disabled {
		t.Errorf("after a restart: %+v", got)
	}
}

func TestBundleKeepsWhatWasSetByHand(t *testing.T) {
	s := newBundleSite(t)
	admintest.Must(s.start(entry("a"), entry("b"), entry("c")))(t)
	admintest.Must(s.Control.AddServer(t.Context(), s.Operator, client.NewServer{Name: "extra", URL: "http://127.0.0.1:1"}))(t)
	s.push("all", "own")
	s.push("a", "narrow")
	s.push("extra", "main")
	s.byHand(client.BundleChange{
		Add:    []client.BundleEntry{{Server: "a", Alias: "x", Policy: "narrow"}, {Server: "extra", Policy: "main"}},
		Remove: []string{"b"}, Disabled: new(true),
	})
	// A newcomer does not get the alias of a server that is away.
	admintest.Must(s.start(entry("b"), entry("c"), entry("x")))(t)
	s.expectBundle("c=c/serve extra=extra/main x-2=x/serve")
	grants := admintest.Must(s.start(entry("a"), entry("b"), entry("c")))(t).Grants
	s.expectBundle("c=c/serve extra=extra/main x=a/narrow")
	if got := s.stored(); got.Policy != "own" || !got.Disabled || len(grants) != 2 || !strings.Contains(grants[1].Outside, "by hand") {
		t.Errorf("the bundle is %+v, and the grants %+v", got, grants)
	}

	admintest.Must(s.Control.RemoveServer(t.Context(), s.Operator, "c", true))(t)
	admintest.Must(s.start(entry("c")))(t)
	s.expectBundle("c=c/serve extra=extra/main")
}

func TestServersBeyondAFullBundleHaveTheirOwnKeys(t *testing.T) {
	s := newBundleSite(t)
	var entries []string
	for i := range 33 {
		entries = append(entries, fmt.Sprintf(`"s%02d": {"url": "http://127.0.0.1:1"}`, i))
	}
	grants := admintest.Must(s.start(entries...))(t).Grants
	if len(grants) != 2 || len(grants[0].Servers) != 32 || grants[1].Server != "s32" || grants[1].Key == "" || !strings.Contains(grants[1].Outside, "at most 32") {
		t.Fatalf("got %+v", grants[1:])
	}
	s.list(entries[1:]...)
	if got := s.settle().Grants; len(got) != 1 || got[0].Servers[31].Server != "s32" {
		t.Errorf("once there is room: %+v", got)
	}
}

func TestBundleIsOffWithoutItsFlag(t *testing.T) {
	s := newBundleSite(t)
	key := admintest.Must(s.start(good))(t).Grants[0].Key
	for _, name := range []string{"", "other"} {
		s.bundle = name
		admintest.Must(s.start(good))(t)
		admintest.Equal(t, "disabled", s.stored().Disabled, true)
		s.bundle = "all"
		if got := admintest.Must(s.start(good))(t).Grants[0]; got.Key != key || got.Stopped != "" {
			t.Errorf("at its return: %+v", got)
		}
	}
}

func TestBundleTakesNoNameThatIsInUse(t *testing.T) {
	s := newBundleSite(t)
	admintest.Must(s.Control.AddServer(t.Context(), s.Operator, client.NewServer{Name: "added", URL: "http://127.0.0.1:1"}))(t)
	s.push("added", "main")
	admintest.Must(s.Control.CreateBundle(t.Context(), s.Operator, client.NewBundle{Name: "team", Servers: []client.BundleEntry{{Server: "added", Policy: "main"}}}))(t)
	for name, want := range map[string]string{"good": "the file has a server named", "added": "a server is named", "team": "was made through the API"} {
		s.bundle = name
		if _, err := s.start(good); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := s.Control.Server(t.Context(), s.Operator, "good"); err == nil {
		t.Error("a start that failed stored a server")
	}
	s.bundle = ""
	admintest.Must(s.start(good))(t)
	admintest.Equal(t, "an admin's bundle is disabled", admintest.Must(s.Control.Bundle(t.Context(), s.Operator, "team"))(t).Disabled, false)
}

func TestEntryThatPointsAtTheBundleFailsAlone(t *testing.T) {
	s := newBundleSite(t)
	grant := admintest.Must(s.start(good))(t).Grants[0]
	for name, members := range map[string]string{
		"all":    `"url": "http://localhost:1/mcp/all", "headers": {"Authorization": "Bearer ` + grant.Key + `"}`,
		"by-env": `"command": "go", "env": {"TOLLGATE_KEY": "` + grant.Key + `"}`,
		"by-url": `"command": "go", "args": ["connect", "` + grant.URL + `/good", "--key-file", "k"]`,
	} {
		s.expectFailure(admintest.Must(s.start(good, `"`+name+`": {`+members+`}`))(t), name, "points at the bundle all")
		s.expectBundle("good=good/")
	}
	admintest.Equal(t, "failures of a longer name", len(admintest.Must(s.start(`"a": {"url": "`+grant.URL+`-others"}`))(t).Failed), 0)
}

func TestARenamedEntryDoesNotEscapeTheBundlesRules(t *testing.T) {
	s := newBundleSite(t)
	admintest.Must(s.start(entry("github")))(t)
	const rules = `{"version": "1", "default": "allow", "hide": ["github_merge"]}`
	admintest.Must(s.Control.PushPolicy(t.Context(), s.Operator, "all", "own", client.PolicyPush{PolicySource: client.PolicySource{Text: rules}}))(t)
	s.list(entry("gh"))
	got := s.settle().Grants
	if len(got) != 2 || len(got[0].Servers) != 0 || len(got[0].Warnings) != 1 || !strings.Contains(got[1].Outside, `"github_merge" would name an alias that is gone`) {
		t.Fatalf("got %+v", got)
	}
	s.byHand(client.BundleChange{Add: []client.BundleEntry{{Server: "gh", Alias: "github", Policy: PolicyName}}})
	s.list(entry("gh"), entry("notes"))
	if servers := s.settle().Grants[0].Servers; len(servers) != 2 || servers[0].Alias != "github" {
		t.Errorf("with its old alias, the bundle has %+v", servers)
	}
}

func TestAServerOutsideTheBundleIsShownWithAKeyThatWorks(t *testing.T) {
	s := newBundleSite(t)
	admintest.Must(s.start(entry("a"), entry("b")))(t)
	own := func() client.GrantKey {
		return admintest.Must(s.Control.DeclaredGrant(t.Context(), s.Operator, "a"))(t)
	}
	admintest.Must(s.Control.RevokeGrant(t.Context(), s.Operator, own().ID))(t)
	s.byHand(client.BundleChange{Remove: []string{"a"}})
	s.list(entry("a"), entry("b"), entry("c"))
	got := s.settle().Grants[1]
	admintest.Equal(t, "the key", got.Key, own().Key)
	admintest.Equal(t, "its policy", got.Policy, PolicyName)
}

func TestAServerRemovedByHandFailsNoLaterEdit(t *testing.T) {
	s := newSite(t)
	admintest.Must(s.start(good))(t)
	admintest.Must(s.Control.RemoveServer(t.Context(), s.Operator, "good", true))(t)
	admintest.Must(s.syncer.apply(t.Context()))(t)
}
