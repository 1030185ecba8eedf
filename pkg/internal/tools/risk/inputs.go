package risk

import (
	"encoding/json"
	"slices"
	"strings"
)

// maxSuggestions keeps the record of a tool with a huge schema readable.
const maxSuggestions = 8

// The kinds of risky input.
const (
	pathInput   = "path"
	urlInput    = "url"
	shellInput  = "shell"
	sqlInput    = "sql"
	amountInput = "amount"
)

// inputKind returns the kind of risky value that an argument holds, or "".
func (c *Classifier) inputKind(p property) string {
	words := nameWords(p.name)
	if len(words) == 0 || len(p.choices) > 0 || p.kind == "boolean" || p.kind == "object" {
		return ""
	}
	last, about := words[len(words)-1], proseWords(p.description)
	switch {
	case c.words["input-amount"].has(last):
		return amountInput
	case p.kind == "number" || p.kind == "integer":
		return ""
	case p.format == "uri" || p.format == "url":
		return urlInput
	case (last == "query" || last == "statement") && slices.Contains(about, "sql"):
		return sqlInput
	case last == "source" || last == "destination":
		if len(about) == 0 && len(words) == 1 || c.words["input-path"].hasAny(about) {
			return pathInput
		}
	}
	for _, kind := range []string{pathInput, urlInput, shellInput, sqlInput} {
		if c.words["input-"+kind].has(last) {
			return kind
		}
	}
	return ""
}

func (c *Classifier) suggestions(t Tool) []Suggestion {
	found := []Suggestion{}
	for _, p := range t.properties {
		kind := c.inputKind(p)
		if kind == "" || len(found) == maxSuggestions || len(p.path) > maxQuote || strings.ContainsFunc(p.path, invisible) {
			continue
		}
		op, value, why := suggestedCondition(kind)
		demand := predicate{Conditions: []condition{{Path: p.path, Op: op, Value: json.RawMessage(value)}}}
		if kind == sqlInput {
			demand.Conditions = append(demand.Conditions, condition{p.path, "max_chars", json.RawMessage("10000")})
		}
		// A limit counts calls, so one call with a long list would get round it.
		if list, isList := strings.CutSuffix(p.path, "[*]"); isList {
			demand.Conditions = append(demand.Conditions, condition{list, "max_items", json.RawMessage("100")})
		}
		found = append(found, Suggestion{Argument: p.path, Kind: kind, Why: why, Rule: encode(rule{Require: []predicate{demand}})})
	}
	return found
}

func suggestedCondition(kind string) (op, value, why string) {
	switch kind {
	case pathInput:
		return "under", `["/path/to/project"]`, "Keep it to the folders that the agent works in."
	case urlInput:
		return "host_in", `["example.com"]`, "Keep it to hosts that you trust: a URL can carry data out, or reach an internal service."
	case shellInput:
		return "in", `["git status"]`, "List the exact commands: no pattern of forbidden words holds against a shell."
	case sqlInput:
		return "regex", `"(?i)^\\s*select\\s[^;]*;?\\s*$"`, "Allow one SELECT, and give the server a read-only database role as well: a SELECT can call functions."
	default:
		return "lte", `100`, "Cap each call, in the unit that the server uses; a limit with increment_from caps the day."
	}
}
