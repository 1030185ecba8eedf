package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/trial"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// What can become of a result.
const (
	resultUnchanged = "unchanged"
	resultRedacted  = "redacted"
	resultWithheld  = "withheld"
	// resultNone is that of a call which is refused.
	resultNone = "none"
)

type evaluatedResult struct {
	ReadAs  trial.Form   `json:"readAs"`
	Outcome string       `json:"outcome"`
	Found   policy.Found `json:"found,omitempty"`
	// Rule and Message say why it is withheld.
	Rule    string `json:"rule,omitempty"`
	Message string `json:"message,omitempty"`
	Shadow  bool   `json:"shadow,omitempty"`
	// Seen is the result or the error that the agent gets.
	Seen json.RawMessage `json:"seen,omitempty"`

	reply trial.Reply
}

func (a *app) evaluateResult(path string, verdict trial.Verdict) (*evaluatedResult, error) {
	reply, form, err := a.readReply(path)
	if err != nil {
		return nil, fmt.Errorf("reading the result: %w", err)
	}
	answer, relayed := verdict.Answer(reply)
	r := &evaluatedResult{ReadAs: form, Found: answer.Found, Rule: answer.Rule, Message: answer.Reason, Shadow: answer.Shadow, reply: answer.Seen}
	r.Seen, _ = answer.Seen.Body()
	switch {
	case !relayed:
		r.Outcome = resultNone
	case answer.Withheld():
		r.Outcome = resultWithheld
	case bytes.Equal(answer.Seen, reply):
		r.Outcome = resultUnchanged
	default:
		r.Outcome = resultRedacted
	}
	return r, nil
}

func (a *app) readReply(path string) (trial.Reply, trial.Form, error) {
	if path == "-" {
		return trial.ReadReply(a.Stdin)
	}
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = file.Close() }()
	return trial.ReadReply(file)
}

// printResult prints the fields of the call and those of its result, and below them what the agent gets.
func (a *app) printResult(pairs []string, r *evaluatedResult) error {
	if r.Outcome == resultNone {
		return a.fields(append(pairs, "Result", "none, since the call does not reach the server")...)
	}
	readAs := map[trial.Form]string{trial.FormText: "text", trial.FormResult: "an MCP result", trial.FormResponse: "a JSON-RPC response"}[r.ReadAs]
	outcome := r.Outcome
	if r.Shadow {
		outcome += ", if enforced; shadow mode only counts the finds"
	}
	pairs = append(pairs, "Read as", readAs, "Result", outcome, "Withheld by", r.Rule, "Reason", r.Message)
	if len(r.Found) > 0 {
		pairs = append(pairs, "Found in it", trial.DescribeFound(r.Found))
	}
	if err := a.fields(pairs...); err != nil || r.reply == nil {
		return err
	}
	return a.say("\n%s", r.reply.Text())
}
