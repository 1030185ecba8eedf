package clientconfig

import "fmt"

// entry holds the fields that the clients' JSON files use for one server.
type entry struct {
	Type    string            `json:"type,omitempty"`
	URL     string            `json:"url,omitempty"`
	HTTPURL string            `json:"httpUrl,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
}

func (t Target) bearer() string { return "Bearer " + t.Key }

func (t Target) headers() map[string]string {
	return map[string]string{"Authorization": t.bearer()}
}

// addCommand puts the header last: that flag takes every word after it.
func (t Target) addCommand(program string) string {
	return Command(t.PowerShell, program, "mcp", "add", "--transport", "http", t.Name, t.URL,
		"--header", "Authorization: "+t.bearer())
}

func claudeCode(t Target) Config {
	return Config{
		Client: "claude-code", Title: "Claude Code", File: ".mcp.json", Format: "json",
		Text:    jsonFile("mcpServers", t.Name, entry{Type: "http", URL: t.URL, Headers: t.headers()}),
		Command: t.addCommand("claude"),
	}
}

// Claude Desktop's file can only start commands.
func claudeDesktop(t Target) Config {
	return Config{
		Client: "claude-desktop", Title: "Claude Desktop", File: "claude_desktop_config.json", Format: "json",
		Text: jsonFile("mcpServers", t.Name, entry{
			Command: t.Program, Args: []string{"connect", t.URL}, Env: map[string]string{KeyVariable: t.Key},
		}),
	}
}

func cursor(t Target) Config {
	return Config{
		Client: "cursor", Title: "Cursor", File: "~/.cursor/mcp.json", Format: "json",
		Text: jsonFile("mcpServers", t.Name, entry{URL: t.URL, Headers: t.headers()}),
	}
}

func vsCode(t Target) Config {
	return Config{
		Client: "vscode", Title: "VS Code", File: ".vscode/mcp.json", Format: "json",
		Text: jsonFile("servers", t.Name, entry{Type: "http", URL: t.URL, Headers: t.headers()}),
	}
}

// Codex loads a table with "headers" and ignores that field.
func codex(t Target) Config {
	return Config{
		Client: "codex", Title: "Codex", File: "~/.codex/config.toml", Format: "toml",
		Text: fmt.Sprintf("[mcp_servers.%s]\nurl = %s\nhttp_headers = { Authorization = %s }\n",
			tomlKey(t.Name), tomlString(t.URL), tomlString(t.bearer())),
	}
}

// To Gemini CLI, "url" means the older SSE transport.
func gemini(t Target) Config {
	return Config{
		Client: "gemini", Title: "Gemini CLI", File: "~/.gemini/settings.json", Format: "json",
		Text:    jsonFile("mcpServers", t.Name, entry{HTTPURL: t.URL, Headers: t.headers()}),
		Command: t.addCommand("gemini"),
	}
}
