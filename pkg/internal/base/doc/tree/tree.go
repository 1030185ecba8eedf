// Package tree holds a JSON-shaped document in which every value knows where it
// was written. Numbers keep their spelling, and an object keeps repeated keys,
// so that a reader can report them.
package tree

import (
	"slices"
	"strconv"
	"strings"
)

// MaxDepth bounds the nesting of a user's file, and with it the recursion of all
// that reads its tree.
const MaxDepth = 128

// Kind is a JSON type.
type Kind int

// The JSON types.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

// String names the kind as a message would: "a list".
func (k Kind) String() string {
	return [...]string{"null", "true or false", "a number", "a string", "a list", "an object"}[k]
}

// Pos is a place in a file. Line and Column count from 1, in characters, and are 0 when unknown.
type Pos struct {
	File         string
	Line, Column int
}

// Node is one value.
type Node struct {
	Pos
	Kind Kind
	// Text is a string's content, or the JSON spelling of a number or boolean.
	Text    string
	Items   []*Node
	Members []Member
}

// Member is one entry of an object. Pos is that of its key.
type Member struct {
	Pos
	Key   string
	Value *Node
}

// Keyword is the form in which keys and fixed words are compared.
func Keyword(s string) string { return strings.ToLower(strings.TrimSpace(s)) }

// Get returns the value of the first member whose key is this keyword, or nil.
// A nil node has no members.
func (n *Node) Get(keyword string) *Node {
	if n == nil {
		return nil
	}
	for _, m := range n.Members {
		if Keyword(m.Key) == keyword {
			return m.Value
		}
	}
	return nil
}

// Add appends a member, unless value is nil, and returns n.
func (n *Node) Add(key string, value *Node) *Node {
	if value != nil {
		n.Members = append(n.Members, Member{Pos: value.Pos, Key: key, Value: value})
	}
	return n
}

// Append adds one or more items to the list under keyword, which it makes if need be.
func (n *Node) Append(keyword string, items ...*Node) {
	list := n.Get(keyword)
	if list == nil {
		list = items[0].New(Array, "")
		n.Add(keyword, list)
	}
	if list.Kind == Null {
		list.Kind = Array
	}
	list.Items = append(list.Items, items...)
}

// Remove deletes the members whose key is this keyword.
func (n *Node) Remove(keyword string) {
	n.Members = slices.DeleteFunc(n.Members, func(m Member) bool { return Keyword(m.Key) == keyword })
}

// New returns a node that reports this position as its own.
func (p Pos) New(kind Kind, text string) *Node { return &Node{Pos: p, Kind: kind, Text: text} }

// Describe names the value for a message.
func (n *Node) Describe() string {
	switch n.Kind {
	case String:
		return Quote(n.Text)
	case Number, Bool:
		return Clip(n.Text)
	default:
		return n.Kind.String()
	}
}

// Quote makes a user's text safe to show, and short.
func Quote(s string) string { return strconv.Quote(Clip(s)) }

// Clip cuts a text that is too long for a message.
func Clip(s string) string {
	const longest = 120
	if len(s) <= longest {
		return s
	}
	return strings.ToValidUTF8(s[:longest], "") + "…"
}
