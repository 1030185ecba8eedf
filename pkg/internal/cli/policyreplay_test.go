package cli_test

import "testing"

func TestReplaySaysThatAPromptsValuesAreNeverKept(t *testing.T) {
	s := newDeployment(t)
	const open = "version: 1\ndefault: allow\nrecord: [args]\n"
	s.write("policy.yaml", open)
	s.write("draft.yaml", open+"prompts: {rules: {review: {deny_if: [{conditions: [{path: args.topic, op: eq, value: pay}]}]}}}\n")
	s.post(s.guardNotes(), `{"jsonrpc":"2.0","id":1,"method":"prompts/get","params":{"name":"review","arguments":{"topic":"pay"}}}`, `"jsonrpc"`)
	s.expect(step{line: "policy replay notes draft.yaml", stdout: "Undetermined: 1.", stderr: "A prompt's values are never kept."})
}
