package learn

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/mask"
)

// headroom multiplies every peak. A burst that a window's edge divided still fits in one window.
const headroom = 2

// How many calls must have given an argument before its values are held to what they were.
const (
	enoughCalls   = 10
	callsToChoice = 5
	enoughTexts   = 30
)

// The least that a learnt bound allows.
const (
	leastCalls = 5
	leastItems = 10
	leastChars = 1000
)

// What the words of an argument's name say of its values.
var (
	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	namesPath = regexp.MustCompile(`_((file|dir|root|work)?(path|dir)s?|file(name)?s?|folders?|director(y|ies)|cwd|root|source|destination|src|dest)_`)
	// namesOne is a value that tells one thing, place or moment from the next.
	namesOne = regexp.MustCompile(`_(u?u?ids?|number|no|sha|hash|ref|cursor|page|offset|skip|index|line|start|end|from|after|before|since|until|` +
		`time|timestamp|ts|date|day|month|year|version|revision|port|seed|lat|lng|lon|latitude|longitude|x|y)_`)
	// namesTrial is a flag that does less when it is set.
	namesTrial = regexp.MustCompile(`_(dry_?run|preview|simulate|read_?only)_`)
	// namesPrivate is what people write, and what is said of them.
	namesPrivate = regexp.MustCompile(`_(q|query|search|patterns?|globs?|filters?|keywords?|terms?|text|message|msg|body|contents?|title|subject|comment|notes?|description|summary|prompt|` +
		`sql|command|code|value|data|input|reason|names?|user(name)?s?|login|author|assignees?|reviewers?|customer|patient|recipients?|to|cc|bcc|e?mail|` +
		`phone|address|city|zip|account|card|cvv|cvc|ssn|iban|pin|otp|age|salary|pass(word|phrase)?|secret|token|key)_`)
)

// demand is what is to be required of one argument.
type demand struct {
	path       string
	conditions []*tree.Node
	evidence   string
	// tried has the folders or hosts that only failed calls named.
	tried []string
}

// place is where an argument lies in a tool's calls.
type place struct {
	path string
	// name is the words of the last key, each between underscores.
	name string
	// optional is set if some call had no value here.
	optional, inList bool
	calls            int
}

// demands returns what every call has met at and below the argument.
func (a *Argument) demands(at place) (all []demand) {
	if a == nil || a.Unfit || a.Calls == 0 {
		return nil
	}
	at.optional = at.optional || a.Gaps || a.Calls < at.calls
	if d := a.demand(at); len(d.conditions) > 0 {
		all = append(all, d)
	}
	for _, key := range sortedKeys(a.Members) {
		member, below := a.Members[key], at
		if a.Kind == tree.Array {
			below.path, below.inList = at.path+eachItem, true
		} else {
			// Which elements of a list lacked a key is not known.
			below.path, below.name, below.optional = at.path+"."+member.Key, wordsOf(member.Key), at.optional || at.inList
		}
		if !mask.NamesKey(member.Key) || a.Kind == tree.Array {
			all = append(all, member.demands(below)...)
		}
	}
	return all
}

func wordsOf(key string) string {
	return "_" + strings.ToLower(strings.ReplaceAll(wordStart.ReplaceAllString(key, "${1}_$2"), "-", "_")) + "_"
}

