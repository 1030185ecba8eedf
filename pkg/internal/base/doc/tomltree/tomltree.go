// Package tomltree reads TOML into a tree, and says where each value and the first
// mistake is. The tree's nesting is bounded. Dates and times become strings.
package tomltree

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

// Parse reads UTF-8 text with any line ending. Its positions carry name.
func Parse(name string, text []byte) (*tree.Node, *tree.Note) {
	text = []byte(plain.UnixLines(string(text)))
	r := &reader{text: text, cursor: tree.NewCursor(name, text), tables: map[place]*tree.Node{}, lists: map[place]*tree.Node{}}
	root := r.document()
	if r.tooDeep != nil {
		return nil, r.tooDeep
	}
	// The parser knows only the syntax. The decoder also finds keys that are defined twice.
	err := toml.Unmarshal(text, &struct{}{})
	if err == nil {
		return root, nil
	}
	mistake := &tree.Note{Pos: root.Pos, Message: strings.TrimPrefix(err.Error(), "toml: ")}
	if placed, ok := errors.AsType[*toml.DecodeError](err); ok {
		mistake.Line, mistake.Column = placed.Position()
	}
	return nil, mistake
}

// place is a key in a table.
type place struct {
	table *tree.Node
	key   string
}

type reader struct {
	text   []byte
	cursor *tree.Cursor
	// tables holds the table that a key leads to: of a list of tables, the last.
	tables  map[place]*tree.Node
	lists   map[place]*tree.Node
	tooDeep *tree.Note
}

func (r *reader) document() *tree.Node {
	root := r.cursor.At(0).New(tree.Object, "")
	table, depth := root, 0
	var parser unstable.Parser
	for parser.Reset(r.text); r.tooDeep == nil && parser.NextExpression(); {
		expression := parser.Expression()
		if expression.Kind == unstable.KeyValue {
			r.assign(table, depth, expression)
			continue
		}
		parent, last, below := r.follow(root, 0, expression.Key())
		if depth = below; expression.Kind == unstable.ArrayTable {
			table = r.appendTable(parent, last)
		} else {
			table = r.table(parent, last)
		}
	}
	return root
}

// follow returns the table that holds the last part of a dotted key, that part, and
// the depth of its value.
func (r *reader) follow(table *tree.Node, depth int, key unstable.Iterator) (*tree.Node, tree.Member, int) {
	for key.Next() {
		part := tree.Member{Pos: r.pos(key.Node()), Key: string(key.Node().Data)}
		depth++
		if !r.fits(depth) || key.IsLast() {
			return table, part, depth
		}
		table = r.table(table, part)
	}
	return table, tree.Member{}, depth
}

func (r *reader) fits(depth int) bool {
	if depth > tree.MaxDepth && r.tooDeep == nil {
		r.tooDeep = &tree.Note{Pos: r.cursor.At(0), Message: fmt.Sprintf("the file nests more than %d levels deep", tree.MaxDepth)}
	}
	return r.tooDeep == nil
}

func (r *reader) table(parent *tree.Node, key tree.Member) *tree.Node {
	at := place{parent, key.Key}
	if r.tables[at] == nil {
		r.tables[at] = key.New(tree.Object, "")
		parent.Add(key.Key, r.tables[at])
	}
	return r.tables[at]
}

func (r *reader) appendTable(parent *tree.Node, key tree.Member) *tree.Node {
	at, table := place{parent, key.Key}, key.New(tree.Object, "")
	list := r.lists[at]
	if list == nil {
		list = key.New(tree.Array, "")
		parent.Add(key.Key, list)
	}
	list.Items, r.lists[at], r.tables[at] = append(list.Items, table), list, table
	return table
}

func (r *reader) assign(table *tree.Node, depth int, pair *unstable.Node) {
	parent, member, depth := r.follow(table, depth, pair.Key())
	member.Value = r.value(pair.Value(), depth)
	parent.Members = append(parent.Members, member)
}

func (r *reader) value(v *unstable.Node, depth int) *tree.Node {
	n := r.pos(v).New(tree.String, string(v.Data))
	switch v.Kind {
	case unstable.Array:
		n.Kind = tree.Array
		for items := v.Children(); items.Next() && r.fits(depth+1); {
			n.Items = append(n.Items, r.value(items.Node(), depth+1))
		}
	case unstable.InlineTable:
		n.Kind = tree.Object
		for pairs := v.Children(); pairs.Next() && r.fits(depth+1); {
			r.assign(n, depth, pairs.Node())
		}
	case unstable.Bool:
		n.Kind = tree.Bool
	case unstable.Integer, unstable.Float:
		n.Kind, n.Text = number(n.Text)
	default:
	}
	return n
}

// number respells a number as JSON has it. JSON has no inf and nan, so they are strings.
func number(text string) (tree.Kind, string) {
	if whole, err := strconv.ParseInt(text, 0, 64); err == nil {
		return tree.Number, strconv.FormatInt(whole, 10)
	}
	if strings.Contains(text, "n") {
		return tree.String, text
	}
	return tree.Number, strings.TrimPrefix(strings.ReplaceAll(text, "_", ""), "+")
}

// pos gives a list, which the parser does not place, the position of what is before it.
func (r *reader) pos(n *unstable.Node) tree.Pos { return r.cursor.At(int(n.Raw.Offset)) }
