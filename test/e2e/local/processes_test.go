package local

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

const openSession = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`

func TestEachCommandHasItsBoundOnProcesses(t *testing.T) {
	t.Parallel()
	files := harness.NewCLI(t)
	entry := fmt.Sprintf(`"command":%q,"args":[%q]`, self(t), asServer)
	config := files.File("mcp.json", `{"mcpServers":{"own":{`+entry+`,"maxProcesses":4},"usual":{`+entry+`}}}`)
	d := harness.Serve(t, harness.ServeArgs("--config", config, "--max-processes", "2", "--policy", files.File("policy.json", allowAll)))
	for server, most := range map[string]int{"own": 4, "usual": 2} {
		g := printed(t, d.Process(), server)
		for range most/2 + 1 {
			g.Post(openSession)
		}
		d.Process().Await(fmt.Sprintf(`one grant may","maxProcesses":%d`, most))
		if want := `to make room","server":"` + server + `","grant":"`; strings.Count(d.Log(), want) != 1 {
			t.Errorf("%s is not once in the log: %s", want, d.Log())
		}
	}
}

func TestServeMendsItsPolicyAtTheStart(t *testing.T) {
	t.Parallel()
	policy := harness.NewCLI(t).File("policy.json", allowAll)
	d := harness.Serve(t, harness.ServeArgs("--policy", policy, "--upstream", harness.NewUpstream(t, "save").URL))
	g := printed(t, d.Process(), "default")
	d.Kill()
	blobs, _ := filepath.Glob(filepath.Join(d.Data, "blobs", "*", "policies", "*"))
	for _, blob := range blobs {
		if err := os.Truncate(blob, 5); err != nil {
			t.Fatal(err)
		}
	}
	d.Restart()
	d.Process().Await("was damaged, and has been mended")
	expect(t, g.Call("save", ""), true, "")
}
