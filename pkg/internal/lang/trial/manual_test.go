package trial_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/trial"
	"github.com/tollgate-mcp/tollgate/policies"
)

// A block of cases tests the policy before it. A policy that starts with a comment such as
// "# mail.yaml" is also saved under that name, for the cases that name it among their servers.
func TestExamplesInTheManual(t *testing.T) {
	blocks, named := regexp.MustCompile("(?s)```(?:json|yaml)([^\n]*)\n(.*?)```"), regexp.MustCompile(`^# (\w+\.yaml)`)
	// Each page is read from a heading on.
	for name, heading := range map[string]string{"reference/policies.md": "# ", "guides/rules.md": "# ", "guides/contents.md": "# ", "guides/learn.md": "## 2. "} {
		page, err := os.ReadFile(filepath.Join(root, "docs", name))
		if err != nil {
			t.Fatal(err)
		}
		_, rest, _ := strings.Cut(string(page), heading)
		dir, examples, untested := t.TempDir(), 0, false
		write(t, filepath.Join(dir, policies.Secrets), string(policies.Text(policies.Secrets)))
		for _, block := range blocks.FindAllStringSubmatch(rest, -1) {
			kind, text := strings.TrimSpace(block[1]), block[2]
			if file := named.FindStringSubmatch(text); file != nil {
				write(t, filepath.Join(dir, file[1]), text)
			} else if kind != "cases" && (kind != "policy" || untested) {
				t.Errorf("%s: every block must be a policy followed by its cases:\n%s", name, text)
			}
			write(t, filepath.Join(dir, kind), text)
			if untested = kind != "cases"; untested {
				continue
			}
			examples++
			results, err := trial.Pair{Policy: filepath.Join(dir, "policy"), Cases: filepath.Join(dir, "cases")}.Run()
			if err != nil {
				t.Errorf("%s, example %d: %v", name, examples, err)
			}
			assertPassed(t, fmt.Sprint(name, ", example ", examples), results)
		}
		if examples == 0 || untested {
			t.Errorf("%s has %d examples, and must end with cases", name, examples)
		}
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}
