package apply

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secretref"
)

const (
	allowAll = `{"version": "1", "default": "allow"}`
	denyAll  = `{"version": "1", "default": "deny"}`
	// notes starts a valid server, whose further keys begin on line 4.
	notes = "servers:\n  notes:\n    url: ${UPSTREAM}/mcp\n"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// read writes the files into a new folder, and reads the one that is named
// tollgate.yaml. It takes the folder out of errors and warnings.
func read(t *testing.T, upstream string, files map[string]string) (File, error) {
	t.Helper()
	dir := t.TempDir() + string(filepath.Separator)
	for name, text := range files {
		check(t, os.MkdirAll(filepath.Dir(dir+name), 0o700))
		check(t, os.WriteFile(dir+name, []byte(text), 0o600))
	}
	env := map[string]string{"UPSTREAM": upstream, "KEY": " SENTINEL\n", "TWO_LINES": "SENTINEL\nSENTINEL"}
	file, err := Read(dir+"tollgate.yaml", secretref.Sources{
		Env: func(name string) string { return env[name] },
		File: func(path string) (string, error) {
			text, err := os.ReadFile(path)
			return string(text), err
		},
	})
	if err != nil {
		return file, errors.New(strings.ReplaceAll(err.Error(), dir, ""))
	}
	for i, warning := range file.Warnings {
		file.Warnings[i] = strings.ReplaceAll(warning, dir, "")
	}
	return file, nil
}

func readText(t *testing.T, text string) (File, error) {
	t.Helper()
	return read(t, "https://notes.example", map[string]string{
		"tollgate.yaml": text, "policies/good.yaml": allowAll, "broken.yaml": "version: \"1\"\ndefault: maybe\n",
	})
}

func TestAFileIsReadInItsOwnOrderWithDefaults(t *testing.T) {
	file, err := readText(t, "version: 1\n"+notes+`
    headers: {Authorization: "Bearer ${env:KEY}", X-Version: 2}
    timeout: 90s
    approval_wait: 0s
    approval_ttl: 2d
    subscriptions: yes
    disabled: false
    policies:
      main: policies\good.yaml
      closed: `+denyAll+`
    grants:
      night shift: {policy: closed, expires: 2031-01-31T12:00:00Z, disabled: true}
      day shift: {policy: main, expires: Never}
  bare: {url: "https://bare.example"}
`)
	check(t, err)
	full, bare := file.servers[0], file.servers[1]
	if full.URL != "https://notes.example/mcp" || full.Headers["Authorization"] != "Bearer SENTINEL" || full.Headers["X-Version"] != "2" {
		t.Errorf("the address is %s with %v", full.URL, full.Headers)
	}
	if *full.TimeoutMs != 90_000 || *full.ApprovalWaitMs != 0 || *full.ApprovalTTLMs != 172_800_000 || !*full.Subscriptions || *full.Disabled {
		t.Error("the settings are not those of the file")
	}
	if *bare.TimeoutMs != 120_000 || *bare.ApprovalWaitMs != 20_000 || *bare.ApprovalTTLMs != 3_600_000 || *bare.Subscriptions || bare.Disabled != nil {
		t.Error("the settings that were left out are not the defaults")
	}
	for i, want := range []string{`"default":"allow"`, `"default":"deny"`} {
		if p := full.policies[i]; !strings.Contains(string(p.file.JSON), want) {
			t.Errorf("policy %s is %s", p.name, p.file.JSON)
		}
	}
	if g := full.grants[0]; g.label != "night shift" || g.policy != "closed" || !g.expires.Equal(time.Date(2031, 1, 31, 12, 0, 0, 0, time.UTC)) || !*g.disabled {
		t.Errorf("the first grant is %+v", g)
	}
	if g := full.grants[1]; g != (grant{label: "day shift", policy: "main"}) {
		t.Errorf("the second grant is %+v", g)
	}
}

func TestEachMistakeIsReportedOnceInItsPlace(t *testing.T) {
	const grants = notes + "    policies: {main: policies/good.yaml}\n    grants:\n"
	for name, test := range map[string]struct{ text, want string }{
		"no mapping":             {"- notes", "1:1: the file must be"},
		"broken YAML":            {"servers:\n  notes: [\n", "3:1: this is not valid YAML"},
		"another version":        {"version: 2\nservers: {}", "1:10: version must be 1"},
		"no servers":             {"version: 1", `1:1: the file needs "servers"`},
		"a file cut off":         {"servers:\n", "1:9: servers is empty; write {}"},
		"a list of servers":      {"servers: [notes]", "1:10: the entry for each server must be"},
		"a bad server name":      {"servers:\n  No Good: {}", `2:3: "No Good" cannot be a name`},
		"a repeated server":      {notes + "  ' notes': {}", `4:3: server "notes" is repeated`},
		"a server as text":       {"servers:\n  notes: here", "2:10: server notes must be"},
		"a misspelt key":         {notes + "    timout: 5s", `4:5: unknown key "timout" in server notes; did you mean "timeout"?`},
		"a command":              {"servers:\n  notes: {command: npx}", "2:20: a command is started by `tollgate serve`"},
		"headers and no URL":     {"servers:\n  notes: {headers: {}}", `2:10: server notes needs "url"`},
		"a list as the URL":      {"servers:\n  notes:\n    url: [a]", "3:10: url must be text"},
		"not a URL":              {"servers:\n  notes:\n    url: ${KEY}", "3:10: the URL must"},
		"an unset variable":      {notes + "    headers:\n      X-Key: ${env:UNSET}", "5:14: the header X-Key: ${env:UNSET} is empty or not set"},
		"a file that is missing": {notes + "    headers:\n      X-Key: ${file:key}", "5:14: the header X-Key: open key:"},
		"a header of two lines":  {notes + "    headers:\n      X-Key: ${TWO_LINES}", "5:7: the value of the header X-Key holds a line break"},
		"not a duration":         {notes + "    timeout: soon", `4:14: timeout: "soon" is not a duration`},
		"too long a wait":        {notes + "    approval_wait: 51s", "4:20: approval_wait must lie between"},
		"too short a life":       {notes + "    approval_ttl: 0s", "4:19: approval_ttl must lie between"},
		"not a boolean":          {notes + "    disabled: perhaps", "4:15: disabled must be"},
		"a missing policy file":  {notes + "    policies:\n      main: gone.yaml", "5:13: reading the policy: open gone.yaml"},
		"a wrong policy":         {notes + "    policies:\n      main: {version: \"1\", default: maybe}", `5:13: "default" cannot be "maybe"`},
		"an include in place":    {notes + "    policies:\n      main: {version: 1, default: allow, include: [a.json]}", `5:13: cannot include "a.json": the policy is written in place; move it to a file`},
		"a grant as text":        {grants + "      bot: main", `6:12: grant "bot" must be`},
		"a grant's lost policy":  {grants + "      bot: {}", `6:12: grant "bot" needs "policy"`},
		"an unknown policy":      {grants + "      bot: {policy: mains}", `6:21: the server's policies do not name "mains"; did you mean "main"?`},
		"an expiry that moves":   {grants + "      bot: {policy: main, expires: 30d}", "6:36: expires must be a date"},
	} {
		t.Run(name, func(t *testing.T) {
			file, err := readText(t, test.text)
			if err == nil || file.servers != nil {
				t.Fatalf("it was read as %+v", file)
			}
			mistakes := strings.Split(err.Error(), "\n")[1:]
			if len(mistakes) != 1 || !strings.HasPrefix(mistakes[0], "tollgate.yaml:"+test.want) || strings.Contains(err.Error(), "SENTINEL") {
				t.Errorf("got %q, want %q", mistakes, test.want)
			}
		})
	}
}

func TestAllMistakesAreListedByFileAndLine(t *testing.T) {
	_, err := readText(t, notes+"    disabled: 1\n    timeout: 25h\n    policies: {a: broken.yaml, b: broken.yaml}\nversion: 2\n")
	if err == nil {
		t.Fatal("it was read")
	}
	var places []string
	for line := range strings.Lines(err.Error()) {
		place, _, _ := strings.Cut(line, ": ")
		places = append(places, strings.TrimSpace(place))
	}
	const want = "the file is not valid, and nothing was changed: broken.yaml:2:10 tollgate.yaml:4:15 tollgate.yaml:5:14 tollgate.yaml:7:10"
	if got := strings.Join(places, " "); got != want {
		t.Errorf("got %v", err)
	}
}

func TestASecretWrittenIntoTheFileIsWarnedOfAndNotRepeated(t *testing.T) {
	file, err := readText(t, notes+"    headers:\n      X-Team: blue\n      X-Api-Key: SENTINEL\n      Authorization: Bearer ${KEY}\n")
	check(t, err)
	const want = "tollgate.yaml:6:7: the header X-Api-Key looks like a secret written into the file; write ${env:NAME} in its place"
	if got := strings.Join(file.Warnings, "\n"); got != want {
		t.Errorf("got %q", got)
	}
}

func TestAMissingFileIsNotAnEmptyOne(t *testing.T) {
	if _, err := Read(filepath.Join(t.TempDir(), "gone.yaml"), secretref.Sources{}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}
