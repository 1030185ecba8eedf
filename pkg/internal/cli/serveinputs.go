package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/host/serve/mcpjson"
)

// inputAsker returns what asks for a file's inputs, or nil if nobody would see a
// question or could answer it.
func (a *app) inputAsker(ctx context.Context) func(mcpjson.Input) (string, bool) {
	fd, canAnswer := terminal(a.Stdin)
	if _, canSee := terminal(a.Stderr); !canAnswer || !canSee {
		return nil
	}
	return func(in mcpjson.Input) (string, bool) {
		for ctx.Err() == nil {
			_, _ = fmt.Fprint(a.Stderr, plain.Line(question(in))) // There is nowhere else to ask.
			text, err := a.readAnswer(ctx, fd, in.Hidden)
			if err != nil || in.Hidden {
				a.advise("")
			}
			text = strings.TrimSpace(text)
			if err != nil || len(in.Options) == 0 || slices.Contains(in.Options, cmp.Or(text, in.Default)) {
				return text, err == nil
			}
		}
		return "", false
	}
}

func question(in mcpjson.Input) string {
	text := fmt.Sprintf("%s (or set %s)", cmp.Or(in.Description, in.ID), in.Variable())
	if len(in.Options) > 0 {
		text += ", one of " + strings.Join(in.Options, ", ")
	}
	if in.Default != "" && !in.Hidden {
		text += " [" + in.Default + "]"
	}
	return text + ": "
}

// readAnswer reads a line from the terminal. Ctrl-C ends the wait, and turns the echo back on.
func (a *app) readAnswer(ctx context.Context, fd int, hidden bool) (string, error) {
	state, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	var line []byte
	read := make(chan error, 1)
	go func() {
		var err error
		if hidden {
			line, err = term.ReadPassword(fd)
		} else {
			line, err = bufio.NewReader(a.Stdin).ReadBytes('\n') // A terminal gives one line at a time.
		}
		read <- err
	}()
	select {
	case err := <-read:
		return string(line), err
	case <-ctx.Done():
		return "", cmp.Or(term.Restore(fd, state), ctx.Err())
	}
}
