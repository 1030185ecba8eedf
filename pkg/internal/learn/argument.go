package learn

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/mask"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
)

// The bounds on what is kept of one argument.
const (
	maxMembers = 40
	maxDepth   = 4
	maxChoices = 8
	// eachItem is the key under which a list has its elements.
	eachItem = "[*]"
)

var (
	plainKey = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,39}$`)
	// choice is what a value of a small set looks like: one word, such as eu-west-1, acme/site or #general.
	choice   = regexp.MustCompile(`^#?[A-Za-z][A-Za-z0-9_./-]{0,39}$`)
	serialNo = regexp.MustCompile(`\d{3}`)
)

// Argument is what the values at one path had in common, as far as a condition could say it.
type Argument struct {
	// Key is how the calls spelt it.
	Key string
	// Kind is that of every value. Unfit is set once they differ, or a call is one that no
	// condition on this path or below could judge.
	Kind  tree.Kind
	Unfit bool
	// Calls counts those that gave a value, and LastCall tells them apart.
	Calls, LastCall int
	// Gaps is set if a value was null, or a list empty.
	Gaps bool
	// Members has an object's by their loose keys, and a list's under eachItem.
	Members map[string]*Argument

	// Longest is in characters or in items.
	Longest int
	// Least and Most are those of numbers, unless Unranged.
	Least, Most float64
	Unranged    bool
	// Choices counts the calls with each value, unless Varied.
	Choices map[string]int
	Varied  bool
	Folders Folders
	Hosts   Hosts
}

// observe adds the arguments of the use's latest call.
func (r *Run) observe(use *Use, c call) {
	if use.Args == nil {
		use.Args = new(Argument)
	}
	if c.Kept != nil {
		r.LastValues = c.Time
	} else if len(c.Args) > 0 || c.Cut {
		use.Blind, use.BlindUntil = use.Blind+1, c.Time
	}
	recorded, err := tree.ParseJSON(c.request.Args)
	if err != nil || recorded.Get("args") == nil {
		use.Args.Unfit = true
		return
	}
	r.addValue(use.Args, recorded.Get("args"), origin{use.Calls, c.failed()}, 0)
	for _, path := range items(recorded.Get("not_kept")) {
		r.addUnknown(use.Args, strings.TrimPrefix(path.Text, "args"), 0)
	}
}

// member returns nil where nothing more is to be learnt. A key that looks like another
// makes a condition on either refuse the call.
func (r *Run) member(parent *Argument, key string, depth int) *Argument {
	const longestKey = 100
	loose := rules.Loose(key)
	if parent.Unfit || depth >= maxDepth || len(loose) > longestKey {
		return nil
	}
	a := parent.Members[loose]
	if a == nil {
		if len(parent.Members) >= maxMembers || r.Arguments >= maxArguments {
			parent.Unfit = true
			return nil
		}
		if parent.Members == nil {
			parent.Members = map[string]*Argument{}
		}
		a = &Argument{Key: key, Unfit: !plainKey.MatchString(key) && (key != eachItem || parent.Kind != tree.Array) || mask.LooksGenerated(key)}
		if a.Unfit {
			a.Key = ""
		}
		parent.Members[loose] = a
		r.Arguments++
	}
	a.Unfit = a.Unfit || a.Key != key
	return a
}

// addUnknown follows the rest of a path to a value that was not kept.
func (r *Run) addUnknown(a *Argument, rest string, depth int) {
	switch {
	case a == nil:
	case strings.HasPrefix(rest, "."):
		end := 1 + strings.IndexAny(rest[1:]+".", ".[")
		r.addUnknown(r.member(a, rest[1:end], depth), rest[end:], depth+1)
	case strings.HasPrefix(rest, "[") && !strings.HasPrefix(rest, `["`):
		_, rest, _ = strings.Cut(rest, "]")
		r.addUnknown(r.member(a, eachItem, depth), rest, depth+1)
	default:
		a.Unfit = true
	}
}

// origin is the call that a value comes from.
type origin struct {
	number int
	failed bool
}

func (r *Run) addValue(a *Argument, value *tree.Node, call origin, depth int) {
	r.spent += pricePerValue
	switch {
	case a == nil || a.Unfit:
		return
	case value.Kind == tree.Null:
		a.Gaps = true
		return
	case a.Calls > 0 && a.Kind != value.Kind:
		a.Unfit = true
		return
	}
	first, again := a.Calls == 0, a.LastCall == call.number
	if a.Kind, a.LastCall = value.Kind, call.number; !again {
		a.Calls++
	}
	switch value.Kind {
	case tree.Object:
		for _, m := range value.Members {
			r.addValue(r.member(a, m.Key, depth), m.Value, call, depth+1)
		}
	case tree.Array:
		a.Longest, a.Gaps = max(a.Longest, len(value.Items)), a.Gaps || len(value.Items) == 0
		for _, item := range value.Items {
			r.addValue(r.member(a, eachItem, depth), item, call, depth+1)
		}
	case tree.Number:
		a.addNumber(value.Text, first)
	case tree.String:
		a.Longest = max(a.Longest, utf8.RuneCountInString(value.Text), utf8.RuneCountInString(norm.NFC.String(value.Text)))
		a.Folders.add(value.Text, call.failed)
		a.Hosts.add(value.Text, call.failed)
		a.addChoice(value.Text)
	case tree.Bool:
		a.addChoice(value.Text)
	case tree.Null:
	}
}

// addNumber takes a very large number for an id or a time.
func (a *Argument) addNumber(spelt string, first bool) {
	const longest, largest = 30, 1e9
	n, err := strconv.ParseFloat(spelt, 64)
	if err != nil || len(spelt) > longest || strings.ContainsAny(spelt, "eE") || max(n, -n) >= largest {
		a.Unranged = true
		return
	}
	if first {
		a.Least, a.Most = n, n
	}
	a.Least, a.Most = min(a.Least, n), max(a.Most, n)
}

func (a *Argument) addChoice(value string) {
	if _, known := a.Choices[value]; !known {
		if a.Varied || len(a.Choices) == maxChoices || !choice.MatchString(value) || serialNo.MatchString(value) || isPrivate(value) {
			a.Varied, a.Choices = true, nil
			return
		}
		if a.Choices == nil {
			a.Choices = map[string]int{}
		}
	}
	a.Choices[value]++
}
