package rules

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

func TestANameNeedsAnAliasOfTheBundle(t *testing.T) {
	for name, matches := range map[string]bool{
		"*": true, "*_delete*": true, "g*_x": true, "github*": true, "github_*": true, "github_create_*": true, "github_create_issue": true, "my-db_q": true,
		"create_issue": false, "create_*": false, "github": false, "github_": false, "github-old_*": false, "GitHub_*": false, "x*": false, "my_db_q": false,
	} {
		doc, _ := read(t, fmt.Sprintf("hide: [%q]", name))
		if found := doc.WithoutAlias([]string{"github", "my-db"}); (found == nil) != matches {
			t.Errorf("%s: got %v", name, found)
		}
	}
}

func TestAliasesAreSoughtWhereverAMergedNameStands(t *testing.T) {
	doc, _ := read(t, `hide: [a_x, b_hidden]
tools: {b_tool: {}, "a_*": {except: [b_excepted]}}
all_tools: {except: [b_spared], rate_limit: 1/minute}
prompts: {allow: [b_allowed], deny: [b_denied]}
resources: {allow: ["file:///*"]}
methods: {allow: [vendor/method]}
include: [{name: base, tools: {b_included: {action: deny}}}]`)
	var got []string
	for _, m := range doc.WithoutAlias([]string{"a"}) {
		got = append(got, fmt.Sprint(m.Line, " ", m.Rule, " ", m.Pattern))
	}
	want := []string{
		"3 /hide b_hidden", "4 /tools/a_*/except b_excepted", "4 /tools/b_tool b_tool", "5 /all_tools/except b_spared",
		"9 /include/base/tools/b_included b_included", "6 /prompts/allow b_allowed", "6 /prompts/deny b_denied",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestABundlesPolicyIsComparedWithWhatIsKnownOfItsServers(t *testing.T) {
	const both = `"git_*": {}, "db_*": {}, `
	for tools, want := range map[string][]string{
		both + `git_push: {}, db_anything: {}, "*_query": {}`: nil,
		both + `push: {}`:     {`/tools/push: "push" matches nothing in the bundle, whose tools and prompts are named ALIAS_NAME`},
		both + `git_psuh: {}`: {`/tools/git_psuh: the bundle has no tool that matches "git_psuh"; did you mean "git_push"?`},
		both + `git_push: {limits: [{counter: c, window: day, max: 1, per: args.ref}]}`: {
			`/tools/git_push: the rule reads the argument "ref", which is not declared by "git_push"`,
		},
		`"*": {}`:                              nil,
		`git_push: {}, "db_*": {action: deny}`: nil,
		`git_push: {}, db_drop: {action: deny}, "db_*": {rate_limit: 1/day}`: {
			`/default: no rule admits a tool of "db", so the default refuses them all; a bundle's policy usually says "default": "allow"`,
		},
	} {
		doc, _ := read(t, "tools: {"+tools+"}")
		var got []string
		for _, m := range doc.CompareBundle([]string{"git", "db"}, map[string][]string{"git_push": {"branch"}}, new(work.Meter)) {
			got = append(got, m.Rule+": "+m.Message)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", tools, diff)
		}
	}
}
