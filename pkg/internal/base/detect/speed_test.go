package detect_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect/madeup"
)

func goOn(detect.Find) bool { return true }

// ordinary returns a mix of prose, code, logs and JSON that has no find. Its order is random, so that a processor cannot learn it.
func ordinary(size int) []byte {
	r := seeded()
	words := strings.Fields(`the gateway reads a policy and decides whether this call may go on to its server, which answers
		with results of some size. When nothing matches, it says why. func (s *Server) handle(ctx context.Context) error {
		if err != nil { return fmt.Errorf("open %s: %w", path, err) } for i := range items x + 1 // see README.md naïve — 日本語`)
	var text []byte
	for len(text) < size {
		switch r.IntN(12) {
		case 0:
			text = fmt.Appendf(text, `{"id":"%08x-%04x-4abc-8def-%012x","at":"2026-03-%02dT10:15:00+01:00","count":%d}`,
				r.Uint32(), r.IntN(1<<16), r.Int64N(1<<48), 1+r.IntN(28), r.IntN(1e6))
		case 1:
			text = fmt.Appendf(text, "commit %016x%016x%08x https://example.com/pkg@v1.%d.0", r.Uint64(), r.Uint64(), r.Uint32(), r.IntN(30))
		default:
			for range 12 {
				text = append(append(text, words[r.IntN(len(words))]...), ' ')
			}
		}
		text = append(text, '\n')
	}
	return text[:size]
}

// dearest are the pieces that cost the most when a text is nothing but one of them, over and over.
func dearest() map[string]string {
	begin := "-----BEGIN " + "PRIVATE KEY-----\n"
	return map[string]string{
		"digits": "4", "groups": "4111 ", "dashed groups": "4012-", "near cards": "4111111111111112 ", "nine digits": "219099999 ",
		"near ssns": "219 09 9999 ", "near ibans": "MT12 ", "long ibans": "LC12-",
		"ats": "@", "names and ats": "a@", "near addresses": "a@b.c ", "labels": "a@b.js.js.js.js", "wide names": "é@", "logins": "a://b@c.de ",
		"pluses": "+1", "near phones": "+49 1 ", "phone groups": "+11 11 11 11 11 11 11 1 ", "added lines": "\n-1\n+4930123456", "amounts": " +49.301234",
		"schemes": "a://", "placeholders": "a://:p@h", "jwt starts": "eyJ", "jwt words": "eyJ-", "jwt parts": "eyJhbGciOiJIUzI1NiJ.",
		"prefixes": "sk-", "github": "ghp_", "gitlab": "glpat-", "slack": "xoxb-", "mailchimp": "-us", "telegram": ":AA", "airtable": "pat ",
		"sentry": "sntrys_eyJ+", "entra": "7Q~", "replicate": "r8_", "google": "AIza-", "fillers": "glpat-" + strings.Repeat("x", 30) + " ",
		"words":     strings.Repeat("glpat-", 16) + " ",
		"1password": "A3-", "ats and prefixes": "@dapi",
		"elements": "219099999,", "lists": "ids[1,4111111111111111,", "fillers of names": "no,no,no,219099999,", "spaced values": strings.Repeat("aZ", 20) + " ",
		"values": strings.Repeat("ab", 16) + " ", "begins": begin, "begins and words": begin + strings.Repeat("a ", 250),
		"escapes": "\x1b", "titles": "\x1b]0;", "c1": "\u009d", "isolates": "\u2067א", "left isolates": "\u2066", "tags": madeup.Tags("a"),
	}
}

func TestNothingIsAllocatedWithoutAFind(t *testing.T) {
	texts := map[string][]byte{"ordinary": ordinary(1 << 16)}
	for name, piece := range dearest() {
		texts[name] = bytes.Repeat([]byte(piece), 20)
	}
	for name, text := range texts {
		found := 0
		allocations := testing.AllocsPerRun(2, func() {
			detect.All.Scan(text, nil, func(detect.Find) bool { found++; return true })
		})
		if found == 0 && allocations > 0 || found > 0 && name == "ordinary" {
			t.Errorf("%s: %d finds and %v allocations", name, found, allocations)
		}
	}
}

func benchmark(b *testing.B, name string, text []byte) {
	b.Run(name, func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		b.ReportAllocs()
		for b.Loop() {
			detect.All.Scan(text, nil, goOn)
		}
	})
}

func BenchmarkOrdinary(b *testing.B) {
	for _, size := range []int{1 << 10, 1 << 16, 1 << 20, 1 << 24} {
		benchmark(b, fmt.Sprint(size), ordinary(size))
	}
}

func BenchmarkTiny(b *testing.B) {
	for _, text := range []string{"id", "description", "1767225600", "3f2b8c1e-9a4d-4e6f-8b7a-1c2d3e4f5a6b"} {
		benchmark(b, text, []byte(text))
	}
}

func BenchmarkDearest(b *testing.B) {
	for name, piece := range dearest() {
		benchmark(b, name, bytes.Repeat([]byte(piece), 1<<20/len(piece)))
	}
}
