package rules

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

// Path leads from a call's arguments, its caller or its result to none, one or, with [*], many values.
type Path struct {
	// Text is the canonical spelling.
	Text  string
	root  root
	steps []step
}

type step struct {
	key, loose string
	// index is an array's index, byKey or everyElement.
	index int
}

const (
	byKey        = -1
	everyElement = -2
	maxSteps     = 128
)

func keyStep(key string) step { return step{key, Loose(key), byKey} }

func (s step) String() string {
	switch {
	case s.index == everyElement:
		return "[*]"
	case s.index != byKey:
		return "[" + strconv.Itoa(s.index) + "]"
	case s.key == "" || strings.ContainsFunc(s.key, needsQuotes):
		return string(tree.AppendString([]byte("["), s.key)) + "]"
	default:
		return "." + s.key
	}
}

func needsQuotes(r rune) bool {
	return strings.ContainsRune(`.[]"'*\`, r) || unicode.IsSpace(r) || !unicode.IsPrint(r)
}

// ParsePath reads args, followed by any of .key, ["key"], [0] and [*].
func ParsePath(text string) (Path, error) { return parsePath(text, rootArgs) }

// parsePath reads a path that starts with one of roots.
func parsePath(text string, roots root) (Path, error) {
	text = strings.TrimSpace(text)
	end := strings.IndexAny(text+".", ".[")
	p := Path{Text: strings.ToLower(text[:end])}
	switch p.root = rootNamed(p.Text) & roots; p.root {
	case 0:
		return Path{}, wrongRoot(text, roots)
	case rootCaller:
		return callerPath(text)
	}
	for rest := text[end:]; rest != ""; {
		s, after, err := parseStep(rest)
		if err != nil {
			return Path{}, err
		}
		p.steps = append(p.steps, s)
		if len(p.steps) > maxSteps {
			return Path{}, fmt.Errorf("it has more than %d steps", maxSteps)
		}
		p.Text, rest = p.Text+s.String(), after
	}
	if p.root == rootArgs && len(p.steps) > 0 && p.steps[0].index != byKey {
		return Path{}, errors.New("args is an object, so a name comes first, as in args.items[0]")
	}
	return p, nil
}

func parseStep(text string) (s step, rest string, err error) {
	if text[0] == '.' {
		end := 1 + strings.IndexAny(text[1:]+".", ".[")
		if key := text[1:end]; key != "" && !strings.ContainsFunc(key, needsQuotes) {
			return keyStep(key), text[end:], nil
		}
		return s, "", errors.New(`a plain name must follow each dot; write every element as items[*], and an unusual name as args["a name"]`)
	}
	if strings.HasPrefix(text, `["`) {
		dec := jsontext.NewDecoder(strings.NewReader(text[1:]))
		if key, err := dec.ReadToken(); err == nil {
			if rest, ok := strings.CutPrefix(text[1+dec.InputOffset():], "]"); ok {
				return keyStep(key.String()), rest, nil
			}
		}
	}
	if inner, rest, closed := strings.Cut(text[1:], "]"); closed && text[0] == '[' {
		if inner == "*" {
			return step{index: everyElement}, rest, nil
		}
		if index, err := strconv.ParseUint(inner, 10, 31); err == nil {
			return step{index: int(index)}, rest, nil
		}
	}
	return s, "", fmt.Errorf(`%s is none of .name, ["name"], [0] and [*]`, tree.Quote(text))
}

// Argument is the name of the top-level argument that the path reads, if it reads one.
func (p Path) Argument() string {
	if p.root != rootArgs || len(p.steps) == 0 {
		return ""
	}
	return p.steps[0].key
}

func (p Path) hasWildcard() bool {
	return slices.ContainsFunc(p.steps, func(s step) bool { return s.index == everyElement })
}

// found is one place that a path leads to. Its truth is True for a value, False
// for an absent one, or else says why there is no telling.
type found struct {
	outcome
	value *value
}

// visit calls fn for each place that the path leads to, at least once, until fn returns false.
func (p Path) visit(args *Args, fn func(found) bool) {
	if p.root == rootCaller {
		args.visitCaller(p, fn)
		return
	}
	if !args.Spend(1, priceCondition) || !args.Valid() {
		fn(found{outcome: unclear("the arguments must be one JSON object, with no repeated key")})
		return
	}
	args.walk(&args.root, p.steps, fn)
}

func (a *Args) walk(v *value, steps []step, fn func(found) bool) bool {
	switch {
	case !a.Spend(1, priceCondition):
		return false
	case v != nil && v.raw == nil:
		return fn(found{outcome: outcome{truth: Unknown}})
	case v == nil || v.kind() == tree.Null:
		return fn(found{outcome: truthOf(false)})
	case len(steps) == 0:
		return fn(found{truthOf(true), v})
	case steps[0].index == byKey:
		return a.walkObject(v, steps, fn)
	default:
		return a.walkArray(v, steps, fn)
	}
}

func (a *Args) walkObject(v *value, steps []step, fn func(found) bool) bool {
	if v.kind() != tree.Object {
		return fn(found{outcome: unclear("it must lie in an object, not in " + v.kind().String())})
	}
	var next *value
	kids := a.children(v)
	for i := range kids {
		if !a.Spend(1, priceCompare+priceText*len(kids[i].key)) {
			return false
		}
		if string(kids[i].key) == steps[0].key {
			next = &kids[i]
		} else if steps[0].resembles(kids[i].key, &a.Meter) {
			a.Spend(1, priceMessage+priceURL*(len(kids[i].key)+len(steps[0].key)))
			return fn(found{outcome: unclear(fmt.Sprintf("the key %s must be spelt %q", tree.Quote(string(kids[i].key)), steps[0].key))})
		}
	}
	return a.walk(next, steps[1:], fn)
}

func (s step) resembles(key []byte, meter *work.Meter) bool {
	if len(key) > 0 && isASCII(key) && key[0] > ' ' && key[len(key)-1] > ' ' {
		return len(key) == len(s.loose) && strings.EqualFold(string(key), s.loose)
	}
	return meter.Spend(1, priceMember) && loosen(string(key), meter) == s.loose
}

func (a *Args) walkArray(v *value, steps []step, fn func(found) bool) bool {
	if v.kind() != tree.Array {
		return fn(found{outcome: unclear("it must lie in a list, not in " + v.kind().String())})
	}
	index, walked := steps[0].index, false
	for i, element := range a.elements(v) {
		if i == index {
			return a.walk(element, steps[1:], fn)
		}
		walked = index == everyElement
		if walked && !a.walk(element, steps[1:], fn) {
			return false
		}
	}
	return walked || a.walk(nil, nil, fn)
}
