package mask

import (
	"encoding/base64"
	"math/rand/v2"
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
		{"Cookie: tz=Europe/London", "Europe/London", "errors"},
		{"X-Api-Key: Token s3cr3t-Value", "s3cr3t-Value", "everywhere"},
		{"Authorization: token 7c1f0e5b9a:9e8d7c6b5a", "9e8d7c6b5a", "everywhere"},
		{"Authorization: token " + hex + ":9e8d7c6b5a", hex, "everywhere"},
		{`X-Config: {"region":"eu-west-1","apiKey":"swordfish"}`, "swordfish", "everywhere"},
		{`X-Config: {"region":"eu-west-1","apiKey":"swordfish"}`, "eu-west-1", "errors"},
		{"X-Project-Key: PLATFORM", "PLATFORM", "errors"},
		{"X-Functions-Key: Zx81-pq", "Zx81-pq", "everywhere"},
		{"X-Workspace-Id: " + hex, hex, "errors"},
		{"X-Session-Id: " + hex, hex, "everywhere"},
		{"/mcp?project_ref=" + hex, hex, "errors"},
		{"/mcp?sid=" + hex, hex, "everywhere"},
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
			"kQzXvBnMLpWeRtYuIoAsD", "eyJhbGciOiJIUzI1NiJ9" + ".eyJzdWIiOiIxIn0" + ".c2lnbmF0dXJl", "wJalrXUtn/K7MDENG/bPx0RfiCYEXAMPLE1", "12|Zx81pqRt55aLm0Qw7Bn3",
			"_k3J9xQ2mZ7pL4vN8rT1wY6b", "-k3J9xQ2mZ7pL4vN8rT1wY6b==", "k3J9xQ2-mZ7pL4vN_8rT1wY6",
		},
		false: {
			"production-eu-west-1-cluster", "2026-07-28T00:00:00Z", "some-model-4-5-20250929", "acme-corp/engineering-handbook", "ProductionEnvironmentWest",
			"repos,issues,pull_requests", "dbc-a1b2c3d4e5f6.cloud.example.com", "https://example.com/5d41402abc4b2a76", "/tmp/build5d41402abc4b2a76",
			"Mozilla/5.0 (X11; Linux x86_64)", "first.last2026@example.com", "America/Argentina/Buenos_Aires", "Engineering-Handbook-2026",
			"Standard_D2s_v3_eastus2", "--max-old-space-size=4096",
		},
	} {
		for _, text := range texts {
			if LooksGenerated(text) != want {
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
	const hex = "5d41402abc4b2a76b9719d91"
	for _, c := range []struct{ setting, text, want string }{
		{"--api-key|by-a-flag", "by-a-flag", "everywhere"},
		{"--token=in-a-flag", "in-a-flag", "everywhere"},
		{"--no-auth|--read-only", "--read-only", "nowhere"},
		{"--auth|interactive", "interactive", "nowhere"},
		{"--max-tokens|10000000", "10000000", "nowhere"},
		{"--project-ref|" + hex, hex, "nowhere"},
		{"--header|X-API-Key: in-a-header", "in-a-header", "everywhere"},
		{"--header|Authorization:Basic dXNlcjpodW50ZXIy", "dXNlcjpodW50ZXIy", "everywhere"},
		{"--header|X-Env: production", "production", "nowhere"},
		{hex, hex, "everywhere"},
		{"/srv/notes", "/srv/notes", "nowhere"},
		{"https://notes.example/s/" + hex + "/mcp", hex, "everywhere"},
		{"https://notes.example/mcp", "https://notes.example/mcp", "nowhere"},
		{"postgres://ada:in-a-url@db/x", "in-a-url", "everywhere"},
		{"postgres://ada:S3cr%40t-pass@db/x", "S3cr@t-pass", "everywhere"},
		{"postgres://app_user:app_user@db", "app_user", "errors"},
		{"$NOTES_TOKEN=in-a-variable", "in-a-variable", "everywhere"},
		{"$MYSQL_PWD=S3cret-pass", "S3cret-pass", "everywhere"},
		{"$NOTES=" + hex, hex, "everywhere"},
		{"$DSN=host=db password=in-a-string", "in-a-string", "everywhere"},
		{`$HEADERS={"Authorization":"Bearer in-a-header"}`, "in-a-header", "everywhere"},
		{`$HEADERS={"X-Api-Key":"in-a-header"}`, "in-a-header", "everywhere"},
		{"$POSTGRES_PASSWORD=postgres", "postgres", "errors"},
		{"$MAIL_PASSWORD=qzkxwvtbnmplrsdf", "qzkxwvtbnmplrsdf", "everywhere"},
		{"$CLOUD_CREDENTIALS=" + keyFile, keyFile, "errors"},
		{"$NOTES_ENV=production", "production", "nowhere"},
		{"$PARTITION_KEY=customer_id", "customer_id", "nowhere"},
		{"$PROXY_BYPASS=localhost", "localhost", "nowhere"},
		{"$SUBSCRIPTION_ID=" + hex, hex, "nowhere"},
		{"$PIN_KEY=1234", "1234", "nowhere"},
	} {
		s := InCommand(strings.Split(c.setting, "|"), nil)
		if variable, ok := strings.CutPrefix(c.setting, "$"); ok {
			name, value, _ := strings.Cut(variable, "=")
			s = InCommand(nil, map[string]string{name: value})
		}
		if got := where(s, c.text); got != c.want {
			t.Errorf("with %s, %q is hidden in %s; want %s", c.setting, c.text, got, c.want)
		}
	}
}

func TestRandomKeysHaveTheShapeOfAToken(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for _, size := range []int{16, 24, 32} {
		missed, key := 0, make([]byte, size)
		for range 2000 {
			_, _ = random.Read(key)
			if !LooksGenerated(base64.RawURLEncoding.EncodeToString(key)) {
				missed++
			}
		}
		if missed > 20 {
			t.Errorf("%d of 2000 keys of %d random bytes were taken for names", missed, size)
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
