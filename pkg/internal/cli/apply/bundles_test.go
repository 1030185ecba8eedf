package apply

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

const (
	// twoServers ends on line 7.
	twoServers = notes + twoPolicies + "  my_wiki:\n    url: ${UPSTREAM}/mcp\n" + twoPolicies
	team       = twoServers + "bundles:\n  team:\n"
	onlyNotes  = "    servers: {notes: {policy: open}}\n"
	ann        = "    grants: {ann: }\n"
)

func hiding(tool string) string {
	return `{"version": "1", "default": "allow", "hide": ["` + tool + `"]}`
}

func TestEachMistakeInABundleIsReportedOnceInItsPlace(t *testing.T) {
	var servers, many strings.Builder
	for i := range 33 {
		fmt.Fprintf(&servers, "s%d: {}, ", i)
		fmt.Fprintf(&many, "s%d: {policy: serve}, ", i)
	}
	for text, want := range map[string]string{
		twoServers + "bundles:\n":                                                                 "8:9: bundles is empty; write {}",
		twoServers + "bundles: {notes: {}}":                                                       `8:11: a server is named "notes" too`,
		team + "    server: {}":                                                                   `10:5: unknown key "server" in bundle team`,
		team + "    servers: {}":                                                                  "10:14: a bundle holds from 1 to 32 servers",
		team + "    servers: [notes]":                                                             "10:14: the entry for each server must be",
		team + "    servers: {note: {policy: open}}":                                              `10:15: the file's servers do not name "note"`,
		team + "    servers: {notes: {}}":                                                         `10:22: the bundle's server notes needs "policy"`,
		team + "    servers: {notes: {policy: opn}}":                                              `10:31: the server's policies do not name "opn"`,
		team + "    servers: {notes: {policy: open, alias: a_b}}":                                 `10:44: "a_b" cannot be an alias`,
		team + onlyNotes + "    policy: main":                                                     `11:13: policy must name one of the bundle's "policies"`,
		team + onlyNotes + twoPolicies:                                                            `10:5: a bundle with several policies needs "policy"`,
		team + onlyNotes + "    policies: {apply-pause: " + allowAll + "}":                        "11:15: apply keeps the name",
		team + onlyNotes + "    policies: {p: " + hiding("wiki_*") + "}":                          `11:15: in policy "p", "wiki_*" matches nothing`,
		team + onlyNotes + "    grants: {ann: {policy: open}}":                                    "11:28: a bundle's grant has no policy of its own",
		team + onlyNotes + "    grants: {ann: {expires: soon}}":                                   "11:29: expires must be a date",
		team + "    servers: {my_wiki: {policy: open}, notes: {policy: open, alias: my-wiki}}":    `10:69: my_wiki and notes would both have the alias "my-wiki"`,
		"servers: {" + servers.String() + "}\nbundles: {big: {servers: {" + many.String() + "}}}": "2:26: a bundle holds from 1 to 32 servers",
	} {
		_, err := readText(t, text)
		if err == nil || strings.Count(err.Error(), "\n") != 1 || !strings.Contains(err.Error(), "tollgate.yaml:"+want) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

func TestABundleFollowsTheFile(t *testing.T) {
	r := newRig(t)
	r.given(twoServers)
	r.apply(team+onlyNotes+"    policies: {first: "+allowAll+"}\n"+ann,
		"create bundle team (notes under open)", "create policy team/first", "create grant team/ann")
	const both = team + "    servers: {notes: {policy: closed, alias: n}, my_wiki: {policy: open}}\n"
	r.apply(both+"    policies: {second: "+denyAll+"}\n"+ann,
		"create policy team/second", "update bundle team (notes as n under closed, my_wiki as my-wiki under open, policy second)", "remove policy team/first")
	r.apply(both+"    policies: {second: "+denyAll+"}\n    policy: false\n    disabled: true\n",
		"update bundle team (disabled: true)", "revoke grant team/ann", "update bundle team (policy (none))")
	r.apply(strings.Replace(team, twoPolicies, "    policies: {open: "+allowAll+"}\n", 1)+onlyNotes+"    disabled: false\n",
		"update bundle team (without my_wiki, notes under open)", "remove policy notes/closed", "remove policy team/second", "update bundle team (disabled: false)")
	r.apply("servers: {}\nbundles: {}", "remove bundle team (with its policies and grants)",
		"remove server my_wiki (with its policies and grants)", "remove server notes (with its policies and grants)")
}

func TestANewBundleHasItsPolicyAndIsOffBeforeItsFirstKey(t *testing.T) {
	r := newRig(t)
	r.given(twoServers)
	r.apply(team+onlyNotes+twoPolicies+"    policy: closed\n    disabled: true\n"+ann,
		"create bundle team (notes under open)", "update bundle team (disabled: true)", "create policy team/open", "create policy team/closed",
		"update bundle team (policy closed)", "create grant team/ann")
}

func TestAFileWithoutTheKeyLeavesBundlesAndWhatTheyUse(t *testing.T) {
	r := newRig(t)
	r.given(team + onlyNotes + ann)
	r.apply(twoServers)
	for text, want := range map[string]string{
		"servers: {}": "remove server notes (in use by bundle team)\nPut",
		notes:         "remove policy notes/open (in use by bundle team)\nPut",
	} {
		if err := r.plan(text).CannotPrune; err == nil || !strings.Contains(err.Error(), "would\n"+want) {
			t.Errorf("got %v, want %s", err, want)
		}
		check(t, r.plan(text+"\nbundles: {}").CannotPrune)
	}
	for text, want := range map[string]string{
		"servers: {team: {url: 'https://team.example'}}":           "server team: a bundle has that name",
		notes + twoPolicies + "bundles:\n  my_wiki:\n" + onlyNotes: "bundle my_wiki: a server has that name",
		twoServers + "bundles: {team: {}}":                         `bundle team: it needs "servers"`,
	} {
		if _, err := r.tryPlan(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestABundleWhosePolicyWasRemovedByForceWorksAgain(t *testing.T) {
	r := newRig(t)
	r.given(team + onlyNotes)
	_, err := r.c.PushPolicy(t.Context(), "team", "gone", client.PolicyPush{PolicySource: client.PolicySource{Text: allowAll}})
	check(t, err)
	check(t, r.c.DeletePolicy(t.Context(), "team", "gone", true))
	r.apply(team+onlyNotes, "update bundle team (policy (none))")
}

func TestAFileAddsToServesBundleAndPruningLeavesWhatServeMade(t *testing.T) {
	r := newRig(t)
	r.declare("files", account.Address{}, "serve")
	ctx, service := t.Context(), r.server.Control
	who, err := r.server.Operator(ctx)
	check(t, err)
	check(t, service.DeclareBundle(ctx, who, "all"))
	_, err = service.FillDeclaredBundle(ctx, who, "all", map[string]control.Listed{"files": {Served: true, HasPolicy: true}})
	check(t, err)
	_, err = service.DeclaredGrant(ctx, who, "all")
	check(t, err)
	const files = "servers: {files: {}}\nbundles:\n"
	r.apply(files + "  {}")
	r.apply(files+"  all: {policies: {own: "+hiding("files_x")+"}, grants: {ann: }}\n  more: {servers: {files: {policy: serve}}}",
		"create policy all/own", "create grant all/ann", "create bundle more (files under serve)")
	for text, want := range map[string]string{
		"  all: {servers: {files: {policy: serve}}}":          `leave out "servers"`,
		"  all: {policies: {new: " + hiding("other_x") + "}}": `bundle all: in policy "new", "other_x" matches nothing`,
		"  all: {policies: {own: " + hiding("file_x") + "}}":  `bundle all: in policy "own", "file_x" matches nothing`,
		"  more: {servers: {files: {policy: serv}}}":          `its entry in bundle more has the policy "serv"`,
	} {
		if _, err := r.tryPlan(files + text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAliasesThatTakeARuleFromItsServerAreRefusedInThePlan(t *testing.T) {
	r := newRig(t)
	file := func(notesAs, wikiAs, policy string) string {
		return team + "    servers: {notes: {policy: open, alias: " + notesAs + "}" + wikiAs + "}\n    policies: {" + policy + ": " + hiding("a_x") + "}\n"
	}
	const wikiAsA = ", my_wiki: {policy: open, alias: a}"
	r.given(file("a", ", my_wiki: {policy: open, alias: b}", "own"))
	swap := file("b", wikiAsA, "own")
	for _, text := range []string{swap, strings.Replace(swap, allowAll, hiding("y"), 1)} {
		if _, err := r.tryPlan(text); err == nil || !strings.Contains(err.Error(), `would stop applying to server "notes"`) {
			t.Errorf("got %v", err)
		}
	}
	r.given(file("b", wikiAsA, "renamed"))
	r.apply(file("a", "", "renamed"), "update bundle team (without my_wiki, notes as a under open)")
}
