package apply

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	engine "github.com/tollgate-mcp/tollgate/pkg/policy"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

// withRules returns a file whose bundle has the wiki, and these further servers.
func withRules(notesPolicy, bundlePolicy, servers, rest string) string {
	return notes + "    policies: {main: " + notesPolicy + ", closed: " + denyAll + "}\n" +
		"  wiki: {url: '${UPSTREAM}', policies: {main: " + denyAll + "}}\n" +
		fmt.Sprintf("bundles:\n  team:\n    servers: {wiki: {policy: main}, %s}\n    policies: {own: %s}\n%s", servers, bundlePolicy, rest)
}

// aim has ann call the notes, under their own names.
func (r *rig) aim() {
	key := r.keys["ann"]
	key.URL += "/notes"
	r.keys["ann"] = key
}

func TestNoStepLetsThroughWhatIsRefusedBeforeAndAfter(t *testing.T) {
	const main, closed = "notes: {policy: main}", "notes: {policy: closed}"
	hidden := hiding("notes_read_note")
	r, open := newRig(t), withRules(allowAll, allowAll, main, ann)
	r.given(open)
	r.aim()
	for i, text := range []string{
		withRules(allowAll, hidden, main, ann),
		withRules(denyAll, allowAll, main, ann),    // The rule moves to the server's policy,
		withRules(allowAll, hidden, main, ann),     // and back.
		withRules(allowAll, allowAll, "", ann),     // The server leaves with its rule,
		withRules(allowAll, hidden, main, ann),     // and joins with it.
		withRules(allowAll, allowAll, closed, ann), // The server gets another policy as the rule goes,
		withRules(denyAll, allowAll, main, ann),    // or as that policy closes,
		withRules(allowAll, allowAll, closed, ann), // or as its present one opens.
	} {
		for _, step := range r.plan(text).Steps(Consent{}) {
			if r.run([]Step{step}); r.runs("ann") {
				t.Fatalf("file %d: a call ran after: %s", i, step)
			}
		}
		r.apply(text)
	}
	if r.given(open); !r.runs("ann") {
		t.Fatalf("the call that all rules allow gets %s", r.call("ann"))
	}
	r.given(withRules(denyAll, allowAll, main, ann))
	r.apply(withRules(allowAll, allowAll, main, ""), "revoke grant team/ann", "update policy notes/main (replaces version 6 by operator)")
}

func TestAPausedBundleWaitsForNoKeyAndTheNextRunEndsThePause(t *testing.T) {
	r := newRig(t)
	r.given(withRules(denyAll, denyAll, "notes: {policy: main}", ann))
	r.aim()
	text := strings.Replace(withRules(allowAll, allowAll, "notes: {policy: main}", ann), "  wiki:", "    grants: {bot: {policy: main}}\n  wiki:", 1)
	steps := r.plan(text).Steps(Consent{})
	rest := []string{"update policy team/own (replaces version 1 by operator)", "update bundle team (policy own)", "remove policy team/apply-pause", "create grant notes/bot"}
	r.wantSteps(steps[2:], rest...)
	r.run(steps[:2])
	if got := r.call("ann"); !strings.Contains(got, "is not allowed by this agent's policy") {
		t.Errorf("a call gets %s", got)
	}
	r.apply(text, append([]string{rest[3]}, rest[:3]...)...)
	if !r.runs("ann") {
		t.Errorf("a call gets %s", r.call("ann"))
	}
}

func TestAPauseWaitsForNoServerAndAStoppedRunNamesIt(t *testing.T) {
	r := newRig(t)
	r.given(withRules(denyAll, denyAll, "notes: {policy: main}", ann))
	text := strings.Replace(withRules(allowAll, allowAll, "notes: {policy: main}", ann), "  wiki:", "  more: {url: '${UPSTREAM}'}\n  wiki:", 1)
	steps := r.plan(text).Steps(Consent{})
	r.wantSteps(steps[:1], "create server more")
	var paused []string
	for failed := range steps {
		paused = append(paused, strings.Join(LeftPaused(steps[failed:]), " "))
	}
	// The pause may have taken effect though its step has failed.
	if want := []string{"", "team", "team", "team", "team", ""}; !slices.Equal(paused, want) {
		t.Errorf("of %v, got %q, want %q", steps, paused, want)
	}
}

func TestAPauseListsNoToolThatTheBundleMayHide(t *testing.T) {
	file, err := source.Parse([]byte(pauseText), source.Options{})
	check(t, err)
	if file.Policy.Lists(engine.Tool, "notes_read_note") {
		t.Error("it is listed")
	}
}
