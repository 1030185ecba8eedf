package control_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
)

const (
	setsPrivate  = "version: 1\ndefault: allow\ntools: {'*read': {mark: [{name: private, for: 1h}]}}"
	readsPrivate = "version: 1\ndefault: allow\ntools: {'*send': {deny_if: [{conditions: [{marked: private}]}]}}"
)

func messagesOf(pushed client.PushedPolicy) (messages []string) {
	for _, warning := range pushed.Warnings {
		messages = append(messages, warning.Message)
	}
	return messages
}

func warnedOf(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	matches := len(got) == len(want)
	for i := 0; matches && i < len(want); i++ {
		matches = strings.Contains(got[i], want[i])
	}
	if !matches {
		t.Errorf("%s warned of %q, want %q", what, got, want)
	}
}

func TestMarksAreComparedWherePoliciesMeet(t *testing.T) {
	const lone, unset = "is read and never set", `policy "b/main" reads the mark "private", which none of the bundle's policies sets`
	s := newBundled(t)
	warnedOf(t, "a policy in no bundle", messagesOf(s.pushTo("b", "other", readsPrivate)), lone)
	warnedOf(t, "the reader alone", messagesOf(s.pushTo("b", "main", readsPrivate)), lone, `in bundle "team", `+unset)
	warnedOf(t, "the bundle", s.team().Warnings, unset)
	warnedOf(t, "a policy without marks", messagesOf(s.pushTo("a", "main", allowAll)))

	warnedOf(t, "the setter", messagesOf(s.pushTo("a", "main", setsPrivate)))
	warnedOf(t, "the reader beside it", messagesOf(s.pushTo("b", "main", readsPrivate)))
	warnedOf(t, "the bundle with both", s.team().Warnings)
	warnedOf(t, "a new bundle", admintest.Must(s.create("half", "", "b=main"))(t).Warnings, unset)
	warnedOf(t, "a change", admintest.Must(s.UpdateBundle(s.ctx, s.Operator, "team", client.BundleChange{Remove: []string{"a"}, DryRun: true}))(t).Warnings, unset)

	back := admintest.Must(s.RollbackPolicy(s.ctx, s.Operator, "a", "main", client.PolicyRollback{}))(t)
	warnedOf(t, "taking the setter back", messagesOf(back), unset)
	warnedOf(t, "the bundle's own setter", messagesOf(s.pushTo("team", "own", "mode: shadow\n"+setsPrivate)), `policy "team/own" is in shadow mode`)
	warnedOf(t, "the bundle under it", s.team().Warnings, `does not reach policy "b/main"`)
}

func TestAPushSaysWhenItLeavesBundlesUncompared(t *testing.T) {
	s := newBundled(t)
	for i := range 5 {
		admintest.Must(s.create(fmt.Sprint("more", i), "", "a=main"))(t)
	}
	warnedOf(t, "a policy in six bundles", messagesOf(s.pushTo("a", "main", setsPrivate)), "not compared in every bundle")
}
