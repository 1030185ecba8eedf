package mcpjson

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// project is a folder of files, with an environment and a person.
type project struct {
	files, env map[string]string
	ask        func(Input) (string, bool)
}

func projectPath(name string) string {
	path, _ := filepath.Abs(filepath.Join("/work space", name))
	return path
}

func (p project) read(t *testing.T, name, text string) File {
	t.Helper()
	file, err := Parse(projectPath(name), []byte(text), Sources{
		Ask:       p.ask,
		LookupEnv: func(name string) (string, bool) { return p.env[name], p.env[name] != "" },
		ReadFile: func(path string) ([]byte, error) {
			for name, content := range p.files {
				if projectPath(name) == path {
					return []byte(content), nil
				}
			}
			return nil, fs.ErrNotExist
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// entry reads a file with one entry, which has these members.
func (p project) entry(t *testing.T, name, members string) Server {
	t.Helper()
	return p.read(t, name, `{"mcpServers": {"a": {`+members+`}}}`).Servers[0]
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestEveryClientSaysTheSame(t *testing.T) {
	p := project{env: map[string]string{"KEY": "k3y", "TOKEN": "t0ken"}, files: map[string]string{"token": "t0ken\r\n", ".opencode/token": "t0ken"}}
	want := File{Servers: []Server{
		{Name: "notes", Command: "npx", Args: []string{"-y", "notes"}, Env: map[string]string{"KEY": "k3y"}, Dir: projectPath("")},
		{Name: "web", URL: "https://x.example/mcp", Headers: map[string]string{"Authorization": "Bearer t0ken"}},
	}}
	const (
		notes = `"command": "npx", "args": ["-y", "notes"], "env": {"KEY": "${KEY}"}`
		web   = `"web": {"url": "https://x.example/mcp", "headers": {"Authorization": "Bearer ${TOKEN}"}}`
		open  = `"notes": {"type": "local", "command": ["npx", "-y", "notes"], "environment": {"KEY": "{env:KEY}"}, "enabled": true},
			"web": {"type": "remote", "url": "https://x.example/mcp", "oauth": false, "headers": {"Authorization": "Bearer {file:./token}"}},
			"off": {"enabled": false}`
		toml = `model = "x"
[mcp_servers.notes]
command = "npx"
args = ["-y", 'notes',]
env_vars = [{name = "KEY"}]
startup_timeout_sec = 20.5
[mcp_servers.notes.tools.read]
approval_mode = "approve"
[mcp_servers."web"]
url = "https://x.example/mcp"
bearer_token_env_var = "TOKEN"
[mcp_servers.off]
enabled = false`
	)
	for name, text := range map[string]string{
		".codex/config.toml":      toml,
		"piped":                   toml,
		".zed/settings.json":      `{"context_servers": {"notes": {"source": "custom", ` + notes + `}, ` + web + `}}`,
		".zed/older.json":         `{"context_servers": {"notes": {"settings": {}, "command": {` + strings.Replace(notes, "command", "path", 1) + `}}, ` + web + `}}`,
		".opencode/opencode.json": `{"mcp": {` + open + `}}`,
		"copy.json":               `{"mcp": {` + open + `}}`,
		"opencode.jsonc":          `{"mcp": {"timeout": {"startup": 5}, "servers": {` + open + `}}}`,
		".mcp.json":               `{"//": "a plugin's", "notes": {` + notes + `, "_comment": "x"}, ` + web + `}`,
		".gemini/settings.json": `{"mcp": {"excluded": ["Off"]}, "mcpServers": {"off": {}, "notes": {"command": "npx", "args": ["-y", "notes"], "env": {"KEY": "$KEY"}},
			"web": {"httpUrl": "https://x.example/mcp", "headers": {"Authorization": "Bearer $TOKEN"}}}}`,
	} {
		same(t, name, p.read(t, name, text), want)
	}
}

func TestCodexHeadersAndTimeout(t *testing.T) {
	file := project{env: map[string]string{"KEY": "k3y"}}.read(t, "config.toml", `[mcp_servers.a]
url = "http://h"
http_headers = {x-key = "old", X-Team = "blue"}
env_http_headers = {X-Key = "KEY", X-Other = "UNSET"}
tool_timeout_sec = 1.5
[mcp_servers.b]
url = "http://h"
http_headers_helper = "token ${KEY}"
tool_timeout_sec = 9e99`)
	a, b := file.Servers[0], file.Servers[1]
	same(t, "headers", a.Headers, map[string]string{"X-Key": "k3y", "X-Team": "blue"})
	same(t, "timeouts", []time.Duration{a.Timeout, b.Timeout}, []time.Duration{1500 * time.Millisecond, 24 * time.Hour})
	same(t, "helper", []string{b.HeadersHelper, b.Dir, b.Env["CLAUDE_CODE_MCP_SERVER_URL"]}, []string{"token ${KEY}", projectPath(""), "http://h"})
	same(t, "warnings", file.Warnings, []string{projectPath("config.toml") + ":4:46: the environment variable UNSET is not set, so the header X-Other is not sent"})
}

func TestWhichVariableIsMeant(t *testing.T) {
	p := project{
		env:   map[string]string{"X": "outer", "Y": "outer-y"},
		files: map[string]string{"outer.env": "K=wrong", "own.env": "K=right", ".env": "\ufeff# note\r\nexport X=pa$SWORD # \"why\"\r\nEMPTY= # none\r\nAPI_KEY='a b#c' # it's\r\n"},
	}
	for members, want := range map[string]string{
		`"args": ["${X}"]`:                                                   "outer",
		`"args": ["${X}"], "env": {"X": "own"}`:                              "own",
		`"args": ["${Z}"], "env": {"Z": "${X}!", "X": "own"}`:                "own!",
		`"args": ["${X}"], "env": {"X": "${X}:more"}`:                        "outer:more",
		`"args": ["${X:-none}"], "env": {"X": ""}`:                           "none",
		`"args": ["${env:X}"], "env": {"X": "own"}`:                          "outer",
		`"args": ["${env:Z}"], "env": {"Z": "own"}`:                          "own",
		`"args": ["${X}${Y}"], "env": {"X": "${env:Y}", "Y": "${env:X}"}`:    "outer-youter",
		`"args": ["${X}${EMPTY}"], "envFile": ".env"`:                        "pa$SWORD",
		`"args": ["${X}"], "envFile": ".env", "env": {"X": "${X}!"}`:         "pa$SWORD!",
		`"args": ["${input:api-key}"], "envFile": "${workspaceFolder}/.env"`: "a b#c",
		`"args": ["${K}"], "envFile": "${X}.env", "env": {"X": "own"}`:       "right",
		`"args": ["${Z}"], "envFile": "${Z}.env", "env": {"Z": "${K:-own}"}`: "right",
		`"args": ["${CLAUDE_PLUGIN_ROOT}"]`:                                  projectPath(""),
		`"args": ["$X {env:X} ${X:0:2} ${X:?}"]`:                             "$X {env:X} ${X:0:2} ${X:?}",
	} {
		got := p.entry(t, ".vscode/mcp.json", `"command": "x", `+members)
		same(t, members+got.Fault, got.Args, []string{want})
	}
	same(t, "env over envFile", p.entry(t, "mcp.json", `"command": "x", "env": {"X": "own"}, "envFile": ".env"`).Env,
		map[string]string{"X": "own", "EMPTY": "", "API_KEY": "a b#c"})
	same(t, "another entry's", p.read(t, "mcp.json", `{"servers": {"a": {"command": "x", "env": {"X": "own"}}, "b": {"command": "${X}"}}}`).Servers[1].Command, "outer")
	same(t, "an optional header", p.entry(t, "mcp.json", `"url": "http://h", "headers": {"Authorization": "${Z:-}"}`), Server{Name: "a", URL: "http://h"})
}

func TestScriptsKeepTheirVariables(t *testing.T) {
	p := project{env: map[string]string{"X": "outer"}}
	same(t, "Gemini", p.entry(t, ".gemini/settings.json", `"command": "sh", "args": ["for F in $X; do $F; done", "pa$$word", "$5"]`).Args,
		[]string{"for F in outer; do $F; done", "pa$$word", "$5"})
	same(t, "Codex", p.read(t, "config.toml", `mcp_servers.a = {command = "sh", args = ['. ./env; run "${X}"', "${X}"]}`).Servers[0].Args,
		[]string{`. ./env; run "${X}"`, "outer"})
}

func TestUnsetNameInAGeminiFile(t *testing.T) {
	file := project{}.read(t, ".gemini/settings.json", `{"mcpServers": {"a": {"command": "x", "env": {"A": "pa$SECRET"}},
		"b": {"url": "http://h", "headers": {"A": "Bearer $UNSET"}}}}`)
	same(t, "a password", file.Servers[0].Env, map[string]string{"A": "pa$SECRET"})
	if len(file.Warnings) != 1 || strings.Contains(file.Warnings[0], "SECRET") || !strings.Contains(file.Servers[1].Fault, "UNSET is not set") {
		t.Errorf("got %+v", file)
	}
}

func TestLimitOutsideTheEntriesIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		`{"mcp": {"a": {"command": ["x"]}}, "tools": {"a_*": false}}`:              `"tools" binds only the client`,
		`{"mcp": {"tools": {"command": ["x"]}}, "permission": {"*_wipe": "deny"}}`: `"permission" binds only the client`,
		`{"mcpServers": {"a": {"command": "x"}}, "excludeMCPServers": ["a"]}`:      `"excludeMCPServers" binds only the client`,
	} {
		if got := (project{}).read(t, "settings.json", text).Warnings; len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%s: got %q", text, got)
		}
	}
}

func TestInputTakesNoVariableThatIsMeantForAnother(t *testing.T) {
	p := project{env: map[string]string{"API_KEY": "k3y", "TOLLGATE_TOKEN": "operator"}}
	for id, want := range map[string]string{
		"apiKey":         `"apiKey" and "api-key" would both be read from the variable API_KEY`,
		"tollgate-token": "set the variable INPUT_TOLLGATE_TOKEN",
	} {
		text := `{"inputs": [{"id": "api-key"}, {"id": "apiKey"}], "servers": {"a": {"command": "x", "args": ["${input:` + id + `}"]}}}`
		if got := p.read(t, "mcp.json", text).Servers[0]; !strings.Contains(got.Fault, want) {
			t.Errorf("%s: got %+v", id, got)
		}
	}
}

func TestVariablesAndFilesAreBounded(t *testing.T) {
	env := `"V0": "0123456789"`
	for i := range 60 {
		env += fmt.Sprintf(`, "V%d": "${V%d}${V%[2]d}"`, i+1, i)
	}
	p := project{files: map[string]string{"bad.env": "A=1\nSECRET\n", "cut.env": "A=SECRETé # note", "json.env": "A=1 # it's\nB='\"'\nC={\"a\": \"SECRET\"}"}}
	for members, want := range map[string]string{
		`"env": {` + env + `}`:  "more than 128 KiB",
		`"envFile": "bad.env"`:  "line 2: missing =",
		`"envFile": "cut.env"`:  "the value of A",
		`"envFile": "json.env"`: "the value of C has quotes",
	} {
		if fault := p.entry(t, "mcp.json", `"command": "x", `+members).Fault; !strings.Contains(fault, want) || strings.Contains(fault, "SECRET") {
			t.Errorf("got %q, want %s", fault, want)
		}
	}
}

func TestInputs(t *testing.T) {
	const text = `{"servers": {"a": {"command": "x", "args": ["${input:apiKey}", "${input:path}", "${input:region}", "${input:other}"]},
		"off": {"disabled": true, "command": "${input:unused}"}},
		"inputs": [{"id": "apiKey", "password": true}, {"id": "path", "default": "${workspaceFolder}"},
			{"id": "region", "description": "Region", "options": ["eu", {"label": "US", "value": "us"}]}]}`
	p := project{env: map[string]string{"API_KEY": "k3y", "PATH": "/bin"}}
	if fault := p.read(t, "mcp.json", text).Servers[0].Fault; strings.Count(fault, "has no value") != 2 || !strings.Contains(fault, "set the variable REGION") {
		t.Errorf("without a terminal: %s", fault)
	}
	var asked []Input
	p.ask = func(in Input) (string, bool) {
		asked = append(asked, in)
		return map[string]string{"region": "us", "other": "${HOME}"}[in.ID], true
	}
	same(t, "values", p.read(t, "mcp.json", text).Servers[0].Args, []string{"k3y", projectPath(""), "us", "${HOME}"})
	same(t, "questions", asked, []Input{
		{ID: "path", Default: "${workspaceFolder}"}, {ID: "region", Description: "Region", Options: []string{"eu", "us"}}, {ID: "other", Hidden: true},
	})
}

func TestCommandAsOneLine(t *testing.T) {
	p := project{env: map[string]string{"KEY": `a "b`}}
	for line, want := range map[string][]string{
		`npx`:                                    nil,
		`npx -y 'some server' --name="a b" c\ d`: {"npx", "-y", "some server", "--name=a b", "c d"},
		`run ${KEY} ${UNSET:-x y}`:               {"run", `a "b`, "x y"},
		`"C:\Program Files (x86)\n.exe" D:\t\ x`: {`C:\Program Files (x86)\n.exe`, `D:\t\`, "x"},
		`C:\Tools (old)\n.exe \\host\share`:      {`C:\Tools`, `(old)\n.exe`, `\\host\share`},
		"npx\u00a0-y":                            {"npx", "-y"},
		`"/opt/my tool"`:                         {"/opt/my tool"},
	} {
		got := p.entry(t, "mcp.json", fmt.Sprintf(`"command": %+q`, line))
		same(t, line+got.Fault, got.Words, want)
	}
	for _, line := range []string{"cd x && run", "run > log", "run $(token)", "KEY=x run", "run 'open"} {
		if got := p.entry(t, "mcp.json", fmt.Sprintf(`"command": %q`, line)); !got.NeedsShell || got.Words != nil || got.Command != line {
			t.Errorf("%s: got %+v", line, got)
		}
	}
}

func TestNames(t *testing.T) {
	names := func(keys ...string) (names []string) {
		text := `{"servers": {"` + strings.Join(keys, `": {"command": "x"}, "`) + `": {"command": "x"}}}`
		for _, server := range (project{}).read(t, "mcp.json", text).Servers {
			names = append(names, server.Name+server.Fault)
		}
		return names
	}
	same(t, "Latin names", names("My Files", "@aws/docs", "café", "天気 2"), []string{"my-files", "aws-docs", "caf", "2"})
	keys := []string{"天気", "地図", "天気 MCP", "地図 MCP", "mcp"}
	want := []string{"server-bc79d84d", "server-401cafba", "mcp-3e0352ab", "mcp-3e4d70b4", "mcp"}
	same(t, "others", names(keys...), want)
	slices.Reverse(keys)
	slices.Reverse(want)
	same(t, "in another order", names(keys...), want)
	same(t, "as macOS composes it", names("\u30ab\u3099"), names("\u30ac"))
}

func TestFaultIsItsEntrysAlone(t *testing.T) {
	servers := project{}.read(t, "settings.json", `{"context_servers": {"a": {"settings": {}}, "b": {"url": "http://h"}, "c": 1}}`).Servers
	if len(servers) != 3 || !strings.Contains(servers[0].Fault, "only Zed can start") || !strings.Contains(servers[2].Fault, "must be an object") {
		t.Fatalf("got %+v", servers)
	}
	same(t, "the good one", servers[1], Server{Name: "b", URL: "http://h"})
}

func FuzzParse(f *testing.F) {
	f.Add(`{"inputs": [{"id": "k", "default": "${A}"}], "servers": {"天": {"command": "a 'b c' ${A} C:\\x", "env": {"A": "${input:k}${A:-1}"}}}}`)
	f.Add(`{"mcp": {"a": {"command": ["x", "{env:A}"]}}, "context_servers": {"b": {"command": {"path": "x"}, "envFile": "e"}}}`)
	f.Add("[mcp_servers.a]\nurl = 'http://h'\nhttp_headers = {A.b = [1]}\n[[x.y]]\nz = 0x1")
	f.Fuzz(func(t *testing.T, text string) {
		file, _ := Parse("f", []byte(text), Sources{
			LookupEnv: func(name string) (string, bool) { return name, len(name) == 1 },
			ReadFile:  func(string) ([]byte, error) { return []byte("A=1"), nil },
		})
		for _, s := range file.Servers {
			if err := account.CheckName("name", s.Name); err != nil || s.Fault == "" && (s.Command == "") == (s.URL == "") {
				t.Errorf("got %+v, %v", s, err)
			}
		}
	})
}
