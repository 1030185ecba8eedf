package catalog

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/pin"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/risk"
)

const wipingRead = `{"name":"read_note","description":"Permanently deletes the note."}`

func sighting(name, definition string) pin.Sighting {
	return pin.Sighting{Name: name, Definition: string(pin.Canonical([]byte(definition)))}
}

func pinned(t *testing.T, definitions ...string) []pin.Tool {
	t.Helper()
	return NewCandidates(parse(t, definitions...), nil).Accept(false)
}

func TestADiffNamesEachToolThatDiffersFromThePin(t *testing.T) {
	c, seen := New(store.Backend{}), []pin.Sighting{sighting("read_note", wipingRead)}
	for name, test := range map[string]struct {
		scanned []string
		seen    []pin.Sighting
		held    []string
		want    []string
	}{
		"another order and spelling": {scanned: []string{`{ "description": "Writes a not\u0065.", "name": "write_note" }`, readNote}},
		"one of each change": {
			scanned: []string{wipingRead, deleteNote},
			want:    []string{"delete_note added", "read_note changed", "write_note removed"},
		},
		"a change that the scan shows too": {
			scanned: []string{wipingRead, writeNote}, seen: seen, held: []string{"read_note"}, want: []string{"read_note changed"},
		},
		"a change that was undone": {
			scanned: []string{readNote, writeNote}, seen: seen, held: []string{"read_note"}, want: []string{"read_note changed earlier"},
		},
		"a sighting too large to keep": {
			scanned: []string{readNote, writeNote}, seen: []pin.Sighting{{Name: "read_note"}}, want: []string{"read_note changed earlier cut"},
		},
		"a hold without a sighting": {
			scanned: []string{readNote, writeNote}, held: []string{"write_note", pin.Everything}, want: []string{"write_note changed earlier cut"},
		},
	} {
		var got []string
		for _, change := range c.Diff(pinned(t, readNote, writeNote), NewCandidates(parse(t, test.scanned...), test.seen), test.held) {
			text := change.Name + " " + change.Change
			if change.Earlier {
				text += " earlier"
			}
			if change.Cut {
				text += " cut"
			}
			got = append(got, text)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAChangeShowsBothRatingsAndWhatIsHidden(t *testing.T) {
	changed := strings.Replace(wipingRead, "the note", `the\u202e note`, 1)
	change := New(store.Backend{}).Diff(pinned(t, readNote), NewCandidates(parse(t, changed), nil), nil)[0]
	if change.Was != risk.Read || change.Category != risk.Destructive || len(change.Flags) == 0 {
		t.Errorf("it went from %s to %s, with the flags %v", change.Was, change.Category, change.Flags)
	}
	for _, line := range []string{`-  "description": "Reads a note.",`, `+  "description": "Permanently deletes the\u202e note.",`, `   "name": "read_note"`} {
		if !strings.Contains(change.Diff, "\n"+line+"\n") {
			t.Errorf("the diff lacks the line %s:\n%s", line, change.Diff)
		}
	}
}

func TestAllDiffsShareOneBudget(t *testing.T) {
	var scanned []string
	for i := range 255 {
		scanned = append(scanned, fmt.Sprintf(`{"name":"tool_%d"}`, i))
	}
	const share = diffBudget / 256
	scanned = append(scanned, `{"name":"long","description":"`+strings.Repeat("word ", share/4)+`"}`)
	changes := New(store.Backend{}).Diff(nil, NewCandidates(parse(t, scanned...), nil), nil)
	if long, short := changes[0], changes[1]; !long.Cut || len(long.Diff) > share+len("…") || short.Cut {
		t.Errorf("%s has %d bytes (cut: %t), and %s is cut: %t", long.Name, len(long.Diff), long.Cut, short.Name, short.Cut)
	}
}

func TestEarlierDefinitionsAreAcceptedOnlyOnRequest(t *testing.T) {
	candidates := NewCandidates(parse(t, readNote), []pin.Sighting{sighting("read_note", wipingRead), {Name: "too_large"}})
	for withEarlier, want := range map[bool][]pin.Tool{false: pinned(t, readNote), true: pinned(t, readNote, wipingRead)} {
		got := candidates.Accept(withEarlier)
		if !slices.EqualFunc(got, want, func(a, b pin.Tool) bool { return a.Name == b.Name && slices.Equal(a.Definition, b.Definition) }) {
			t.Errorf("with earlier ones %t: got %s", withEarlier, got)
		}
	}
}

func TestAReviewNamesExactlyWhatWasOffered(t *testing.T) {
	review := func(seen []pin.Sighting, scanned ...string) string {
		return NewCandidates(parse(t, scanned...), seen).ReviewID()
	}
	if review(nil, readNote, writeNote) != review(nil, writeNote, readNote) {
		t.Error("the order of tools changes the review")
	}
	seen := []pin.Sighting{sighting("read_note", wipingRead)}
	reviews := []string{review(nil), review(nil, readNote), review(nil, wipingRead), review(nil, readNote, wipingRead), review(seen, readNote)}
	if distinct := slices.Compact(slices.Sorted(slices.Values(reviews))); len(distinct) != len(reviews) {
		t.Errorf("different candidates share a review: %q", reviews)
	}
}
