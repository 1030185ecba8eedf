package secretref

import (
	"strings"
	"testing"
)

func env(name string) string {
	return map[string]string{"A": " a\r\n", "NESTED": "${A}", "BLANK": " "}[name]
}

func TestReferencesAreFilledInOnce(t *testing.T) {
	all := Sources{
		Env:   env,
		File:  func(path string) (string, error) { return "in " + path, nil },
		Stdin: func() (string, error) { return "typed", nil },
	}
	const text, want = "<${A}${env:A}, $A, ${NESTED}, ${file:C:/k}, ${stdin}, ${>", "<aa, $A, ${A}, in C:/k, typed, ${>"
	if got, err := all.Expand(text); got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestReferenceThatGivesNothingIsAnError(t *testing.T) {
	for text, want := range map[string]string{
		"${A}${env:UNSET}": "${env:UNSET} is empty or not set",
		"${BLANK}":         "${BLANK} is empty or not set",
		"${file:key}":      "cannot be used here",
		"${stdin}":         "cannot be used here",
	} {
		if got, err := (Sources{Env: env}).Expand(text); got != "" || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
}
