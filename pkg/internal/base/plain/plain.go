// Package plain keeps other people's text inert and short, wherever it is shown
// or stored.
package plain

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Mark ends a text that was cut.
const Mark = "…"

// Cut returns s if it has at most limit bytes, and otherwise its start and Mark
// within that many.
func Cut(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	end := max(limit-len(Mark), 0)
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + Mark
}

// Hidden reports whether r steers a terminal or the direction of text, or does
// not show at all.
func Hidden(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Other_Default_Ignorable_Code_Point)
}

// Line returns s with every hidden character, line breaks included, written as
// its JSON escape. Within a line of JSON the result is therefore the same JSON.
func Line(s string) string { return escape(s, Hidden) }

// Text is Line for text of several lines: it keeps line feeds and tabs.
func Text(s string) string {
	return escape(strings.ReplaceAll(s, "\r\n", "\n"), func(r rune) bool { return r != '\n' && r != '\t' && Hidden(r) })
}

func escape(s string, hidden func(rune) bool) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, hidden) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		switch {
		case !hidden(r):
			b.WriteRune(r)
		case r > 0xffff:
			fmt.Fprintf(&b, `\u%04x\u%04x`, 0xd800+(r-0x10000)>>10, 0xdc00+(r-0x10000)&0x3ff)
		default:
			fmt.Fprintf(&b, `\u%04x`, r)
		}
	}
	return b.String()
}

// formula finds where one starts. In many countries, spreadsheets begin a cell at each semicolon.
var formula = regexp.MustCompile(`(^|;)(["\pZ]*[-=+@＝＋－＠])`)

// Cell returns s as a CSV cell that a spreadsheet shows and does not run.
func Cell(s string) string { return formula.ReplaceAllString(Line(s), "$1'$2") }

// UnixLines returns s with every line ending in a line feed alone.
func UnixLines(s string) string { return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(s) }

// Sentence ends an author's text so that another sentence can follow it.
func Sentence(text string) string {
	text = strings.TrimSpace(text)
	if strings.TrimRight(text, ".!?。") == text {
		return text + "."
	}
	return text
}
