package cli_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect/madeup"
	"github.com/tollgate-mcp/tollgate/policies"
)

const contentsPolicy = `version: 1
default: allow
include: [secrets.json]
results: {block: card}
tools:
  ask: {action: require_approval, rate_limit: 1/total}
  never: {action: deny}
  small: {results: {max_bytes: 50}}
  find: {mark: [{name: seen, for: 1h, after: success, per: [result.id]}]}
`

func TestEvalTriesAResult(t *testing.T) {
	s, key := newShell(t), madeup.AWSKey()
	s.write("secrets.json", string(policies.Text(policies.Secrets)))
	for name, text := range map[string]string{
		"p.yaml":      contentsPolicy,
		"shadow.yaml": contentsPolicy + "mode: shadow",
		"env":         "\uFEFFA=1\r\nKEY=" + key + "\r\n\x1b[2J",
		"card":        madeup.Value(detect.Card),
		"result":      `{"content": [{"type": "text", "text": "a\n` + key + `"}], "structuredContent": {"id": {}}}`,
		"error":       `{"jsonrpc": "2.0", "id": 7, "error": {"code": 1, "message": "` + key + `"}}`,
		"data":        `{"content": [{"page": 1}]}`,
		"spacious":    `{"content": [` + strings.Repeat(" ", 200) + `]}`,
		"empty":       "\n",
		"binary":      "abc\x00",
	} {
		s.write(name, text)
	}
	const eval = "policy eval p.yaml --tool "
	s.expect(
		step{line: eval + "t --result env", stdout: `Read as: text Result: redacted Found in it: secret (1) A=1 KEY=[redacted:secret] \u001b[2J`},
		step{line: eval + "t --result env --exit-code", status: 1, stdout: "Result: redacted"},
		step{line: eval + "t --result data --exit-code", stdout: "Read as: text Result: unchanged"},
		step{line: eval + "t --result result", stdout: "an MCP result Result: redacted Found in it: secret (1) a [redacted:secret] structuredContent: {"},
		step{line: eval + "t --result error", stdout: `"message": "[redacted:secret]"`},
		step{line: eval + "t --result card", stdout: "Result: withheld Withheld by: /results/block Reason: It holds a card number"},
		step{line: eval + "small --result result", stdout: "Withheld by: /tools/small/results/max_bytes"},
		step{line: eval + "small --result spacious", stdout: "Result: unchanged"},
		step{line: eval + "find --result result", stdout: "Result: withheld Reason:"},
		step{line: eval + "ask --result env", stdout: "Result: redacted"},
		step{line: eval + "never --result env", stdout: "Result: none"},
		step{line: eval + "never --exit-code", status: 1, stdout: "Decision: deny"},
		step{line: eval + `t --args {"a":"` + key + `"}`, stdout: "Found: secret (1)"},
		step{line: "policy eval p.yaml --resource a://b/" + key, stdout: "Found: secret (1)"},
		step{line: "policy eval p.yaml --resource a://b/../" + key, stdout: `"a://b/../[redacted:secret]"`},
		step{line: "policy eval shadow.yaml --tool t --result env", stdout: "redacted, if enforced"},
		step{line: eval + "t --result empty", status: 1, stderr: "reading the result: it is empty"},
		step{line: eval + "t --result binary", status: 1, stderr: "not a text file"},
		step{line: eval + "t --result missing", status: 1, stderr: "missing"},
		step{line: "policy eval - --tool t --result -", status: 2, stderr: "only one of"},
	)
	got := jsonOf[struct {
		Result struct {
			ReadAs, Outcome string
			Found           map[string]int
			Seen            json.RawMessage
		}
	}](s, eval+"t --result error").Result
	if got.ReadAs != "response" || got.Outcome != "redacted" || got.Found["secret"] != 1 || !strings.Contains(string(got.Seen), "[redacted:secret]") {
		t.Errorf("got %+v", got)
	}
}

func TestReadyPolicies(t *testing.T) {
	s := newShell(t)
	s.write("secrets.json", string(jsonOf[json.RawMessage](s, "policy ready Secrets.json")))
	s.expect(
		step{line: "policy check secrets.json --strict", stdout: "is valid."},
		step{line: "policy ready", stdout: "secrets For any server"},
		step{line: "policy ready secret", status: 2, stderr: `did you mean "secrets"?`},
		step{line: "policy ready policy.schema", status: 2, stderr: "no ready policy"},
	)
}
