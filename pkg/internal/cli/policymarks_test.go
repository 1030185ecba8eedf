package cli_test

import (
	"io"
	"strings"
	"testing"
)

func TestMarksAreComparedWithThoseOfABundle(t *testing.T) {
	const head = "version: 1\ndefault: allow\nall_tools: "
	s := newTeam(t)
	s.write("sets.yaml", head+"{mark: [{name: private, for: 1h}]}")
	s.write("reads.yaml", head+"{deny_if: [{conditions: [{marked: private}]}]}")
	s.write("person.yaml", head+"{deny_if: [{conditions: [{marked: private, scope: person}]}]}")
	s.expect(
		step{line: "bundle create team notes=main my_files=main", stdout: "team"},
		step{line: "policy check reads.yaml --bundle team --strict", status: 1, stdout: "Warnings: 2.", stderr: "which none of the bundle's policies sets"},
		step{line: "policy push my_files main reads.yaml", stdout: "main", stderr: `Warning: in bundle "team", policy "my_files/main" reads the mark "private"`},
		step{line: "bundle show team", stdout: "team", stderr: `Warning: policy "my_files/main" reads the mark "private"`},
		step{line: "policy push notes main sets.yaml", stdout: "main"},
		step{line: "policy check reads.yaml --bundle team --strict", stdout: "reads.yaml is valid."},
		step{line: "policy check person.yaml --bundle team", stdout: "Warnings: 1.", stderr: `"grant" in policy "notes/main" and "person" in this policy`},
	)
	var stderr strings.Builder
	if status := s.start(t.Context(), "policy push my_files main reads.yaml", "", io.Discard, &stderr); status != 0 || strings.Contains(stderr.String(), "never set") {
		t.Errorf("beside a policy that sets the mark: status %d, %s", status, &stderr)
	}
}
