package rules

import (
	"errors"
	"iter"
	"regexp/syntax"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/match"
)

// oneOrMore reads a list of strings, for which a lone string may stand.
func (r *reader) oneOrMore(n *tree.Node, what string) iter.Seq[*tree.Node] {
	if n != nil && n.Kind == tree.String {
		*n = tree.Node{Pos: n.Pos, Kind: tree.Array, Items: []*tree.Node{n.New(tree.String, n.Text)}}
	}
	return r.each(r.List(n, what))
}

// strings reads the operand of a path or host operator.
func (r *reader) strings(operand *tree.Node, what string) []*tree.Node {
	var valid []*tree.Node
	for item := range r.oneOrMore(operand, "the value") {
		if r.Name(item, what) != "" {
			valid = append(valid, item)
			r.grow(item.Pos, sizePlace+8*len(item.Text))
		}
	}
	if emptyList(operand) {
		r.Errorf(operand.Pos, "the list is empty; add %s", what)
	}
	return valid
}

func (r *reader) path(n *tree.Node, roots root) Path {
	if !r.Is(n, tree.String, "a path") {
		return Path{}
	}
	p, err := parsePath(normalizeAccents(n), roots)
	if err != nil {
		r.Errorf(n.Pos, "%s is not a path: %v", tree.Quote(n.Text), err)
		return Path{}
	}
	n.Text, r.doc.ReadsCaller = p.Text, r.doc.ReadsCaller || p.root == rootCaller
	r.grow(n.Pos, sizeStep*(1+len(p.steps))+3*len(p.Text))
	return p
}

// part reads a path that is not the arguments as a whole.
func (r *reader) part(n *tree.Node, roots root) Path {
	p := r.path(n, roots)
	if p.Text == "args" {
		r.Errorf(n.Pos, `the path must name an argument, as in args.amount; only "detect" takes all of them`)
	}
	return p
}

// number reads a number, which may be written as a string. It gives 0 for a mistake.
func (r *reader) number(n *tree.Node, what string) *apd.Decimal {
	if n.Kind == tree.String {
		if text, ok := plainNumber(strings.TrimSpace(n.Text)); ok {
			n.Kind, n.Text = tree.Number, text
		} else if strings.ContainsAny(n.Text, "0123456789") {
			r.Errorf(n.Pos, "%s must be a number, not %s; write plain digits and a decimal point, with no unit or separators", what, n.Describe())
			return new(apd.Decimal)
		}
	}
	if !r.Is(n, tree.Number, what) {
		return new(apd.Decimal)
	}
	d, ok := decimal(n.Text)
	if !ok {
		r.Errorf(n.Pos, "%s is out of range: %s", what, wantSmaller)
		return new(apd.Decimal)
	}
	return d
}

func (r *reader) wholeNumber(n *tree.Node, what string, least, most int64) int64 {
	before := len(r.Errors)
	i, err := r.number(n, what).Int64()
	if err == nil && least <= i && i <= most {
		return i
	}
	if len(r.Errors) == before {
		r.Errorf(n.Pos, "%s must be a whole number from %d to %d, not %s", what, least, most, n.Describe())
	}
	return least
}

// amount reads a number from 0 to 10^12, in millionths, rounded up.
func (r *reader) amount(n *tree.Node, what string) (amount int64, exact bool) {
	if d := r.number(n, what); d.Sign() >= 0 {
		amount, exact = millionths(d)
		if amount <= MaxAmount {
			return amount, exact
		}
	}
	r.Errorf(n.Pos, "%s must be from 0 to 10^12, not %s", what, n.Describe())
	return 0, true
}

// expression reads a string as a regular expression.
func (r *reader) expression(n *tree.Node, ignoreCase bool) *match.Regexp {
	expression := normalizeAccents(n)
	if strings.Contains(expression, "\b") {
		r.Errorf(n.Pos, `the regular expression holds a backspace; in double quotes, write a word boundary as \\b`)
	}
	if ignoreCase {
		expression = "(?i)" + expression
	}
	re, err := r.regexp(n.Pos, expression)
	if err != nil {
		r.Errorf(n.Pos, "%s is not an RE2 regular expression: %s", tree.Quote(n.Text), regexFault(err))
	}
	return re
}

// regexFault leaves out the expression, which the error would repeat unquoted.
func regexFault(err error) string {
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		return fault.Code.String() + " at " + tree.Quote(fault.Expr)
	}
	return err.Error()
}
