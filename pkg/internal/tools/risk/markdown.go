package risk

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

// Markdown returns a report as a document. All that came from the server is in
// code spans or blocks, where no renderer makes a link, image or tag of it.
func Markdown(r Report) string {
	var b strings.Builder
	fmt.Fprintf(&b, "# Risk report: grade %s\n\n", r.Grade)
	for _, f := range Facts(r) {
		if f.Label != "Grade" && f.Label != "Tools" && f.Label != "Auth" {
			f.Text = span(f.Text)
		}
		fmt.Fprintf(&b, "- **%s** %s\n", f.Label, f.Text)
	}
	writeFlags(&b, r.Flags)
	tools := WorstFirst(r.Tools)
	b.WriteString("\n| Tool | Category | Severity | Verdict | Flags |\n|---|---|---|---|---|\n")
	for _, t := range tools {
		fmt.Fprintf(&b, "| %s | %s | %s | %s | %s |\n", cell(t.Name), t.Category, t.Severity, t.Verdict, FlagKinds(t.Flags))
	}
	fmt.Fprintf(&b, "\n## Policy (%s)\n\n%s", r.Profile, block(r.Policy))
	for _, t := range tools {
		writeTool(&b, t)
	}
	return b.String()
}

func writeTool(b *strings.Builder, t Record) {
	fmt.Fprintf(b, "\n## %s\n\n", span(t.Name))
	if t.Description != "" {
		fmt.Fprintf(b, "%s\n\n", span(t.Description))
	}
	fmt.Fprintf(b, "**%s, %s.** %s\n\n", t.Category, t.Severity, t.Why)
	for _, e := range t.Evidence {
		fmt.Fprintf(b, "- **Evidence** in its %s: %s (%s)\n", e.Source, span(e.Quote), span(e.Note))
	}
	for _, a := range t.Attacks {
		fmt.Fprintf(b, "- **Attack** %s. %s\n", a.Name, a.How)
	}
	writeFlags(b, t.Flags)
	fmt.Fprintf(b, "\nRecommended: %s\n\n%s", span(t.Recommendation), block(t.Rule))
	for _, s := range t.Suggestions {
		fmt.Fprintf(b, "\nFor %s: %s\n\n%s", span(s.Argument), s.Why, block(s.Rule))
	}
}

func writeFlags(b *strings.Builder, flags []Flag) {
	for _, f := range flags {
		fmt.Fprintf(b, "- **Flag** %s %s\n", strings.ReplaceAll(f.Message, "*", `\*`), span(f.Quote))
	}
}

// FlagKinds lists the kinds of flags, for a table's cell.
func FlagKinds(flags []Flag) string {
	kinds := make([]string, len(flags))
	for i, f := range flags {
		kinds[i] = f.Kind
	}
	return strings.Join(kinds, ", ")
}

// span returns text as a code span that the text cannot close.
func span(text string) string {
	text = plain.Line(text)
	if !strings.Contains(text, "`") {
		return "`" + text + "`"
	}
	fence := "``"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + " " + text + " " + fence
}

// cell is span within a table, which a bar would end even there. Renderers
// disagree on escaped bars, so the bar is spelled out.
func cell(text string) string { return span(strings.ReplaceAll(text, "|", `\u007c`)) }

// block returns JSON as a code block. No line of JSON can be a fence.
func block(data json.RawMessage) string { return "```json\n" + plain.JSON(data) + "```\n" }
