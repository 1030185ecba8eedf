package declared

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
)

func TestFileThatChangesAsItIsReadIsNotApplied(t *testing.T) {
	config := filepath.Join(t.TempDir(), "mcp.json")
	save := func(name string) {
		if err := os.WriteFile(config, []byte(`{"mcpServers":{"`+name+`":{"url":"https://mcp.example.com"}}}`), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	save("first")
	s, err := Read(Options{Config: config, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	save("rested")
	rested := s.files.again()
	save("unfinished")
	s.reload(t.Context(), rested, nil) // There is no store, so applying would panic.
	if !s.stale || s.servers[0].Name != "first" {
		t.Errorf("stale is %t, and the servers are %+v", s.stale, s.servers)
	}
}
