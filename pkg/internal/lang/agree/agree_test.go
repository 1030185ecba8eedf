package agree_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/agree"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

const (
	sets    = "tools: {read: {mark: [{name: m, for: 1h}]}}"
	forbids = "tools: {send: {deny_if: [{conditions: [{marked: m}]}]}}"
	permits = "tools: {ship: {require: [{conditions: [{marked: m}]}]}}"
	shadow  = "mode: shadow\n"
)

func parse(t *testing.T, text string) *source.File {
	t.Helper()
	file, err := source.Parse([]byte("version: 1\ndefault: allow\n"+text), source.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// bundle calls the policies A, B and so on.
func bundle(t *testing.T, texts ...string) (b agree.Bundle) {
	t.Helper()
	for i, text := range texts {
		b = append(b, agree.PartyOf(string(rune('A'+i)), parse(t, text).Policy))
	}
	return b
}

func with(text, keys string) string {
	return strings.NewReplacer("name: m", "name: m, "+keys, "marked: m", "marked: m, "+keys).Replace(text)
}

func TestPoliciesThatMeet(t *testing.T) {
	for _, c := range []struct {
		policies []string
		want     string
	}{
		{[]string{sets, forbids, "tools: {end: {unmark: [{name: M, after: success}]}}"}, ""},
		{[]string{with(sets, "after: success, per: [result.id]"), with(permits, "per: [args.id]"), "tools: {edit: {unmark: [m]}}"}, ""},
		{[]string{with(sets, "after: call"), permits}, ""},
		{[]string{shadow + sets, shadow + forbids}, ""},
		{[]string{sets, with(sets, "scope: person")}, ""},
		{[]string{"", forbids, forbids}, `B reads the mark "m", which none of the bundle's policies sets`},
		{[]string{"tools: {edit: {unmark: [m]}}"}, `A clears the mark "m", which none`},
		{[]string{with(forbids, "scope: person")}, "sets, though one outside the bundle may"},
		{[]string{strings.Replace(sets, ": m", ": private", 1), strings.Replace(forbids, ": m", ": privat", 1)}, `(did you mean "private"?)`},
		{[]string{sets, with(forbids, "scope: person")}, `the scope "grant" in A and "person" in B`},
		{[]string{sets, "tools: {edit: {unmark: [{name: m, scope: global}]}}"}, `the scope "global" in B and "grant" in A`},
		{[]string{with(sets, "per: [args.id]"), forbids}, `a "per" of 1 in A and of 0 in B`},
		{[]string{shadow + sets, forbids}, "A is in shadow mode, which has marks of its own, so what it does"},
		{[]string{sets, shadow + forbids}, "B is in shadow mode, which has marks of its own, so it does not see"},
		{[]string{sets, forbids, "tools: {end: {unmark: [m]}}"}, "forbids calls in B, yet even a call that fails clears it in C"},
		{[]string{with(sets, "after: success"), forbids}, "forbids calls in B, yet in A it is set only by a success"},
		{[]string{with(sets, "after: call"), permits, "tools: {edit: {unmark: [m]}}"}, "yet A sets it again when its call ends"},
		{[]string{sets, permits}, "permits calls in B, yet even a call that fails sets it in A"},
	} {
		got := bundle(t, c.policies...).Warnings()
		if len(got) != min(len(c.want), 1) || !strings.Contains(strings.Join(got, ""), c.want) {
			t.Errorf("%q: got %q, want %q", c.policies, got, c.want)
		}
	}
}

func TestAnUnreadPolicyMaySetAnyMark(t *testing.T) {
	unread := agree.PartyOf("X", nil)
	if got := append(bundle(t, forbids), unread).Warnings(); len(got) != 1 || !strings.HasPrefix(got[0], "X was not read") {
		t.Errorf("beside a policy with marks: %q", got)
	}
	if got := append(bundle(t, ""), unread).Warnings(); got != nil {
		t.Errorf("beside one without: %q", got)
	}
}

func TestWarningsAreFewAndAboutWhatWasAsked(t *testing.T) {
	var texts []string
	for i := range 30 {
		texts = append(texts, strings.Replace(forbids, ": m", fmt.Sprint(": m", i), 1))
	}
	b := bundle(t, texts...)
	if all, one := b.Warnings(), b.Warnings(b[25]); len(all) != 21 || len(one) != 1 || !strings.Contains(one[0], `"m25"`) {
		t.Errorf("%d warnings in all, and about one policy %q", len(all), one)
	}
}

func TestAMarkThatAnotherSetsIsNotSaidToBeNeverSet(t *testing.T) {
	for _, text := range []string{forbids, "tools: {edit: {unmark: [m]}}"} {
		alone := parse(t, text).Warnings
		if kept, answered := bundle(t, text, "").Unanswered(alone), bundle(t, text, sets).Unanswered(alone); len(kept) != 1 || len(answered) != 0 {
			t.Errorf("%s: without a setter %v, and with one %v", text, kept, answered)
		}
	}
}
