package control_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// bundled is a shop with the further servers "a" and "b", which make up the bundle "team".
type bundled struct{ *shop }

func newBundled(t *testing.T) bundled {
	t.Helper()
	s := bundled{newShop(t)}
	s.addServers(s.url, "a", "b")
	admintest.Must(s.create("team", "", "a=main b=main"))(t)
	return s
}

// addServers gives each the policy "main".
func (s bundled) addServers(url string, names ...string) {
	s.t.Helper()
	for _, name := range names {
		admintest.Must(s.AddServer(s.ctx, s.Operator, client.NewServer{Name: name, URL: url}))(s.t)
		s.pushTo(name, "main", allowAll)
	}
}

func (s bundled) pushTo(holder, name, text string) client.PushedPolicy {
	s.t.Helper()
	return admintest.Must(s.PushPolicy(s.ctx, s.Operator, holder, name, client.PolicyPush{PolicySource: client.PolicySource{Text: text}}))(s.t)
}

// placed reads words of the form SERVER[=POLICY][@ALIAS].
func placed(words string) (entries []client.BundleEntry) {
	for word := range strings.FieldsSeq(words) {
		word, alias, _ := strings.Cut(word, "@")
		server, policy, _ := strings.Cut(word, "=")
		entries = append(entries, client.BundleEntry{Server: server, Policy: policy, Alias: alias})
	}
	return entries
}

func (s bundled) create(name, profile, servers string) (client.Bundle, error) {
	return s.CreateBundle(s.ctx, s.Operator, client.NewBundle{Name: name, Servers: placed(servers), Profile: profile})
}

func (s bundled) update(change client.BundleChange) error {
	return admintest.Err(s.UpdateBundle(s.ctx, s.Operator, "team", change))
}

func (s bundled) team() client.Bundle {
	s.t.Helper()
	return admintest.Must(s.Bundle(s.ctx, s.Operator, "team"))(s.t)
}

// placesOf is the reverse of placed.
func placesOf(b client.Bundle) string {
	var words []string
	for _, at := range b.Servers {
		words = append(words, at.Server+"="+at.Policy+"@"+at.Alias)
	}
	return strings.Join(words, " ")
}

func (s bundled) stored(name string) account.Server {
	s.t.Helper()
	return admintest.Must(s.Directory().ServerOrBundle(s.ctx, s.tenant.ID, name))(s.t)
}

func TestABundleIsRefusedWithTheCause(t *testing.T) {
	s := newBundled(t)
	s.addServers(s.url, "x_y", "x-y")
	for servers, want := range map[string]string{
		"":                            "at least one server",
		"a":                           `server "a" needs a policy`,
		"a=main a=main@other":         `server "a" is named twice`,
		"team=main":                   "a bundle cannot hold another",
		"a=main@x_y":                  `"x_y" cannot be an alias`,
		"a=main b=main@a":             `the servers "a" and "b" would both have the alias "a"`,
		"x_y=main x-y=main":           `would both have the alias "x-y"`,
		strings.Repeat("a=main ", 33): "at most 32 servers, not 33",
	} {
		admintest.Refused(t, admintest.Err(s.create("new", "", servers)), problem.Invalid, want)
	}
	admintest.Refused(t, admintest.Err(s.create("new", "", "a=other")), problem.NotFound, `server "a" has no policy "other"`)
	admintest.Refused(t, admintest.Err(s.create("shop", "", "a=main")), problem.Conflict, "share their names")
	admintest.Refused(t, s.update(client.BundleChange{Remove: []string{"a", "b"}}), problem.Invalid, "no server left")
	admintest.Refused(t, s.update(client.BundleChange{Remove: []string{"a", "shop"}}), problem.Invalid, `has no server "shop"`)
	admintest.Refused(t, s.update(client.BundleChange{Remove: []string{"a"}, Add: placed("a=main")}), problem.Invalid, "both added and removed")
	admintest.OK(t, s.update(client.BundleChange{Remove: []string{"a"}, DryRun: true}))
	admintest.Equal(t, "the servers", placesOf(s.team()), "a=main@a b=main@b")
}

func TestThePlaceOfAServerThatIsGoneIsFree(t *testing.T) {
	s := newBundled(t)
	for i := range account.MaxBundled - 2 {
		s.addServers(s.url, fmt.Sprint("s", i))
		admintest.OK(t, s.update(client.BundleChange{Add: placed(fmt.Sprintf("s%d=main", i))}))
	}
	admintest.Refused(t, s.update(client.BundleChange{Add: placed("shop=main")}), problem.Invalid, "at most 32")
	// This is what a removal leaves that raced with the server's joining.
	admintest.OK(t, s.Directory().RemoveServer(s.ctx, s.tenant.ID, s.stored("a")))
	admintest.OK(t, s.update(client.BundleChange{Add: placed("shop=main@a")}))
	admintest.Equal(t, "the first server", s.team().Servers[0].Server, "shop")
}

