package inspect

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

// textOf returns the project's own files of one kind, as ordinary text.
func textOf(b *testing.B, pattern string) string {
	b.Helper()
	var text strings.Builder
	names, _ := filepath.Glob(filepath.Join("..", "..", "..", "..", "..", pattern))
	for _, name := range names {
		content, err := os.ReadFile(name)
		if err != nil {
			b.Fatal(err)
		}
		text.Write(content)
	}
	if text.Len() == 0 {
		b.Fatal("no file matches " + pattern)
	}
	return text.String()
}

func repeatedTo(size int, text string) string {
	return strings.ToValidUTF8(strings.Repeat(text, 1+size/len(text))[:size], "")
}

func rows(size int) string {
	var list strings.Builder
	for i := 0; list.Len() < size; i++ {
		fmt.Fprintf(&list, `,{"id":%d,"uuid":"%08x-1c2d-4e5f-8a9b-0c1d2e3f4a5b","title":"Order of some things","created":"2026-06-01T12:00:00Z","paid":true}`, 1e6+i, i*7919)
	}
	return "[" + list.String()[1:] + "]"
}

// measure also reports what a unit of work comes to, which should be about a nanosecond at most.
func measure(b *testing.B, name, message string, patterns ...string) {
	b.Helper()
	b.Run(name, func(b *testing.B) {
		data, list, spent := []byte(message), searching(patterns...).List, int64(0)
		b.SetBytes(int64(len(data)))
		for b.Loop() {
			s := Search{List: list, Meter: new(work.Meter)}
			if _, _, err := s.Redact(Message{Data: data}); err != nil {
				b.Fatal(err)
			}
			spent += s.Meter.Spent()
		}
		b.ReportMetric(float64(b.Elapsed())/float64(spent), "ns/unit")
	})
}

func BenchmarkAllDetectors(b *testing.B) {
	prose, source := textOf(b, "docs/*/*.md"), textOf(b, "pkg/internal/*/*.go")
	for _, size := range []int{64 << 10, 1 << 20, 14 << 20} {
		name := fmt.Sprintf("/%dKiB", size>>10)
		measure(b, "prose"+name, textResult(repeatedTo(size, prose)))
		measure(b, "source"+name, textResult(repeatedTo(size, source)))
		measure(b, "JSON in a text"+name, textResult(rows(size)))
		measure(b, "structuredContent"+name, resultOf(`"structuredContent":{"rows":`+rows(size)+`}`))
	}
}

func BenchmarkDearest(b *testing.B) {
	const size = 1 << 20
	for name, text := range map[string]string{
		"backslashes": `\`, "escaped lines": "\\n\n", "units": `\u0041`, "digits": "4111 ", "addresses": "ann@example.com ", "brackets": "{",
		"lists": "[]", "lists with a find": `["ann@example.com"]`, "unclosed lists": `[[[[[[[[1x`, "prefixes": "sk-eyJ://",
	} {
		measure(b, name, textResult(repeatedTo(size, text)+" ann@example.com"))
	}
	measure(b, "numbers", resultOf(`"a":[`+strings.Repeat("1,", size/2)+`1]`), `x`)
	measure(b, "members", resultOf(strings.Repeat(`"\n":"\n",`, size/10)+`"a":1`))
	measure(b, "a pattern with a first letter", textResult(repeatedTo(size, "some words ")+"EMP-123456"), `\bEMP-\d{6}`)
	measure(b, "a pattern with none", textResult(repeatedTo(size, "some words ")+"a.corp"), `[a-z]+\.corp`)
}
