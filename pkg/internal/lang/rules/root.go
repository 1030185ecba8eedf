package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// root is what a path starts from, or a set of those.
type root uint8

const (
	rootArgs root = 1 << iota
	rootCaller
	rootResult
)

const callerPerson = "caller.person"

func rootNamed(word string) root {
	switch word {
	case "args":
		return rootArgs
	case "caller":
		return rootCaller
	case "result":
		return rootResult
	}
	return 0
}

// callerPath reads a path that starts with caller.
func callerPath(text string) (Path, error) {
	p := Path{Text: tree.Keyword(text), root: rootCaller}
	key, each := strings.CutSuffix(strings.TrimPrefix(p.Text, "caller."), "[*]")
	if key != "groups" && (each || key != "label" && key != "person") {
		return Path{}, errors.New(adviseCaller(p.Text))
	}
	p.steps = []step{keyStep(key)}
	if each {
		p.steps = append(p.steps, step{index: everyElement})
	}
	return p, nil
}

func (p Path) readsGroups() bool { return p.root == rootCaller && p.steps[0].key == "groups" }

// isWhole reports whether the path is args or caller.groups, which per takes as one value.
func (p Path) isWhole() bool {
	return p.root == rootArgs && len(p.steps) == 0 || p.readsGroups() && len(p.steps) == 1
}

// wrongRoot says what to write in place of a path that starts with none of roots. It never
// suggests an argument for what an agent must not be able to choose.
func wrongRoot(text string, roots root) error {
	bare := text
	for _, prefix := range []string{"$.", "request.", "context.", "ctx."} {
		bare = strings.TrimPrefix(bare, prefix)
	}
	word := tree.Keyword(bare[:strings.IndexAny(bare+".", ".[")])
	among := func(words string) bool { return slices.Contains(strings.Fields(words), word) }
	switch {
	case word == "args" && roots&rootArgs == 0:
		return errors.New("no argument can stand in value_from, or in the rule of a resource; " + adviseCaller(""))
	case among("caller grant person user agent identity principal subject client key token auth jwt claims label group groups role roles email"):
		if roots&rootCaller == 0 {
			return errors.New("only arguments can stand here, and the caller is none")
		}
		return errors.New(adviseCaller(bare))
	case among("time now clock date datetime timestamp hour hours minute day days weekday today zone timezone"):
		return errors.New(`the time is not a path; test it with a condition like {"during": {"days": "mon-fri", "hours": "09:00-18:00", "zone": "Europe/Berlin"}}`)
	case among("result results response output reply structuredcontent"):
		return errors.New(`a call is judged before it has a result; a tool's "mark" can keep a result's values, as in "per": ["result.items[*].id"], for a later call to test with "marked"`)
	case among("mark marks marked state session history previous"):
		return errors.New(`what an agent has done is not a path; set a "mark" and test it with a condition like {"marked": "private"}, or count calls with "limits"`)
	case roots&rootArgs == 0:
		return errors.New(adviseCaller(bare))
	case among("tool server bundle tenant method"):
		return errors.New(`it must start with args; a rule's tools are chosen by its name under "tools", and its server by where the policy is pushed`)
	}
	for _, prefix := range []string{"args.", "arg.", "arguments.", "params."} {
		bare = strings.TrimPrefix(bare, prefix)
	}
	return fmt.Errorf("it must start with args; did you mean %s?", tree.Quote("args."+bare))
}

func adviseCaller(text string) string {
	const all = "the caller's paths are caller.label, caller.person and caller.groups"
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(strings.ToLower(text), part) })
	}
	switch {
	case has("group", "role"):
		return all + `; did you mean "caller.groups"?`
	case has("person", "user", "mail", "address"):
		return all + `; did you mean "caller.person"?`
	case has("label", "grant", "agent", "name"):
		return all + `; did you mean "caller.label"?`
	}
	return all
}

// posesAsCaller reports whether the path is an argument that was surely meant to be the caller or the time.
func (p Path) posesAsCaller() bool {
	return slices.Contains([]string{
		"args.grant.label", "args.grant.id", "args.caller.label", "args.caller.person", "args.caller.groups", "args.caller.groups[*]", "args.time.hour",
	}, p.Text)
}

// readsEnvelope reports whether the path was surely written for the JSON-RPC result around a tool's own JSON.
func (p Path) readsEnvelope() bool {
	inText := strings.HasPrefix(p.Text, "result.content[") && strings.HasSuffix(p.Text, "].text")
	return inText || p.root == rootResult && len(p.steps) > 0 && p.steps[0].loose == "structuredcontent"
}

// subject names the path at the start of a sentence.
func (p Path) subject() string {
	switch {
	case p.root != rootArgs:
		return p.Text
	case len(p.steps) == 0:
		return "The arguments"
	}
	return "The argument " + p.Text
}

func describePaths(paths []Path) string {
	words := make([]string, len(paths))
	for i, p := range paths {
		if words[i] = p.Text; p.Text == "args" {
			words[i] = "tool and set of arguments"
		}
	}
	return strings.Join(words, " and ")
}