func TestWhatABundleUsesIsNotRemovedUnawares(t *testing.T) {
	s := newBundled(t)
	admintest.Must(s.create("other", "", "shop=main a=main"))(t)
	removeServer := func(name string, force bool) error {
		return admintest.Err(s.RemoveServer(s.ctx, s.Operator, name, force))
	}
	removePolicy := func(server string, force bool) error {
		return admintest.Err(s.DeletePolicy(s.ctx, s.Operator, server, "main", client.PolicyRemoval{Force: force}))
	}
	for _, remove := range []func(string, bool) error{removeServer, removePolicy} {
		admintest.Refused(t, remove("a", false), problem.Conflict, `is used by the bundles "other", "team"`)
		admintest.Refused(t, remove("shop", false), problem.Conflict, `is used by the grants "bot", and by the bundles "other"`)
	}
	admintest.OK(t, removePolicy("b", true))
	s.pushTo("b", "main", allowAll)
	admintest.OK(t, removeServer("a", true))
	admintest.Equal(t, "the servers", placesOf(s.team()), "b=@b")
	admintest.Equal(t, "the other's stored places", len(s.stored("other").Bundle.Servers), 1)

	admintest.OK(t, removeServer("b", true))
	admintest.OK(t, s.update(client.BundleChange{Disabled: new(true)}))
}

func TestNoChangeTakesARuleFromItsServer(t *testing.T) {
	const gone, moved, stray = "would name an alias that is gone", `would stop applying to server "a"`, "names no alias"
	s := newBundled(t)
	hiding := func(pattern string) string { return `{"version":"1","default":"allow","hide":["` + pattern + `"]}` }
	s.pushTo("team", "rules", allowAll)
	s.pushTo("team", "for-x", hiding("x_delete"))
	s.pushTo("team", "for-a", hiding("a_*"))
	for name, c := range map[string]struct {
		hidden string
		change client.BundleChange
		want   string
	}{
		"removing":                   {"a_delete", client.BundleChange{Remove: []string{"a"}}, gone},
		"renaming":                   {"a_*", client.BundleChange{Add: placed("a@x")}, moved},
		"renaming out of a pattern":  {"a*_delete", client.BundleChange{Add: placed("a@x b@ab")}, moved},
		"swapping":                   {"a_delete", client.BundleChange{Add: placed("a@b b@a")}, moved},
		"handing the alias on":       {"a_delete", client.BundleChange{Add: placed("a@x shop=main@a")}, moved},
		"choosing stray rules":       {"b_delete", client.BundleChange{Policy: new("for-x")}, stray},
		"choosing rules and leaving": {"b_delete", client.BundleChange{Policy: new("for-a"), Remove: []string{"a"}}, stray},
		"renaming with new rules":    {"a_delete", client.BundleChange{Add: placed("a@x"), Policy: new("for-x")}, ""},
		"renaming with no rules":     {"a_delete", client.BundleChange{Add: placed("a@x"), Policy: new("")}, ""},
		"renaming within a pattern":  {"a*_delete", client.BundleChange{Add: placed("a@ab")}, ""},
		"renaming another":           {"a_delete", client.BundleChange{Add: placed("b@x")}, ""},
		"replacing the server":       {"a_delete", client.BundleChange{Remove: []string{"a"}, Add: placed("shop=main@a")}, ""},
		"a rule for all":             {"*_delete", client.BundleChange{Add: placed("a@x"), Remove: []string{"b"}}, ""},
		"a rule that was stray":      {"x_delete", client.BundleChange{Remove: []string{"a"}}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s.pushTo("team", "rules", hiding(c.hidden))
			if c.change.DryRun = c.want == ""; c.change.DryRun {
				admintest.OK(t, s.update(c.change))
			} else {
				admintest.Refused(t, s.update(c.change), problem.Conflict, c.want)
			}
			admintest.Equal(t, "the servers", placesOf(s.team()), "a=main@a b=main@b")
		})
	}
}

