package rules

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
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
