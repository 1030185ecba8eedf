package source_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestMistakesAboutContents(t *testing.T) {
	redact := func(entry string) string { return head + "results: {redact: [" + entry + "]}" }
	var many []string
	for i := range 65 {
		many = append(many, fmt.Sprintf("{name: p%d, regex: a}", i))
	}
	for _, row := range [][2]string{
		{redact("secrets"), `did you mean "secret"?`},
		{head + "results: {block: 'secret, card'}", "write a list"},
		{head + "results: {max_bytes: 200KB}", "no unit or separators"},
		{head + "results: {max_bytes: 0}", "from 1 to 16777216"},
		{head + "results: {mask: [card]}", `unknown key "mask"`},
		{redact("{name: card, regex: a}"), "is taken"},
		{redact("{name: any, regex: a}"), "is taken"},
		{redact(`{name: 'a"b', regex: a}`), "cannot name a pattern"},
		{redact("{name: _a, regex: a}"), "cannot name a pattern"},
		{redact("{name: a}"), `needs "regex"`},
		{redact("{name: a, regex: ''}"), "is empty"},
		{redact("{name: a, regex: '(?=a)'}"), "not an RE2 regular expression"},
		{redact(`{name: a, regex: '` + strings.Repeat(`\pL{1000}`, 500) + `'}`), "too costly"},
		{redact(strings.Join(many, ", ")), "more than 64 patterns"},
		{condition("deny_if", "{path: args, op: detect, value: []}"), "add a detector"},
		{condition("deny_if", "{path: args, op: detect, value: card, ignore_case: true}"), "has no meaning"},
		{condition("deny_if", "{path: args, op: regex, value: a}"), `only "detect" takes all of them`},
		{condition("deny_if", "{path: caller.person, op: detect, value: email}"), "only arguments can stand here"},
		{head + "resources: {rules: {a: {deny_if: [{conditions: [{path: args.uri, op: detect, value: card}]}]}}}", `to search its URI, write the path "args"`},
		{head + "resources: {rules: {a: {results: {redact: card}}}}", `unknown key "results"`},
	} {
		expectOne(t, row[0], mistakesOf(row[0]), " "+row[1])
	}
}

func TestWarningsAboutContents(t *testing.T) {
	for _, row := range [][2]string{
		{head + "results: {redact: [{name: a, regex: '^EMP$'}]}", "misses what stands inside a longer text"},
		{rule("results: {redact: []}"), "lift no others"},
		{rule("action: deny\n    results: {redact: card}"), "always denied"},
		{condition("require", "{path: args, op: detect, value: card}"), "only if something is found"},
	} {
		expectOne(t, row[0], parse(t, row[0]).Warnings, " "+row[1])
	}
	for _, text := range []string{
		condition("deny_if", "{path: args.body, op: detect, value: [' Secret', {name: Staff, regex: 'EMP-\\d+'}]}"),
		head + "results: {redact: card, block: [private_key], max_bytes: '1000'}",
	} {
		if warnings := parse(t, text).Warnings; len(warnings) > 0 {
			t.Errorf("%s\n%v", text, warnings)
		}
	}
}
