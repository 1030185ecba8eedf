package compat_test

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

var renewFrom = flag.String("renew-from", "", "first write the snapshots from the checkout of a release in `FOLDER`")

// snapshot returns the path of a file or folder in released. When the snapshots
// are being renewed, write first fills it from the release's checkout.
func snapshot(t *testing.T, name string, write func(t *testing.T, checkout, path string)) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("released", name))
	must(t, err)
	if *renewFrom != "" {
		write(t, *renewFrom, path)
	}
	return path
}

// snapshotLines is snapshot for a file of one fact a line.
func snapshotLines(t *testing.T, name string, describe func(t *testing.T, checkout string) []string) []string {
	t.Helper()
	return readLines(t, snapshot(t, name, func(t *testing.T, checkout, path string) {
		facts := slices.Compact(slices.Sorted(slices.Values(describe(t, checkout))))
		writeFile(t, path, strings.Join(facts, "\n")+"\n")
	}))
}

func TestTheSnapshotsNameTheirCommit(t *testing.T) {
	t.Parallel()
	commit := snapshotLines(t, "commit.txt", func(t *testing.T, checkout string) []string {
		if changes := output(t, checkout, exec.Command("git", "status", "--porcelain")); changes != "" {
			t.Fatalf("%s is not a release as it was committed:\n%s", checkout, changes)
		}
		return strings.Fields(output(t, checkout, exec.Command("git", "rev-parse", "HEAD")))
	})
	if len(commit) != 1 || len(commit[0]) < 40 {
		t.Errorf("the commit is %q", commit)
	}
}

// missing returns the released facts that are not among the current ones.
func missing(released, current []string) []string {
	return slices.DeleteFunc(slices.Clone(released), func(fact string) bool { return slices.Contains(current, fact) })
}

// report fails the test with each break.
func report(t *testing.T, what string, breaks []string) {
	t.Helper()
	if len(breaks) > 0 {
		t.Errorf("%s:\n%s", what, strings.Join(breaks, "\n"))
	}
}

// wantBreaks tests a check: it must have found these breaks and no other.
func wantBreaks(t *testing.T, got, want []string) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		t.Errorf("the breaks (-want +got):\n%s", diff)
	}
}

// replaced returns text with its first old replaced, which has to be there.
func replaced(t *testing.T, text, old, replacement string) string {
	t.Helper()
	if !strings.Contains(text, old) {
		t.Fatalf("there is no %q to replace", old)
	}
	return strings.Replace(text, old, replacement, 1)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(content)
}

// readLines fails on an empty snapshot, against which anything would pass.
func readLines(t *testing.T, path string) []string {
	t.Helper()
	lines := splitLines(readFile(t, path))
	if len(lines) == 0 {
		t.Fatalf("%s is empty", path)
	}
	return lines
}

func splitLines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
}

// output runs a program in dir, which has to succeed.
func output(t *testing.T, dir string, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}
