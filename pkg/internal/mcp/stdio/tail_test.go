package stdio

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/mask"
)

func TestATransportNamesItsSecrets(t *testing.T) {
	s := New(Command{Env: map[string]string{"NOTES_TOKEN": "sword-fish", "NOTES_ENV": "production"}}, Options{})
	for _, transport := range []http.RoundTripper{s, s.For("agent")} {
		if got := mask.Of(transport).Everywhere; !slices.Equal(got, []string{"sword-fish"}) {
			t.Errorf("got %q", got)
		}
	}
}

func TestLogShowsNoCredential(t *testing.T) {
	c := Command{
		Args: []string{
			"/home/ada/notes", "postgres://ada:SECRET-1@db/x", "--api-key", "SECRET-2", "--token=SECRET-3", "--max-tokens", "10000000",
			"Authorization: Bearer SECRET-4", "https://h/?apiKey=SECRET-5&a=b",
		},
		Env: map[string]string{"SHORT": "SECRET-6", "LONG": "SECRET-6-SECRET", "DEBUG": "notes"},
	}
	var said tail
	_, _ = said.Write([]byte(strings.Join(c.Args, " ") + " SECRET-6-SECRET SECRET-6"))
	const want = "/home/ada/notes postgres://ada:[redacted]@db/x --api-key [redacted] --token=[redacted] --max-tokens 10000000 " +
		"Authorization: Bearer [redacted] https://h/?apiKey=[redacted]&a=b ${LONG} ${SHORT}"
	if got := said.text(c); got != want {
		t.Errorf("got %s", got)
	}
}
