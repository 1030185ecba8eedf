package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secretref"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/textfile"
)

const secretHelp = `A secret need not be typed: inside single quotes, ${env:NAME} stands for a
variable, ${file:PATH} for a file's content and ${stdin} for standard input.`

// expandSecrets replaces the references in text that secretHelp describes.
func (a *app) expandSecrets(text string) (string, error) { return a.secretSources().Expand(text) }

func (a *app) secretSources() secretref.Sources {
	stdin := func() (string, error) { return a.secretFromStdin("Secret") }
	return secretref.Sources{Env: a.Getenv, File: secretFromFile, Stdin: stdin}
}

func secretFromFile(path string) (string, error) {
	file, err := os.Open(path) //nolint:gosec // The user names the file.
	if err != nil {
		return "", fmt.Errorf("reading a secret: %w", err)
	}
	defer file.Close()
	return readSecret(file)
}

// secretFromStdin reads standard input, or at a terminal asks without echo.
func (a *app) secretFromStdin(prompt string) (string, error) {
	fd, interactive := terminal(a.Stdin)
	if interactive {
		_, _ = fmt.Fprint(a.Stderr, prompt+": ") // The prompt is a courtesy.
		typed, err := term.ReadPassword(fd)
		a.advise("")
		return strings.TrimSpace(string(typed)), err
	}
	if a.stdinTaken {
		return "", usagef("standard input can give only one value")
	}
	a.stdinTaken = true
	return readSecret(a.Stdin)
}

// readSecret reads text as editors and PowerShell save it.
func readSecret(r io.Reader) (string, error) {
	const longest = 64 << 10
	limit := textfile.MaxEncoded(longest)
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if err != nil {
		return "", fmt.Errorf("reading a secret: %w", err)
	}
	// Bytes that are not UTF-8 stay as they are: a header may hold them.
	text, err := textfile.Decode(data, textfile.Exact)
	switch {
	case len(data) > limit || len(text) > longest:
		return "", errors.New("a secret is longer than 64 KiB; check that it is the right file")
	case errors.Is(err, textfile.ErrBinary):
		return "", fmt.Errorf("reading a secret: %w", err)
	}
	return strings.TrimSpace(string(text)), nil
}

// headers reads the values of --header.
func (a *app) headers(lines []string) (map[string]string, error) {
	headers := map[string]string{}
	for _, line := range lines {
		name, value, ok := strings.Cut(line, ":")
		name = strings.TrimSpace(name)
		if !ok || name == "" {
			return nil, usagef("--header takes 'Name: value'")
		}
		if _, repeated := headers[name]; repeated {
			return nil, usagef("the header %s is given twice", name)
		}
		revealed, err := a.expandSecrets(value)
		if err != nil {
			return nil, err
		}
		headers[name] = strings.TrimSpace(revealed)
	}
	return headers, nil
}
