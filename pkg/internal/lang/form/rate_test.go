package form_test

import (
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
)

func TestTheRateOfAllToolsLeavesTheRestOfTheText(t *testing.T) {
	const start = "# Ours.\nversion: 1\ndefault: allow\n"
	for _, text := range []string{start, start + "all_tools:\n  limits:\n    - {counter: daily, window: day, max: 9}\n"} {
		f, err := form.Open(text)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := f.SetRate("often"); err == nil {
			t.Error("a word was taken for a rate")
		}
		for _, typed := range []string{"60/minute", "5 / hour", ""} {
			if f, err = f.SetRate(typed); err != nil || f.Rate() != strings.ReplaceAll(typed, " ", "") {
				t.Fatalf("%q: %v", typed, err)
			}
		}
		if string(f.Text) != text {
			t.Errorf("the text came back as %s", f.Text)
		}
	}
}
