package local

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestDemoStopsALoopAndGoesOnServing(t *testing.T) {
	t.Parallel()
	cli := harness.NewCLI(t)
	cli = cli.With("TOLLGATE_TEST_CLOCK=" + cli.File("clock", "2030-01-01T00:00:10Z"))
	demo := cli.Start("demo", "--listen", "127.0.0.1:0")
	out := demo.Await("Ctrl-C")
	for _, want := range []string{"calls 1 to 30: allowed", "calls 31 to 40: stopped", "50 s", "counted 30 of the 40", "/console/"} {
		if !strings.Contains(out, want) {
			t.Errorf("%q is missing from:\n%s", want, out)
		}
	}
	g := printed(t, demo, "notes")
	expect(t, g.Call("restore_session", `{"name":"loop"}`), true, "attempt 30")
	expect(t, g.Call("save_session", `{"notes":"mine"}`), true, `"saves":31`)
	expect(t, g.Call("delete_all_sessions", ""), false, "")
	if logs := cli.Must("logs", "--json", "--limit", "100"); strings.Count(logs, `"limited"`) != 10 {
		t.Errorf("the record is:\n%s", logs)
	}

	policy := regexp.MustCompile(`save it: (.*)\n`).FindStringSubmatch(out)[1]
	if err := os.WriteFile(policy, []byte(allowAll), 0o600); err != nil {
		t.Fatal(err)
	}
	if runtime.GOOS == "windows" {
		return // It has neither this shell nor this signal.
	}
	if _, err := exec.LookPath("curl"); err == nil {
		answer, err := exec.CommandContext(t.Context(), "sh", "-c", regexp.MustCompile(`curl .*`).FindString(out)+" --noproxy '*'").Output()
		if !strings.Contains(string(answer), "attempt 30") {
			t.Errorf("the printed command gave %s, %v", answer, err)
		}
	}
	harness.Eventually(t, "the edited policy", func() bool { return g.Call("delete_all_sessions", "").OK() })
	demo.Signal(os.Interrupt)
	if code := demo.Wait(); code != 0 {
		t.Errorf("exit status %d:\n%s", code, demo.Output)
	}
	if _, err := os.Stat(filepath.Dir(policy)); err == nil {
		t.Error("the demo left its data")
	}
}

func TestDemoLeavesARealDeploymentAlone(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("it needs a POSIX shell and an interrupt")
	}
	cli := harness.NewCLI(t)
	serve := cli.Start("serve", "--data", "real", "--listen", "127.0.0.1:0")
	address := regexp.MustCompile(`http://[\d.:]+`).FindString(serve.Await("listening"))
	cli = cli.With("TOLLGATE_TEST_CLOCK=" + cli.File("clock", "2030-01-01T00:00:10Z"))
	shell := cli.With("TOLLGATE_URL="+address, "TOLLGATE_TOKEN=the-real-token-of-it", "TOLLGATE_PUBLIC_URL="+address)
	demo := shell.Start("demo", "--listen", "127.0.0.1:0")
	out := demo.Await("Ctrl-C")
	if strings.Contains(out, "the-real-token") || strings.Contains(out, address+"/") {
		t.Errorf("the demo shows the real deployment:\n%s", out)
	}
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", regexp.MustCompile(`(?s)export .*--policy serve`).FindString(out))
	cmd.Env = shell.Command(t.Context()).Env
	if got, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(got), printed(t, demo, "notes").URL) {
		t.Errorf("the printed commands gave %v:\n%s", err, got)
	}
	demo.Signal(os.Interrupt)
	demo.Wait()
	if got := cli.Must("doctor"); !strings.Contains(got, address) {
		t.Errorf("after the demo, commands go elsewhere:\n%s", got)
	}
}
