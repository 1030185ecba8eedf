//go:build verify

package local

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/test/harness"
	"github.com/tollgate-mcp/tollgate/test/tools"
)

type asked struct {
	harness.Grant
	// Listens says whether the client tries to open a standalone stream.
	Listens bool `json:"listens"`
	// Edited makes it wait to be told of a policy's edit.
	Edited bool `json:"edited"`
}

// run starts a script, and returns its lines and the end of its standard error.
func run(t *testing.T, cmd *exec.Cmd) (*bufio.Scanner, *harness.Buffer) {
	t.Helper()
	stderr := new(harness.Buffer)
	cmd.Stderr = stderr
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // The end of the test has killed it.
	return bufio.NewScanner(out), stderr
}

func TestATypeScriptServerAsksThroughTheGateway(t *testing.T) {
	t.Parallel()
	const hidesWipe = `{"version":"1","default":"allow","hide":["wipe"]}`
	lines, stderr := run(t, tools.Script(t, "testdata/server.mjs"))
	if !lines.Scan() {
		t.Fatalf("the server did not start: %s", stderr)
	}
	origin := lines.Text()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		paths, listens := []string{"mcp", "json", "sse"}, []bool{true, false}
		if d.Stack != nil {
			paths, listens = paths[:2], listens[:1]
		}
		for _, path := range paths {
			for _, listen := range listens {
				name := fmt.Sprint(path, "-", listen)
				argument, err := json.Marshal(asked{d.Guard(name, origin+"/"+path, hidesWipe), listen, listen && d.Stack == nil})
				if err != nil {
					t.Fatal(err)
				}
				said, stderr := run(t, tools.Script(t, "testdata/asked.mjs", string(argument)))
				for said.Scan() && said.Text() == "ready for the edit" {
					d.Push(name, `{"version":"1","default":"allow"}`)
				}
				if said.Text() != "all steps passed" {
					t.Errorf("%s: %.4000s", name, strings.TrimSpace(stderr.String()))
				}
			}
		}
	})
}
