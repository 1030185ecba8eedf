//go:build verify

package conformance

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/tollgate-mcp/tollgate/test/harness"
	"github.com/tollgate-mcp/tollgate/test/tools"
)

// ways are the URLs by which the suite reaches a server. guard adds one.
var ways = map[string]func(t *testing.T, d *harness.Deployment, guard func(server string) harness.Grant) http.Handler{
	"server": func(t *testing.T, _ *harness.Deployment, guard func(string) harness.Grant) http.Handler {
		t.Helper()
		return addingKey(t, guard("suite"))
	},
	"alias": func(t *testing.T, d *harness.Deployment, guard func(string) harness.Grant) http.Handler {
		t.Helper()
		return addingKey(t, bundleOfTwo(d, guard).At("suite"))
	},
	"merged": func(t *testing.T, d *harness.Deployment, guard func(string) harness.Grant) http.Handler {
		t.Helper()
		return addingAlias("suite", addingKey(t, bundleOfTwo(d, guard)))
	},
}

func bundleOfTwo(d *harness.Deployment, guard func(server string) harness.Grant) harness.Grant {
	guard("suite")
	guard("twin")
	return d.Bundle("team", "suite", "twin")
}

func TestEveryCheckThatPassesDirectPassesThrough(t *testing.T) {
	for _, era := range []struct {
		version   string
		stateless bool
		// scenarios pass direct. Fewer would mean that the comparison has gone blind.
		scenarios int
	}{{"2025-11-25", false, 33}, {"2026-07-28", true, 41}} {
		t.Run(era.version, func(t *testing.T) {
			direct := runSuite(t, harness.NewConformanceServer(t, era.stateless).URL, era.version)
			if got := direct.passedScenarios(); got < era.scenarios {
				t.Fatalf("%d scenarios pass direct, want %d", got, era.scenarios)
			}
			for name, deploy := range map[string]func(testing.TB, ...harness.Option) *harness.Deployment{"serve": harness.Serve, "stack": harness.Stack} {
				for way, through := range ways {
					t.Run(name+" "+way, func(t *testing.T) {
						front := httptest.NewUnstartedServer(nil)
						d := deploy(t, harness.Env("TOLLGATE_ORIGINS", "http://"+front.Listener.Addr().String()))
						front.Config.Handler = through(t, d, func(server string) harness.Grant {
							return d.Guard(server, harness.NewConformanceServer(t, era.stateless).URL, `{"version":"1","default":"allow"}`, "--subscriptions", "--timeout", "20s")
						})
						front.Start()
						t.Cleanup(front.Close)
						compare(t, direct, runSuite(t, front.URL+"/mcp", era.version))
					})
				}
			}
		})
	}
}

// addingKey stands before the gateway, because the suite cannot send a key. It
// keeps the Host header, which one scenario forges.
func addingKey(t *testing.T, g harness.Grant) http.Handler {
	t.Helper()
	target, err := url.Parse(g.URL)
	if err != nil {
		t.Fatal(err)
	}
	return &httputil.ReverseProxy{
		FlushInterval: -1,
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
		Rewrite: func(r *httputil.ProxyRequest) {
			// A body still being copied when the answer starts would be cut off.
			body, _ := io.ReadAll(r.In.Body)
			if len(body) > 0 {
				r.Out.Body = io.NopCloser(bytes.NewReader(body))
			}
			r.Out.URL = new(*target)
			r.Out.Header.Set("Authorization", "Bearer "+g.Key)
		},
	}
}

type check struct {
	ID, Status, Description, ErrorMessage string
	Details                               struct{ ActualClientID string }
}

// results holds each scenario's checks. The suite's exit status would not do: it
// ignores the scenarios that are not scored.
type results map[string][]check

func runSuite(t *testing.T, endpoint, version string) results {
	t.Helper()
	dir := t.TempDir()
	return readResults(t, tools.Command(t, "conformance", "server", "--url", endpoint, "--requirements", version, "--output-dir", dir), dir)
}

// readResults runs the suite, which writes a folder for each scenario into dir.
func readResults(t *testing.T, suite *exec.Cmd, dir string) results {
	t.Helper()
	output, err := suite.CombinedOutput()
	files, _ := filepath.Glob(filepath.Join(dir, "*", "checks.json"))
	if len(files) == 0 {
		t.Fatalf("the suite gave no results (%v):\n%s", err, output)
	}
	found, stamp := results{}, regexp.MustCompile(`^server-|-\d{4}-\d\d-\d\dT.*$`)
	for _, file := range files {
		var checks []check
		content, err := os.ReadFile(file)
		if err == nil {
			err = json.Unmarshal(content, &checks)
		}
		if err != nil {
			t.Fatal(err)
		}
		found[stamp.ReplaceAllString(filepath.Base(filepath.Dir(file)), "")] = checks
	}
	return found
}

func (r results) passedScenarios() (n int) {
	for _, checks := range r {
		if count(checks, "", "FAILURE") == 0 {
			n++
		}
	}
	return n
}

// count counts the checks with a status, and with an id unless that is "".
func count(checks []check, id, status string) (n int) {
	for _, c := range checks {
		if c.Status == status && (id == "" || c.ID == id) {
			n++
		}
	}
	return n
}

func compare(t *testing.T, direct, through results) {
	t.Helper()
	passed := 0
	for scenario, checks := range direct {
		got := through[scenario]
		for _, c := range checks {
			if c.Status != "SUCCESS" {
				continue
			}
			passed++
			if count(got, c.ID, "SUCCESS") < count(checks, c.ID, "SUCCESS") {
				t.Errorf("%s: %s passes direct, and through the gateway the checks are %+v", scenario, c.ID, got)
			}
		}
		if count(got, "", "FAILURE") > count(checks, "", "FAILURE") {
			t.Errorf("%s has more failures than direct: %+v", scenario, got)
		}
	}
	t.Logf("%d of %d scenarios pass, and %d direct; %d checks compared", through.passedScenarios(), len(through), direct.passedScenarios(), passed)
}
