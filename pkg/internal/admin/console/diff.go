package console

import (
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

type diffLine struct{ Class, Text string }

func diffLines(unified string) []diffLine {
	var lines []diffLine
	// What precedes the first hunk only names the two sides.
	if i := strings.Index(unified, "\n@@"); i >= 0 && strings.HasPrefix(unified, "---") {
		unified = unified[i+1:]
	}
	for line := range strings.Lines(unified) {
		class := map[byte]string{'+': "added", '-': "removed", '@': "hunk"}[line[0]]
		lines = append(lines, diffLine{class, plain.Text(line)})
	}
	return lines
}
