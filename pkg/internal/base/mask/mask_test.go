package mask

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// where says in which messages a text would be hidden.
func where(s Secrets, text string) string {
	switch {
	case slices.ContainsFunc(slices.Concat(s.Everywhere, s.InErrors), func(secret string) bool { return len(secret) < minHeader }):
		return "a list that would garble every message"
	case slices.Contains(s.Everywhere, text) && slices.Contains(s.InErrors, text):
		return "everywhere"
	case slices.Contains(s.InErrors, text):
		return "errors"
	}
	return "nowhere"
}

func TestSecretsOfAnAddress(t *testing.T) {
	const hex = "5d41402abc4b2a76b9719d91"
	basic := func(pair string) string {
		return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(pair))
	}
	for _, c := range []struct{ setting, text, want string }{
		{"Authorization: Bearer hunter2", "hunter2", "everywhere"},
		{"Authorization: Bearer hunter2", "Bearer hunter2", "errors"},
		{"Authorization: Bearer a/b+c=d", "a%2Fb%2Bc%3Dd", "everywhere"},
		{"Authorization: Bearer a/b+c=d", `a\/b+c=d`, "everywhere"},
		{"Authorization: lin_api_plain", "lin_api_plain", "everywhere"},
		{"Authorization: Token token=y_NbAkKc66", "y_NbAkKc66", "everywhere"},
		{"X-Forwarded: bearer swordfish", "swordfish", "everywhere"},
		{"X-Api-Key: swordfish", "swordfish", "everywhere"},
		{"X-Api-Key: open sesame", "open sesame", "everywhere"},
		{"X-Api-Key: open sesame", "sesame", "errors"},
		{"Private-Token: swordfish", "swordfish", "everywhere"},
		{"X-Api-Key: true", "true", "nowhere"},
		{basic("ada@example.com:swordfish"), "swordfish", "everywhere"},
		{basic("ada@example.com:swordfish"), "ada@example.com", "errors"},
		{basic("sk_test_short:"), "sk_test_short", "everywhere"},
		{basic(hex + ":x"), hex, "everywhere"},
		{basic("a:b"), "YTpi", "nowhere"},
		{"Cookie: locale=english; s=Zx81-pq", "Zx81-pq", "everywhere"},
		{"Cookie: locale=english; s=Zx81-pq", "english", "errors"},
		{"Cookie: token=swordfish", "swordfish", "everywhere"},
		{"X-Env: production", "production", "errors"},
		{"X-Plan: Basic monthly", "monthly", "errors"},
		{"X-Custom: " + hex, hex, "everywhere"},
		{"X-Custom: v1 " + hex, hex, "everywhere"},
		{"X-Custom: " + hex[:19], hex[:19], "errors"},
		{"/s/" + hex + "/mcp", hex, "everywhere"},
		{"/engineering-handbook-2026/mcp", "engineering-handbook-2026", "errors"},
		{"/mcp?api_key=sword%2Ffish", "sword/fish", "everywhere"},
		{"/mcp?api_key=sword%2ffish", "sword%2ffish", "everywhere"},
		{"/mcp?c=" + hex, hex, "everywhere"},
		{"/mcp?" + hex, hex, "everywhere"},
		{"/mcp?profile=production", "production", "errors"},
		{"/mcp", "https://notes.example/mcp", "errors"},
		{"/mcp", "mcp", "nowhere"},
	} {
		address, header := "https://notes.example", http.Header{}
		if name, value, isHeader := strings.Cut(c.setting, ": "); isHeader {
			header.Set(name, value)
		} else {
			address += c.setting
		}
		u, err := url.Parse(address)
		if err != nil {
			t.Fatal(err)
		}
		if got := where(InAddress(u, header), c.text); got != c.want {
			t.Errorf("with %s, %q is hidden in %s; want %s", c.setting, c.text, got, c.want)
		}
	}
}

func TestTheShapeOfAToken(t *testing.T) {
	for want, texts := range map[bool][]string{
		true: {
			"dummy-credential-5d41402abc4b2a76", "tok_abcdefghij0123456789", "550e8400-e29b-41d4-a716-446655440000", "qwertyuiopasdfghjklzx",
			"kQzXvBnMLpWeRtYuIoAsD", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl", "wJalrXUtn/K7MDENG/bPx0RfiCYEXAMPLE1", "12|Zx81pqRt55aLm0Qw7Bn3",
		},
		false: {
			"production-eu-west-1-cluster", "2026-07-28T00:00:00Z", "some-model-4-5-20250929", "acme-corp/engineering-handbook", "ProductionEnvironmentWest",
			"repos,issues,pull_requests", "dbc-a1b2c3d4e5f6.cloud.example.com", "https://example.com/5d41402abc4b2a76", "/tmp/build5d41402abc4b2a76",
			"Mozilla/5.0 (X11; Linux x86_64)", "first.last2026@example.com", "America/Argentina/Buenos_Aires",
		},
	} {
		for _, text := range texts {
			if isToken(text) != want {
				t.Errorf("%q: a token? %t", text, !want)
			}
		}
	}
}

func TestSecretsOfACommand(t *testing.T) {
	keyFile := filepath.Join(t.TempDir(), "key.json")
	if err := os.WriteFile(keyFile, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	s := InCommand(
		[]string{"/srv/notes", "--api-key", "by-a-flag", "--token=in-a-flag", "--max-tokens", "10000000", "postgres://ada:in-a-url@db/x", "postgres://postgres:postgres@db"},
		map[string]string{
			"NOTES_TOKEN": "in-a-variable", "NOTES": "5d41402abc4b2a76b9719d91", "NOTES_ENV": "production", "PIN_KEY": "1234",
			"HEADERS": `{"Authorization":"Bearer in-a-header"}`, "CLOUD_CREDENTIALS": keyFile,
		})
	for want, texts := range map[string][]string{
		"everywhere": {"by-a-flag", "in-a-flag", "in-a-url", "in-a-variable", "5d41402abc4b2a76b9719d91", "in-a-header"},
		"errors":     {"postgres", keyFile},
		"nowhere":    {"/srv/notes", "10000000", "production", "1234"},
	} {
		for _, text := range texts {
			if got := where(s, text); got != want {
				t.Errorf("%q is hidden in %s; want %s", text, got, want)
			}
		}
	}
}

func TestABearerIsAddedToACopy(t *testing.T) {
	shared := InAddress(&url.URL{}, http.Header{"X-Api-Key": {"swordfish"}})
	more := shared.WithBearer("swordfish-and-more")
	if !slices.Equal(more.Everywhere, []string{"swordfish-and-more", "swordfish"}) || more.InErrors[0] != "Bearer swordfish-and-more" || !slices.Equal(shared.Everywhere, []string{"swordfish"}) {
		t.Errorf("got %q from %q", more, shared)
	}
}
