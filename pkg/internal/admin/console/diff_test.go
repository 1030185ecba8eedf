package console

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"pgregory.net/rapid"
)

func TestADiffMarksTheWordsThatChanged(t *testing.T) {
	long := strings.Repeat("Lists the orders of a shop. ", 2000)
	before, after := long+`It\nnever mails <them>. `+long+"\n", long+"It\\nalways mails <them>\u200b. "+long+"\n"
	var page strings.Builder
	if err := parseTemplates().ExecuteTemplate(&page, "diff", udiff.Unified("a", "b", before, after)); err != nil {
		t.Fatal(err)
	}
	got := regexp.MustCompile(`<(del|ins)>.*?>`).FindAllString(page.String(), -1)
	if want := []string{"<del>never</del>", "<ins>always</ins>", `<ins>\u200b</ins>`}; !slices.Equal(got, want) || strings.Contains(page.String(), "<them>") {
		t.Errorf("got %q, want %q and no markup", got, want)
	}
}

func TestMarkingADiffLosesNoText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.SampledFrom([]rune("ab ü\\.+-@\n")))
		unified := udiff.Unified("a", "b", text.Draw(t, "before"), text.Draw(t, "after"))
		var got strings.Builder
		for _, line := range diffLines(unified) {
			got.WriteString(line.Sign)
			for _, piece := range line.Pieces {
				got.WriteString(piece.Text)
			}
			got.WriteString("\n")
		}
		if want := strings.TrimPrefix(unified, "--- a\n+++ b\n"); got.String() != want {
			t.Fatalf("got %q, want %q", got.String(), want)
		}
	})
}

func TestAPolicysDiffIsBoundedAndNamesWhatItLeavesOut(t *testing.T) {
	policy := func(reason string) []byte {
		return fmt.Appendf(nil, `{"default":"deny","tools":{"a":{"reason":%q},"b":{},"c":{"reason":%[1]q}}}`, reason)
	}
	diff := comparePolicies(policy("short"), policy(strings.Repeat("long ", maxPolicyDiff)))
	if len(diff.Text) > maxPolicyDiff || !strings.HasPrefix(diff.Text, "@@ tool a\n") || !slices.Equal(diff.Unshown, []string{"tool a", "tool c"}) {
		t.Errorf("%d bytes, without %q", len(diff.Text), diff.Unshown)
	}
}
