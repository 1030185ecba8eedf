package cli_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestCheckComparesAPolicyWithABundle(t *testing.T) {
	s := newTeam(t)
	broken := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(broken.Close)
	s.write("slip.yaml", "version: 1\ndefault: allow\nhide: [my-files_list_session]")
	s.expect(
		step{line: "policy check all.yaml --aliases notes,db --strict", stdout: "all.yaml is valid."},
		step{line: "policy check all.yaml --aliases db --strict", status: 1, stdout: "Warnings: 1.", stderr: `"notes_buy_storage" matches nothing in the bundle`},
		step{line: "policy check policy.yaml --aliases notes", stdout: "valid", stderr: `no rule admits a tool of "notes"`},
		step{line: "policy check all.yaml --aliases my_files", status: 2, stderr: "cannot be an alias"},
		step{line: "bundle create team notes=main my_files=main", stdout: "team"},
		step{line: "policy check all.yaml --bundle team --strict", stdout: "all.yaml is valid."},
		step{line: "policy check slip.yaml --bundle team", stdout: "Warnings: 1.", stderr: `did you mean "my-files_list_sessions"?`},
		step{line: "policy check all.yaml --bundle notes", status: 1, stderr: "is a server, not a bundle"},
		step{line: "server update my_files --url " + broken.URL, stdout: "my_files"},
		step{line: "policy check slip.yaml --bundle team", stdout: "Warnings: 1.", stderr: `server "my_files" could not be scanned`},
	)
}
