package cli

import (
	"io"
	"testing"
	"testing/synctest"
)

func TestAnAnswerTypedAheadAtATerminalIsDropped(t *testing.T) {
	for atTerminal, want := range map[bool]string{true: "n", false: "y"} {
		synctest.Test(t, func(t *testing.T) {
			keyboard, typist := io.Pipe()
			defer keyboard.Close()
			answers := readAnswers(t.Context(), keyboard, atTerminal)
			enter := func(text string) {
				go func() { _, _ = io.WriteString(typist, text) }()
				synctest.Wait()
			}
			enter("y\n")
			if got, _ := answers.next(t.Context(), func() { enter("n\n") }); got != want {
				t.Errorf("at a terminal: %t; got %q, want %q", atTerminal, got, want)
			}
		})
	}
}

func TestAToolsNameCannotPassForAnother(t *testing.T) {
	for name, want := range map[string]string{
		"pay": "pay", "files/read.v2": "files/read.v2", "": `""`, "pay or not": `"pay or not"`, "p\u0430y": `"p\u0430y"`, "a\x1b[2K\r": `"a\x1b[2K\r"`, `"pay"`: `"\"pay\""`,
	} {
		if got := toolName(name); got != want {
			t.Errorf("%q is shown as %s, want %s", name, got, want)
		}
	}
}