func (a *Argument) demand(at place) demand {
	d := demand{path: at.path}
	add := func(op string, value *tree.Node) {
		condition := object().Add("path", text(at.path)).Add("op", text(op)).Add("value", value)
		if at.optional {
			condition.Add("if_absent", boolean("true"))
		}
		d.conditions = append(d.conditions, condition)
	}
	telling := !namesOne.MatchString(at.name) && !namesPrivate.MatchString(at.name)
	switch {
	case len(a.Hosts.All) > 0:
		add("host_in", texts(a.Hosts.All))
		d.evidence, d.tried = "was a URL on "+these(len(a.Hosts.All), "host"), a.Hosts.Tried
	case a.isPath(at):
		add("under", texts(a.Folders.All))
		d.evidence, d.tried = "was under "+these(len(a.Folders.All), "folder"), a.Folders.Tried
	case a.Kind == tree.Bool && len(a.Choices) == 1 && a.Calls >= enoughCalls && (a.Choices["true"] > 0 || !namesTrial.MatchString(at.name)):
		add("eq", boolean(sortedKeys(a.Choices)[0]))
		d.evidence = "was " + sortedKeys(a.Choices)[0]
	case a.Kind == tree.String && telling && !namesPath.MatchString(at.name) && a.isChoice():
		add("in", texts(sortedKeys(a.Choices)))
		d.evidence = "had " + these(len(a.Choices), "value")
	case a.Kind == tree.Number && telling && !a.Unranged && a.Calls >= enoughCalls:
		add("gte", number(decimal(-roundUp(-a.Least*headroom))))
		add("lte", number(decimal(roundUp(a.Most*headroom))))
		d.evidence = fmt.Sprintf("was from %s to %s", decimal(a.Least), decimal(a.Most))
		return d.given(a, at, "The range reaches from 0 to twice as far, rounded up.")
	case a.Kind == tree.Array && a.Calls >= enoughCalls:
		add("max_items", number(strconv.Itoa(max(a.Longest*headroom, leastItems))))
		d.evidence = "had at most " + counted(a.Longest, "item")
		return d.given(a, at, fmt.Sprintf("The bound is twice that, and at least %d.", leastItems))
	case a.Kind == tree.String && a.Calls >= enoughTexts:
		add("max_chars", number(decimal(max(roundUp(float64(a.Longest*headroom)), leastChars))))
		d.evidence = "had at most " + counted(a.Longest, "character")
		return d.given(a, at, fmt.Sprintf("The bound is twice that, rounded up, and at least %d.", leastChars))
	}
	return d.given(a, at, "")
}

// given makes sentences of the evidence.
func (d demand) given(a *Argument, at place, headroom string) demand {
	calls := "In all " + counted(a.Calls, "call")
	if a.Calls == 1 {
		calls = "In the one call"
	}
	if a.Calls < at.calls {
		calls += " that gave it"
	}
	d.evidence = strings.TrimSpace(fmt.Sprintf("%s, %s %s. %s", calls, at.path, d.evidence, headroom))
	return d
}

// isPath asks the name too, since "/giphy cats" and "hello" are paths by their form.
func (a *Argument) isPath(at place) bool {
	switch {
	case len(a.Folders.All) == 0:
		return false
	case !a.Folders.Loose:
		return namesPath.MatchString(at.name) || !namesPrivate.MatchString(at.name)
	}
	// The last word tells file_path from file_content, and a slash tells a source folder from a source language.
	last := at.name[strings.LastIndexByte(at.name[:len(at.name)-1], '_'):]
	vague := slices.Contains([]string{"_source_", "_destination_", "_src_", "_dest_", "_root_"}, last)
	return namesPath.MatchString(last) && (!vague || slices.ContainsFunc(a.Folders.All, func(folder string) bool { return strings.Contains(folder, "/") }))
}

// isChoice reports whether the values came often enough, and each more than once, to be all that there are.
func (a *Argument) isChoice() bool {
	for _, calls := range a.Choices {
		if calls == 1 {
			return false
		}
	}
	return len(a.Choices) > 0 && a.Calls >= max(enoughCalls, callsToChoice*len(a.Choices))
}

// roundUp returns the next whole number that has at most two leading digits, or 0 for what is not above 0.
func roundUp(n float64) float64 {
	unit := 1.0
	for n > 100*unit {
		unit *= 10
	}
	return math.Ceil(max(n, 0)/unit) * unit
}

func decimal(n float64) string {
	if n == 0 {
		return "0" // and not -0
	}
	return strconv.FormatFloat(n, 'f', -1, 64)
}
