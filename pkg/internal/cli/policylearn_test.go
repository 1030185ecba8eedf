package cli_test

import "testing"

func TestLearningAndReplayingOneGrant(t *testing.T) {
	s := newDeployment(t)
	s.call(s.guardNotes(), "list_sessions", "{}", `"result"`)
	s.expect(
		step{line: "policy learn notes --grant bot -o learnt.yaml", stdout: "Calls learnt from: 1. Left out: 0.", stderr: "too little traffic"},
		step{line: "policy replay notes learnt.yaml --grant bot", stdout: "The same: 1. Changed: 0."},
		step{line: "policy replay notes learnt.yaml --grant bto", status: 1, stderr: `no grant "bto"`},
		step{line: "policy learn notes --grant=", status: 2, stderr: "--grant is empty"},
	)
}
