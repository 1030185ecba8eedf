package source_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

func mistakesOf(text string) source.Diagnostics {
	_, err := source.Parse([]byte(text), source.Options{})
	mistakes, _ := errors.AsType[source.Diagnostics](err)
	return mistakes
}

func TestWhatAnAgentMustNotChooseIsNeverSuggestedAsAnArgument(t *testing.T) {
	for path, want := range map[string]string{
		"grant.label": `"caller.label"`, "$.grant": `"caller.label"`, "user.email": `"caller.person"`, "Person": `"caller.person"`, "caller.group": `"caller.groups"`,
		"groups[0]": `"caller.groups"`, "caller": "caller.label, caller.person and caller.groups", "request.user": `"caller.person"`,
		"time.hour": `"during"`, "now": `"during"`, "weekday": `"during"`, "result": `"marked"`, "result.id": `"mark"`, "response.ok": `"mark"`, "state.tested": `"marked"`,
	} {
		for _, text := range []string{condition("require", "{path: '"+path+"', op: eq, value: a}"), limit("window: day, max: 1, per: ['" + path + "']")} {
			mistakes := mistakesOf(text)
			expectOne(t, text, mistakes, "5: "+want)
			if strings.Contains(mistakes.Error(), "args.") {
				t.Errorf("%s: %v", path, mistakes)
			}
		}
	}
}

func TestMistakesAboutTheCallerTheClockAndMarks(t *testing.T) {
	during := func(text string) string { return condition("require", "{during: {"+text+"}}") }
	const forbidden = "\n    deny_if: [{conditions: [{marked: m}]}]"
	var many []string
	for i := range 33 {
		many = append(many, fmt.Sprintf("{name: m%d, for: 1h}", i))
	}
	for _, row := range [][2]string{
		{condition("require", "{path: amount, op: eq, value: 1}"), `did you mean "args.amount"?`},
		{condition("require", "{path: caller.groups, op: eq, value: sre}"), `use "contains"`},
		{condition("require", "{path: caller.label, op: max_items, value: 1}"), "is a text"},
		{condition("require", "{path: args.a, op: eq, value_from: args.b}"), "no argument can stand in value_from"},
		{condition("require", "{path: args.a, op: eq, value: a, value_from: caller.person}"), "not both"},
		{condition("require", "{path: args.a, op: eq, value_from: caller.groups}"), `goes with "in"`},
		{condition("require", "{path: args.a, op: regex, value_from: caller.label}"), `not with "regex"`},
		{condition("require", "{path: args.a, op: contains_text, value: 1}"), "must be a string"},
		{condition("require", "{path: args.a, op: eq, value: 1, scope: grant}"), `"scope" does not go with "path"`},
		{condition("require", "{marked: m, path: args.a}"), `"path" does not go with "marked"`},
		{condition("require", "{marked: m, during: {days: mon}}"), `"marked" does not go with "during"`},
		{condition("require", "{marked: m, per: [result.id]}"), "before it has a result"},
		{condition("require", "{marked: true}"), "must be a string"},
		{rule("deny_if: [{marked: m}]"), "wrap it"},
		{limit("window: day, max: 1, increment_from: caller.label"), "only arguments"},
		{limit("window: week, max: 1, sliding: true"), "at most a day"},
		{rule("rate_limit: {max: 1, window: total, sliding: true}"), "at most a day"},
		{rule("limits: [{counter: c, window: day, max: 1}, {counter: c, window: day, max: 1, sliding: true}]"), "slides in only one"},
		{during("days: mon, zone: Europe/Berln"), `no time zone "Europe/Berln"`},
		{during("days: mon, zone: Local"), "no time zone"},
		{during("days: mon, zone: localtime"), "no time zone"},
		{during("days: mon, zone: Europe/./Berlin"), "no time zone"},
		{during("days: mon, zone: ''"), "is empty"},
		{during("zone: UTC"), `needs "days"`},
		{during("day: mon"), `did you mean "days"?`},
		{during("days: []"), "is empty"},
		{during("days: weekdays"), "not a day"},
		{during("days: 'mon-'"), "not a day"},
		{during("hours: 9-17"), "24-hour clock"},
		{during("hours: '09:00'"), "24-hour clock"},
		{during("hours: '09:00-25:00'"), "24-hour clock"},
		{during("hours: '09:00-09:00'"), "starts and ends at once"},
		{during("from: 24.12.2026"), "must be a date"},
		{during("from: 2026-12-24, until: 2026-12-24"), "must be later"},
		{rule("mark: [m]"), "needs a time too"},
		{rule("mark: [{name: m}]"), `needs "for"`},
		{rule("mark: [{name: m, for: 3600}]"), "with its unit"},
		{rule("mark: [{name: m, for: 31d}]"), "from 1s to 30d"},
		{rule("mark: [{name: 'a=b', for: 1h}]"), "cannot name a mark"},
		{rule(`mark: [{name: "\x01", for: 1h}]`), "cannot name a mark"},
		{condition("deny_if", `{marked: "\uFEFF"}`), "cannot name a mark"},
		{rule("mark: [{name: m, for: 1h, scope: server}]"), "use one of: session, grant, person, global"},
		{rule("mark: [{name: m, for: 1h, per: [result.id]}]"), `needs "after": "success"`},
		{rule("mark: [{name: m, for: 1h, per: ['args.a[*]', 'args.b[*]']}]"), "only one path"},
		{rule("mark: [" + strings.Join(many, ", ") + "]"), "more than 32 marks"},
		{rule("mark: [{name: m, for: 1h, scope: person}]" + forbidden), `the scope "grant" here and "person" on line 5`},
		{rule("mark: [{name: m, for: 1h, per: [args.a]}]" + forbidden), `0 paths in "per" here and 1 on line 5`},
		{rule("mark: [{name: m, for: 1h}]\n    unmark: [{name: m, scope: global}]"), `the scope "global" here`},
		{rule("unmark: m" + forbidden), "a call that fails must not clear it"},
		{rule("unmark: first\n    mark: [{name: m, for: 1h, conditions: [{marked: first}]}]" + forbidden), `"first" forbids calls`},
		{rule("unmark: [{name: m, scope: person}]\n    deny_if: [{conditions: [{marked: m, scope: person}]}]"), `write {"name": "m", "scope": "person", "after": "success"}`},
		{head + "resources: {rules: {a: {deny_if: [{conditions: [{path: args.a, op: exists}]}]}}}", "in the rule of a resource"},
		{head + "prompts: {rules: {a: {mark: [{name: m, for: 1h, after: success, per: [result.a]}]}}}", `a tool's "mark"`},
		{head + "prompts: {rules: {a: {limits: []}}}", `unknown key "limits"`},
		{head + "methods: {rules: {}}", `unknown key "rules"`},
	} {
		expectOne(t, row[0], mistakesOf(row[0]), " "+row[1])
	}
}

