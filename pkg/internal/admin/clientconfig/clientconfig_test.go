package clientconfig

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pelletier/go-toml/v2"
)

const awkward = "a b'c\"d\\e$(f)`g`;&|*~#\n\t\x7f’é"

func TestEachClientGetsItsOwnForm(t *testing.T) {
	const headers = `"headers":{"Authorization":"Bearertg_1"}`
	const add = ` mcp add --scope user --transport http notes https://gw.example/prod/mcp/notes --header 'Authorization: Bearer tg_1'`
	target := Target{Name: "notes", URL: "https://gw.example/prod/mcp/notes", Key: "tg_1"}
	for client, want := range map[string]struct{ text, command string }{
		"claude-code":    {`{"mcpServers":{"notes":{"type":"http","url":"URL",` + headers + `}}}`, "claude" + add},
		"Claude Desktop": {`{"mcpServers":{"notes":{"command":"tollgate","args":["connect","URL"],"env":{"TOLLGATE_KEY":"tg_1"}}}}`, ""},
		"cursor":         {`{"mcpServers":{"notes":{"url":"URL",` + headers + `}}}`, ""},
		"vs-code":        {`{"servers":{"notes":{"type":"http","url":"URL",` + headers + `}}}`, ""},
		"codex":          {`[mcp_servers.notes]url="URL"http_headers={Authorization="Bearertg_1"}`, ""},
		"gemini-cli":     {`{"mcpServers":{"notes":{"httpUrl":"URL",` + headers + `}}}`, "gemini" + add},
	} {
		got, err := For(client, target)
		text := strings.NewReplacer(" ", "", "\n", "", target.URL, "URL").Replace(got.Text)
		if err != nil || text != want.text || got.Command != want.command {
			t.Errorf("%s: got %+v, %v; want %+v", client, got, err, want)
		}
	}
}

func TestAKeyIsNeverPutIntoAProject(t *testing.T) {
	var files []string
	for _, c := range All(Target{Key: "tg_1"}) {
		files = append(files, c.File)
	}
	want := []string{
		"~/.claude.json", "claude_desktop_config.json", "~/.cursor/mcp.json", "your own mcp.json (MCP: Open User Configuration)",
		"~/.codex/config.toml", "~/.gemini/settings.json",
	}
	if diff := cmp.Diff(want, files); diff != "" {
		t.Error(diff)
	}
}

func TestEachClientNamesTheVariableInItsOwnWay(t *testing.T) {
	target := Target{Name: "notes", URL: "https://gw.example/mcp/notes", Key: "tg_1", KeyEnv: "NOTES_KEY"}
	const add = `claude mcp add --scope project --transport http notes https://gw.example/mcp/notes --header 'Authorization: Bearer ${NOTES_KEY}'`
	for client, want := range map[string]struct{ file, text, command string }{
		"claude-code": {".mcp.json", `"Bearer ${NOTES_KEY}"`, add},
		"cursor":      {".cursor/mcp.json", `"Bearer ${env:NOTES_KEY}"`, ""},
		"vscode":      {".vscode/mcp.json", `"Bearer ${env:NOTES_KEY}"`, ""},
		"codex":       {".codex/config.toml", `bearer_token_env_var = "NOTES_KEY"`, ""},
		"gemini":      {".gemini/settings.json", `"Bearer ${NOTES_KEY}"`, ""},
	} {
		got, err := For(client, target)
		if err != nil || got.File != want.file || !strings.Contains(got.Text, want.text) || strings.Contains(got.Text, target.Key) || got.Command != want.command {
			t.Errorf("%s: got %+v, %v; want %+v", client, got, err, want)
		}
	}
	if got, _ := For("claude-desktop", target); got.Text != "" || !strings.Contains(got.Note, "cannot take a key from a variable") {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyANameCanBeAVariable(t *testing.T) {
	for name, valid := range map[string]bool{
		"NOTES_KEY": true, "_k2": true, "": false, "2K": false, "$K": false, "A-B": false, "K}": false, "tg_" + strings.Repeat("a", 80): false,
	} {
		if err := CheckKeyEnv(name); (err == nil) != valid {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestUnknownClientListsTheKnown(t *testing.T) {
	if _, err := For("claude", Target{}); err == nil || !strings.Contains(err.Error(), "claude-code, claude-desktop, cursor") {
		t.Errorf("got %v", err)
	}
}

func TestFilesKeepAwkwardValues(t *testing.T) {
	for _, c := range All(Target{Name: awkward, URL: awkward, Key: "k"}) {
		var file map[string]map[string]struct {
			URL, HTTPURL string
			Args         []string
		}
		unmarshal := json.Unmarshal
		if c.Format == "toml" {
			unmarshal = toml.Unmarshal
		}
		if err := unmarshal([]byte(c.Text), &file); err != nil || len(file) != 1 {
			t.Fatalf("%s: %v in %s", c.Client, err, c.Text)
		}
		for _, servers := range file {
			e := servers[awkward]
			if got := e.URL + e.HTTPURL + strings.TrimPrefix(strings.Join(e.Args, ""), "connect"); got != awkward {
				t.Errorf("%s: the address came back as %q", c.Client, got)
			}
		}
	}
}

func TestShellReadsTheSameWords(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a program")
	}
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("no POSIX shell")
	}
	words := []string{awkward, "", "plain", "http://[::1]:8420/mcp/x?a=b"}
	out, err := exec.CommandContext(t.Context(), "sh", "-c", `printf '%s\0' `+Command(false, words...)).Output()
	if diff := cmp.Diff(append(words, ""), strings.Split(string(out), "\x00")); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestPowerShellDoublesQuotes(t *testing.T) {
	if got, want := Command(true, "x", "a'b’c $d"), "x 'a''b’’c $d'"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
