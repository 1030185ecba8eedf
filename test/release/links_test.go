package release

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/test/tools"
)

// command prepares a program to run at the top of the checkout.
func command(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir, cmd.Env = tools.Root(t), os.Environ()
	if err := tools.DependOnSources(cmd.Dir); err != nil {
		t.Fatal(err)
	}
	return cmd
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

func linked(t *testing.T, pattern string) string {
	t.Helper()
	cmd := command(t, "go", "list", "-deps", "-tags", "lambda.norpc", "-f", "{{.ImportPath}} {{.GoFiles}}", pattern)
	cmd.Env = append(cmd.Env, "GOOS=linux", "GOARCH=arm64", "CGO_ENABLED=0")
	return output(t, cmd)
}

func TestGatewayLinksOnlyWhatACallNeeds(t *testing.T) {
	packages := linked(t, "./functions/gateway")
	if !strings.Contains(packages, "/pkg/internal/state/store/dynamo ") {
		t.Fatalf("the list lacks the gateway's store:\n%s", packages)
	}
	for line := range strings.Lines(packages) {
		name, _, _ := strings.Cut(line, " ")
		for _, unwanted := range []string{
			"sqlite", "modernc.org/", "spf13/", "lipgloss", "/pkg/internal/cli/", "text/template", "html/template",
			"yaml", "stripe", "huma", "prometheus", "net/rpc",
		} {
			if strings.Contains(name+"/", unwanted) {
				t.Errorf("the gateway links %s", name)
			}
		}
	}
}

// Lambda and Windows have no zone files, and a developer's machine would hide that.
func TestWhatReadsAPolicyCarriesTheTimeZones(t *testing.T) {
	for _, pattern := range []string{"./functions/gateway", "./pkg/policy"} {
		if !strings.Contains(linked(t, pattern), "\ntime/tzdata ") {
			t.Errorf("%s does not link time/tzdata", pattern)
		}
	}
}

func TestReleasesHoldNoTestCode(t *testing.T) {
	for _, pattern := range []string{"./functions/...", "./pkg/cmd/tollgate"} {
		packages := linked(t, pattern)
		if !strings.Contains(packages, "/pkg/internal/base/build [build.go clock.go]") {
			t.Errorf("%s does not take the machine's clock from package build", pattern)
		}
		for _, unwanted := range []string{"tollgate/test/", "/storetest ", "sivchari/kumo"} {
			if strings.Contains(packages, unwanted) {
				t.Errorf("%s links %s", pattern, unwanted)
			}
		}
	}
}