func TestWarningsAboutTheCallerTypesAndMarks(t *testing.T) {
	const forbidden, demanded = "\n    deny_if: [{conditions: [{marked: private}]}]", "\n    require: [{conditions: [{marked: private}]}]"
	for _, row := range [][2]string{
		{condition("deny_if", "{path: args.a, op: contains, value: DROP, if_absent: true}"), `use "contains_text" for a text, or "contains_item" for a list`},
		{condition("require", "{path: args.a, op: not_contains, value: DROP}"), `"not_contains_text" for a text, or "not_contains_item"`},
		{condition("require", "{path: args.a, op: max_len, value: 9}"), `use "max_chars"`},
		{condition("require", "{path: args.grant.label, op: eq, value: ci}"), `did you mean "caller.label"?`},
		{condition("deny_if", "{path: caller.groups, op: contains, value: guests}"), "belongs to no person escapes"},
		{rule("mark: [{name: privat, for: 1h}]" + forbidden), `"private" is read and never set, unless by another policy that the same caller meets; did you mean "privat"?`},
		{rule("mark: [{name: m, for: 1h, after: success, per: result.structuredContent.id}]"), `"result" already stands for`},
		{rule("mark: [{name: m, for: 1h, after: success, per: 'result.content[0].text'}]"), `"result" already stands for`},
		{rule("unmark: [private]"), "cleared and never set"},
		{rule("mark: [{name: m, for: 1h, scope: session}]"), "shed the mark"},
		{rule("mark: [{name: private, for: 1h, after: success}]" + forbidden), "a call that fails does not set it"},
		{rule("mark: [{name: private, for: 1h}]" + demanded), "set even by a call that fails"},
		{rule("mark: [{name: private, for: 1h, conditions: [{path: args.repo, op: eq, value: a}]}]" + forbidden), "a call without args.repo escapes"},
	} {
		expectOne(t, row[0], parse(t, row[0]).Warnings, " "+row[1])
	}
	for _, text := range []string{
		condition("require", "{path: caller.groups, op: contains, value: sre}, {path: args.a, op: eq, value_from: caller.person}, {path: args.a, op: eq, value: a}, {during: {days: mon}}, {during: {hours: '09:00-18:00'}}"),
		condition("require", "{path: args.a, op: contains, value: 7}"),
		condition("deny_if", "{path: caller.label, op: eq, value: ci}, {not_during: {days: sat}}"),
		rule("mark: [{name: private, for: 60m}]\n    unmark: [{name: private, after: success}]" + forbidden),
		rule("mark: [{name: private, for: 1h, after: call}]\n    unmark: private" + demanded),
	} {
		if warnings := parse(t, text).Warnings; len(warnings) > 0 {
			t.Errorf("%s\n%v", text, warnings)
		}
	}
}