func TestLongNamesAreThoseThatAClientWouldBeShown(t *testing.T) {
	s := newBundled(t)
	fits, long := strings.Repeat("f", 62), strings.Repeat("l", 62)
	for _, tool := range []string{fits, long + "1", long + "2", long + "3"} {
		s.offer(tool, "Read")
	}
	admintest.Equal(t, "before a scan", len(s.team().Servers[0].LongNames), 0)
	admintest.Must(s.ScanServer(s.ctx, s.Operator, "a", ""))(t)
	s.pushTo("a", "main", `{"version":"1","default":"allow","hide":["*1"]}`)
	s.pushTo("team", "all", `{"version":"1","default":"allow","hide":["a_*2"]}`)
	admintest.Equal(t, "the long names", s.team().Servers[0].LongNames, []string{"a_" + long + "3"})

	s.pushTo("team", "all", `{"version":"1","default":"deny","mode":"shadow"}`)
	changed := admintest.Must(s.UpdateBundle(s.ctx, s.Operator, "team", client.BundleChange{Add: placed("a@aa")}))(t)
	admintest.Equal(t, "under a longer alias", changed.Servers[0].LongNames, []string{"aa_" + fits, "aa_" + long + "2", "aa_" + long + "3"})
}

func TestBeingLeftOutIsShownUntilItIsOutdated(t *testing.T) {
	s := newBundled(t)
	for _, name := range []string{"a", "b"} {
		state := account.ServerState{LeftOut: &account.LeftOut{At: s.Now(), Method: "tools/list", Why: "did not answer"}}
		admintest.Must(store.Save(s.ctx, s.Store.Docs, store.Item[account.ServerState]{Key: account.ServerStateKey(s.tenant.ID, s.stored(name).ID), Value: state}))(t)
	}
	shown := func() (seen []bool) {
		for _, at := range s.team().Servers {
			seen = append(seen, at.LeftOut != nil, admintest.Must(s.Server(s.ctx, s.Operator, at.Server))(t).LeftOut != nil)
		}
		return seen
	}
	s.Advance(23 * time.Hour)
	admintest.Must(s.UpdateServer(s.ctx, s.Operator, "b", client.ServerChange{Headers: map[string]string{"x-key": "new"}}))(t)
	admintest.Equal(t, "after b got a new key", shown(), []bool{true, true, false, false})
	s.Advance(2 * time.Hour)
	admintest.Equal(t, "after a day", shown(), []bool{false, false, false, false})
}

func TestBundlesAreCappedApartFromServers(t *testing.T) {
	c := newCapped(t, 1)
	admintest.OK(t, c.addServer("second"))
	admintest.Must(c.PushPolicy(t.Context(), c.who, "shop", "main", client.PolicyPush{PolicySource: client.PolicySource{Text: allowAll}}))(t)
	create := func(name, servers string) error {
		return admintest.Err(c.CreateBundle(t.Context(), c.who, client.NewBundle{Name: name, Servers: placed(servers)}))
	}
	admintest.Refused(t, create("refused", "shop"), problem.Invalid, "needs a policy")
	admintest.OK(t, create("one", "shop=main"))
	admintest.OK(t, create("two", "shop=main"))
	admintest.Refused(t, create("three", "shop=main"), problem.Conflict, "plan allows 2 bundles")
}

func TestTheOperatorsWorkReckonsWithBundles(t *testing.T) {
	s := newBundled(t)
	admintest.Equal(t, "the servers resealed", admintest.Must(s.RotateSecret(s.ctx, s.Operator, client.SecretRotationRequest{}))(t).Resealed, 3)

	who := s.As(s.AddTenant("acme"))
	admintest.Must(s.AddServer(s.ctx, who, client.NewServer{Name: "a", URL: "https://mcp.example.com/"}))(t)
	admintest.Must(s.PushPolicy(s.ctx, who, "a", "main", client.PolicyPush{PolicySource: client.PolicySource{Text: allowAll}}))(t)
	admintest.Must(s.CreateBundle(s.ctx, who, client.NewBundle{Name: "theirs", Servers: placed("a=main")}))(t)
	admintest.Equal(t, "their bundles", len(admintest.Must(s.Bundles(s.ctx, who, control.Paging{}))(t).Items), 1)
	admintest.Must(s.RemoveServer(s.ctx, who, "a", true))(t)
	admintest.Refused(t, admintest.Err(s.DeleteTenant(s.ctx, s.Operator, "acme", false)), problem.Conflict, `has the bundles "theirs"`)
}

func TestServeDoesNotEnableABundleThatAnAdminHasDisabled(t *testing.T) {
	s := bundled{newShop(t)}
	admintest.OK(t, s.DeclareBundle(s.ctx, s.Operator, "team"))
	admintest.OK(t, s.WithdrawDeclared(s.ctx, s.Operator, nil))
	admintest.OK(t, s.update(client.BundleChange{Disabled: new(true)}))
	admintest.OK(t, s.RestoreDeclared(s.ctx, s.Operator, "team"))
	admintest.Equal(t, "disabled", s.team().Disabled, true)
}
