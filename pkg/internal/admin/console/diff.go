package console

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

// diffLine is a line of a unified diff, without its line break.
type diffLine struct {
	Class, Sign string
	Pieces      []diffPiece
}

type diffPiece struct {
	Text string
	// Marked is set for words that the other side does not have at this place.
	Marked bool
}

func diffLines(unified string) []diffLine {
	var lines []diffLine
	// What precedes the first hunk only names the two sides.
	if i := strings.Index(unified, "\n@@"); i >= 0 && strings.HasPrefix(unified, "---") {
		unified = unified[i+1:]
	}
	for line := range strings.Lines(plain.Text(unified)) {
		class, sign := map[byte]string{'+': "added", '-': "removed", '@': "hunk"}[line[0]], ""
		if class == "added" || class == "removed" {
			sign = line[:1]
		}
		lines = append(lines, diffLine{class, sign, []diffPiece{{Text: strings.TrimSuffix(line[len(sign):], "\n")}}})
	}
	for rest := lines; len(rest) > 0; {
		removed := leading(rest, "removed")
		added := leading(rest[len(removed):], "added")
		if len(removed) > 0 && len(added) > 0 {
			markWords(removed, added)
		}
		rest = rest[max(len(removed)+len(added), 1):]
	}
	return lines
}

func leading(lines []diffLine, class string) []diffLine {
	if end := slices.IndexFunc(lines, func(line diffLine) bool { return line.Class != class }); end >= 0 {
		return lines[:end]
	}
	return lines
}

// markWords compares lines with those that take their place. The library stops looking
// after a hundred differences, and takes the rest for one, so the work is linear.
func markWords(removed, added []diffLine) {
	before, after := wordsOf(removed), wordsOf(added)
	gone, fresh := make([]bool, len(before)), make([]bool, len(after))
	for _, d := range lcs.DiffLines(before, after) {
		copy(gone[d.Start:], slices.Repeat([]bool{true}, d.End-d.Start))
		copy(fresh[d.ReplStart:], slices.Repeat([]bool{true}, d.ReplEnd-d.ReplStart))
	}
	setPieces(removed, before, gone)
	setPieces(added, after, fresh)
}

var diffWord = regexp.MustCompile(`\\u[[:xdigit:]]{4}|\\.|[\pL\pM\pN_]+| +|.`)

// wordsOf ends each line with the word "\n".
func wordsOf(lines []diffLine) (words []string) {
	for _, line := range lines {
		words = append(append(words, diffWord.FindAllString(line.Pieces[0].Text, -1)...), "\n")
	}
	return words
}

func setPieces(lines []diffLine, words []string, marked []bool) {
	at := 0
	for i := range lines {
		lines[i].Pieces = nil
		if strings.HasPrefix(words[at], " ") {
			marked[at] = false // Indentation is no word.
		}
		for words[at] != "\n" {
			start := at
			for words[at] != "\n" && marked[at] == marked[start] {
				at++
			}
			lines[i].Pieces = append(lines[i].Pieces, diffPiece{strings.Join(words[start:at], ""), marked[start]})
		}
		at++
	}
}

// maxPolicyDiff keeps a page with two of them within what Lambda can answer.
const maxPolicyDiff = 128 << 10

// policyDiff is how the rules of two versions differ.
type policyDiff struct {
	// Text is a unified diff whose every hunk is headed by the tool or the setting that it is in.
	Text string
	// Unshown names the tools and settings that differ too, and that Text lacks in whole or in part.
	Unshown []string
	// Lost is set if the stored rules of either version are damaged.
	Lost bool
}

var hunkHeader = regexp.MustCompile(`(?m)^@@.*`)

func comparePolicies(before, after []byte) policyDiff {
	was, now := partsOf(before), partsOf(after)
	if was == nil || now == nil {
		return policyDiff{Lost: true}
	}
	var text strings.Builder
	var unshown []string
	either := maps.Clone(was)
	maps.Copy(either, now)
	for _, name := range slices.Sorted(maps.Keys(either)) {
		if was[name] == now[name] {
			continue
		}
		room, hunks := max(maxPolicyDiff-text.Len(), 0), ""
		if room > 0 {
			_, hunks, _ = strings.Cut(udiff.Unified("before", "after", indented(was[name]), indented(now[name])), "+++ after\n")
			hunks = hunkHeader.ReplaceAllLiteralString(hunks, "@@ "+plain.Cut(name, 200))
			text.WriteString(plain.Cut(hunks, room))
		}
		if room == 0 || len(hunks) > room {
			unshown = append(unshown, name)
		}
	}
	return policyDiff{Text: text.String(), Unshown: unshown}
}

// partsOf returns the JSON of each setting and each tool's rule, or nil if there is no document.
func partsOf(document []byte) map[string]string {
	root, err := tree.ParseJSON(document)
	if err != nil {
		return nil
	}
	parts := map[string]string{}
	for _, m := range root.Members {
		if m.Key != "tools" {
			parts["setting "+m.Key] = string(m.Value.JSON())
			continue
		}
		for _, tool := range m.Value.Members {
			parts["tool "+plain.Line(tool.Key)] = string(tool.Value.JSON())
		}
	}
	return parts
}

func indented(part string) string {
	if part == "" {
		return ""
	}
	return plain.JSON([]byte(part))
}
