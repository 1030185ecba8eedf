// Package risk rates MCP tools by what they can do, and recommends a policy.
//
// It is deterministic and does no I/O: the same definitions always give the
// same report. It judges only what a server says about its tools, so it cannot
// see through a server that lies. Within that limit it errs upwards: every
// source of evidence may raise a rating, none lowers one, and doubt never gives
// Read. Text quoted from a server is cut short and made printable; a face that
// shows it must still escape it for its own medium.
package risk

import (
	"fmt"
	"slices"
	"strings"
)

// Category is the kind of access that a tool gives.
type Category string

// The categories.
const (
	Read        Category = "Read"
	Other       Category = "Other"
	Write       Category = "Write"
	Execute     Category = "Execute"
	Financial   Category = "Financial"
	Destructive Category = "Destructive"
)

// Categories returns every category, mildest first. Of the two critical ones
// Destructive comes last, since its rule is the tighter.
func Categories() []Category { return []Category{Read, Other, Write, Execute, Financial, Destructive} }

// rank orders categories; the empty one, for no finding, is below all.
func (c Category) rank() int { return slices.Index(Categories(), c) }

// Severity returns how much harm a tool of this category can do.
func (c Category) Severity() Severity {
	switch c {
	case Read, Other:
		return Low
	case Write:
		return Medium
	case Execute:
		return High
	default:
		return Critical
	}
}

// Severity is how much harm a tool can do.
type Severity string

// The severities.
const (
	Low      Severity = "low"
	Medium   Severity = "medium"
	High     Severity = "high"
	Critical Severity = "critical"
)

func severities() []Severity { return []Severity{Low, Medium, High, Critical} }

func (s Severity) rank() int { return slices.Index(severities(), s) }

// AtLeast reports whether s is as severe as other, or more.
func (s Severity) AtLeast(other Severity) bool { return s.rank() >= other.rank() }

// ParseSeverity reads a severity in any letter case.
func ParseSeverity(text string) (Severity, error) { return oneOf("severity", text, severities()) }

// ParseCategory reads a category in any letter case.
func ParseCategory(text string) (Category, error) { return oneOf("category", text, Categories()) }

func oneOf[T ~string](kind, text string, values []T) (T, error) {
	names := make([]string, len(values))
	for i, value := range values {
		if strings.EqualFold(strings.TrimSpace(text), string(value)) {
			return value, nil
		}
		names[i] = string(value)
	}
	return "", fmt.Errorf("%q is not a %s; use one of %s", text, kind, strings.Join(names, ", "))
}
