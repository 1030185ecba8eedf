package mcpjson

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

// load reads folder's mcp.json, and takes the fault of any entry for the file's.
func load(folder, text string) (File, error) {
	file, err := Parse(filepath.Join(folder, "mcp.json"), []byte(text), Sources{ReadFile: os.ReadFile, LookupEnv: func(name string) (string, bool) {
		value, ok := map[string]string{"TOKEN": "t0ken${X}", "HOME": folder, "EMPTY": ""}[name]
		return value, ok
	}})
	for _, server := range file.Servers {
		if server.Fault != "" {
			err = errors.Join(err, errors.New(server.Fault))
		}
	}
	return file, err
}

const twoServers = `{"theme": "dark", "mcpServers": {
  "My Files": {"command": "npx", "args": ["-y", "é $HOME", 8080], "env": {"A": "${TOKEN}", "B": true, "C": "${EMPTY:-c}"},
    "policy": "p/files.yaml", "autoApprove": ["x"], "disabledTools": [ ], "tools": ["*"]},
  "old": {"command": "${UNSET}", "disabled": true},
  "remote": {"type": "http", "url": "https://x.example/mcp", "headers": {"Authorization": "Bearer ${env:TOKEN}"}, "cwd": null}
}}`

func TestFormsThatPeopleSave(t *testing.T) {
	folder := t.TempDir()
	want := File{Servers: []Server{
		{
			Name: "my-files", Command: "npx", Args: []string{"-y", "é $HOME", "8080"}, Dir: folder,
			Env: map[string]string{"A": "t0ken${X}", "B": "true", "C": "c"}, Policy: filepath.Join(folder, "p", "files.yaml"),
		},
		{Name: "remote", URL: "https://x.example/mcp", Headers: map[string]string{"Authorization": "Bearer t0ken${X}"}},
	}}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(twoServers)
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(twoServers) }
	for name, text := range map[string]string{
		"plain":                 twoServers,
		"byte-order mark":       "\ufeff" + twoServers,
		"UTF-16":                utf16,
		"comments and CR":       with("\n", " // note\r") + " // end",
		"trailing commas":       with("8080]", "8080,]", "\n}}", ",\r\n},}"),
		"TOML in a comment":     "/*\n[mcp_servers.a]\n*/" + twoServers,
		"VS Code":               with("mcpServers", "servers"),
		"its settings":          with(`"mcpServers"`, `"mcp": {"servers"`) + "}",
		"Gemini CLI":            with(`"url"`, `"httpUrl"`),
		"loose spelling":        with(`"command"`, `"Command "`, `"npx"`, `" npx "`, `"http"`, `"Streamable-HTTP"`, `"disabled": true`, `"enabled": "False"`),
		"usual headers":         with(`"Authorization"`, `"accept": "*/*", "Content-Type": "application/json", "Authorization"`),
		"half a pair elsewhere": with(`"dark"`, `"cut \ud83d"`),
		"home":                  with("p/files", "~/p/files"),
	} {
		got, err := load(folder, text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestEditorFilesBelongToTheProject(t *testing.T) {
	project := t.TempDir()
	got, err := load(filepath.Join(project, ".vscode"), `{"servers":{"a":{"command":"x","args":["${workspaceFolder}"],"policy":"p.json","icon":1}}}`)
	want := []Server{{Name: "a", Command: "x", Args: []string{project}, Dir: project, Policy: filepath.Join(project, ".vscode", "p.json")}}
	if diff := cmp.Diff(want, got.Servers); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if len(got.Warnings) != 1 || !strings.HasSuffix(got.Warnings[0], `:1:80: "icon" is ignored`) {
		t.Errorf("warnings: %q", got.Warnings)
	}
}

func TestPlainFileInAClientsFolderStaysThere(t *testing.T) {
	for _, folder := range []string{".codex", ".zed", ".opencode"} {
		same(t, folder, project{}.entry(t, folder+"/mcp.json", `"command": "x"`).Dir, projectPath(folder))
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for entries, want := range map[string]string{
		`}, "policy": {`: "belongs in a server's entry",
		`"a": {"command": "x", "policyFile": "p"}`:                      `did you mean "policy"?`,
		`"a": {"command": "x", "tools": ["read"]}`:                      "would have no effect",
		`"a": {"command": "x", "blockedTools": ["*"]}`:                  "would have no effect",
		`"a": {"env": {"A": "${config:a.b}"}}`:                          "${config:a.b} cannot be filled in",
		`"a": {"env": {"A": "${file:absent}"}}`:                         "absent: ",
		`"a": []`:                                                       `2:6: the server "a" must be an object`,
		`"a": {}`:                                                       `needs either "command" or "url"`,
		`"a": {"command": "x", "url": "http://h"}`:                      `needs either "command" or "url"`,
		`"a": {"command": "x", "polcy": "p"}`:                           `2:23: "polcy" is not a setting; did you mean "policy"?`,
		`"a": {"command": "x", "command": "y"}`:                         "appears twice",
		`"a": {"url": "http://h", "httpUrl": "u"}`:                      "the same setting",
		`"a": {"command": "x", "args": "-y z"}`:                         "must be a list",
		`"a": {"command": "x", "args": [null]}`:                         "must be text",
		`"a": {"command": "${UNSET}"}`:                                  "UNSET is not set",
		`"a": {"command": "${input:key}"}`:                              "set the variable KEY",
		`"a": {"command": "C:\SECRET"}`:                                 `2:18: this is not JSON: a value is malformed`,
		`"a": {"command": "x" "args": []}`:                              "2:22: this is not JSON",
		"\"a\": {\"command\": \"caf\xe9\"}":                             "2:22: this is not UTF-8",
		`"a": {"url": "h/?key=SECRET"}`:                                 "starts with https://",
		`"a": {"url": "http://h", "type": "ws"}`:                        `not "ws"`,
		`"a": {"command": "x", "type": "sse"}`:                          `cannot be of the type "sse"`,
		`"a": {"url": "http://h", "roots": false}`:                      `only a command can`,
		`"a": {"command": "x", "roots": "no"}`:                          "must be",
		`"a": {"command": "x", "root": false}`:                          `did you mean "roots"?`,
		`"a": {"url": "http://h", "args": ["x"]}`:                       `nothing would get its "args"`,
		`"a": {"headers": {"A": "B\u00a0SECRET"}}`:                      "not plain ASCII",
		`"a": {"env": {"A=SECRET": ""}}`:                                "cannot be a name in env",
		`"a": {"command": "x", "includeTools":[1]}`:                     "would have no effect",
		`"a": {"command": "x", "includeTools": []}`:                     "would have no effect",
		`"a": {"command": "x", "enabled_tools": []}`:                    "would have no effect",
		`"a": {"command": "x"}}, "mcp": {"excluded": "a"`:               "mcp.excluded must be a list",
		`"a": {"command": "x", "enabled": "yes"}`:                       "true or false",
		`"a": {"command": "x", "enabled": "${UNSET}"}`:                  "UNSET is not set",
		`"a": {"command": "x", "disabled": "no"}`:                       "true or false",
		`"a": {"command": "x"}, "a": {"disabled": true}`:                `would both be served as "a"`,
		`"a": {"command": "x"}}, "mcpServers": {"b": {}`:                `"mcpServers" appears twice`,
		`"a": {"command": "x", "headersHelper": "y"}`:                   `is a command`,
		`"a": {"url": "http://h", "tool_timeout_sec": 0}`:               "number of seconds",
		`"a": {"url": "http://h", "bearer_token_env_var": "sk-SECRET"}`: "is not set",
		`"a": {"command": "x", "env": {"A": "${B}", "B": "${A}"}}`:      "lead back to it",
		`"a": {"command": "x", "envFile": "absent.env"}`:                "absent.env",
		`"a": {"command": "x", "tools": {"t": {"enabled": false}}}`:     "would have no effect",
		`"a": {"command": "x", "experimental_environment": "remote"}`:   "would have no effect",
		`"A b": {"command": "x"}, "a-b": {}`:                            `would both be served as "a-b"`,
	} {
		_, err := load(t.TempDir(), "{\"mcpServers\": {\n"+entries+"}}")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: got %v, want %s", entries, err, want)
		}
	}
}

func TestFileMayEnableNoServerButMustListThem(t *testing.T) {
	for _, text := range []string{`{"mcpServers": {}}`, `{"mcp": {"servers": {"a": {"disabled": true}}}}`} {
		if got, err := load(t.TempDir(), text); err != nil || len(got.Servers) != 0 || len(got.Warnings) != 1 {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{`{}`, `{"mcpServers": null}`, `{"mcpServer": {"a": {"command": "x"}}}`} {
		if _, err := load(t.TempDir(), text); err == nil || !strings.Contains(err.Error(), "lists no servers") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestBareVariableIsKeptWithAWarning(t *testing.T) {
	got, err := load(t.TempDir(), `{"servers":{"a":{"command":"x","args":["$SECRET","%SECRET%","Bearer $SECRET","pa$SWORD","echo $1"]}}}`)
	if err != nil || got.Servers[0].Args[0] != "$SECRET" || len(got.Warnings) != 3 || strings.Contains(strings.Join(got.Warnings, ""), "SECRET") {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestMaxProcesses(t *testing.T) {
	for _, setting := range []string{`"maxProcesses": 40`, `"max_processes": " 40"`, `"maxProcesses": "${EMPTY:-40}"`} {
		if got, err := load(t.TempDir(), `{"servers":{"a":{"command":"x",`+setting+`}}}`); err != nil || got.Servers[0].MaxProcesses != 40 {
			t.Errorf("%s: got %+v, %v", setting, got, err)
		}
	}
	mistakes := map[string]string{
		`{"servers":{"a":{"url":"http://h","maxProcesses":4}}}`: "has no processes",
		`{"servers":{"a":{"command":"x","maxProcess":4}}}`:      `did you mean "maxProcesses"?`,
		`{"servers":{"a":{"command":"x"}},"maxProcesses":4}`:    "use --max-processes",
	}
	for _, bad := range []string{`0`, `-1`, `1001`, `2.5`, `true`, `"many"`, `""`, `[4]`, `99999999999999999999`} {
		mistakes[`{"servers":{"a":{"command":"x","maxProcesses":`+bad+`}}}`] = "1:47: maxProcesses must be a whole number from 1 to 1000"
	}
	for text, want := range mistakes {
		if _, err := load(t.TempDir(), text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestRootsAndTransport(t *testing.T) {
	for entry, want := range map[string]Server{
		`"command": "x", "roots": false`:            {NoRoots: true},
		`"command": "x", "roots": true`:             {},
		`"url": "http://h", "type": "sse"`:          {SSE: true},
		`"url": "http://h", "transport": "SSE"`:     {SSE: true},
		`"url": "http://h", "transportType": "sse"`: {SSE: true},
		`"url": "http://h/sse", "type": "http"`:     {},
	} {
		got, err := load(t.TempDir(), `{"servers":{"a":{`+entry+`}}}`)
		if err != nil || got.Servers[0].NoRoots != want.NoRoots || got.Servers[0].SSE != want.SSE {
			t.Errorf("%s: got %+v, %v", entry, got, err)
		}
	}
}
