//go:build verify

package local

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/test/harness"
	"github.com/tollgate-mcp/tollgate/test/tools"
)

const everythingPolicy = `{"version":"1","default":"allow","hide":["gzip-*"],"tools":{
	"get-sum":{"limits":[{"counter":"sums","window":"total","max":1,"on_deny":"one sum is enough"}]},
	"get-structured-content":{"action":"deny","reason":"no weather today"}}}`

const filesPolicy = `{"version":"1","default":"deny","tools":{"read_text_file":{},"create_directory":{},
	"write_file":{"require":[{"conditions":[{"path":"args.path","op":"under","value":[%q]}],"on_deny":"write only under out"}]}}}`

type scenario struct {
	// SDK is the major version of the TypeScript SDK.
	SDK string `json:"sdk"`
	// Connect is the path of the CLI, if the client is to start it over stdio.
	Connect    string        `json:"connect"`
	Everything harness.Grant `json:"everything"`
	Files      harness.Grant `json:"files"`
	Folder     string        `json:"folder"`
}

func TestTypeScriptClientWithReferenceServers(t *testing.T) {
	for name, s := range map[string]scenario{
		"v1": {SDK: "1"}, "v2": {SDK: "2"},
		"v1 by connect": {SDK: "1", Connect: harness.Binary(t)}, "v2 by connect": {SDK: "2", Connect: harness.Binary(t)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s.Folder = t.TempDir()
			files := harness.NewCLI(t)
			files.File("everything.json", everythingPolicy)
			files.File("files.json", fmt.Sprintf(filesPolicy, filepath.Join(s.Folder, "out")))
			config := files.File("mcp.json", fmt.Sprintf(`{"mcpServers": {
				"everything": {"command": %q, "args": ["stdio"], "policy": "everything.json"},
				"files": {"command": %q, "args": [%q], "policy": "files.json"}}}`,
				tools.Program(t, "mcp-server-everything"), tools.Program(t, "mcp-server-filesystem"), s.Folder))
			d := harness.Serve(t, harness.Env("PATH", strings.TrimPrefix(tools.Path(t), "PATH=")), harness.ServeArgs("--config", config))
			s.Everything, s.Files = printed(t, d.Process(), "everything"), printed(t, d.Process(), "files")
			argument, err := json.Marshal(s)
			if err != nil {
				t.Fatal(err)
			}
			out, err := tools.Script(t, "testdata/client.mjs", string(argument)).CombinedOutput()
			if err != nil || !strings.Contains(string(out), "all steps passed") {
				t.Errorf("%v\n%.4000s", err, out)
			}
		})
	}
}
