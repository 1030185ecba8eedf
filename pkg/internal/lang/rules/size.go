package rules

import (
	"cmp"
	"iter"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/match"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

const (
	// MaxCompiledBytes bounds the Size of a policy that is checked or pushed.
	MaxCompiledBytes = 24 << 20
	// maxStoredBytes bounds that of a stored one, whose regular expressions are
	// compiled only as far as MaxCompiledBytes.
	maxStoredBytes = 4 * MaxCompiledBytes
)

// What the parts of a document take in memory, in bytes, beside their texts.
const (
	sizeDocument  = 2048
	sizeRule      = 450
	sizePattern   = 400
	sizePart      = 32
	sizePredicate = 160
	sizeCondition = 450
	sizeStep      = 80
	sizeLimit     = 300
	sizeSet       = 320
	sizeItem      = 80
	sizePlace     = 320
	sizeZone      = 16 << 10
)

// Size estimates, from above, the bytes of memory that the document holds.
func (d *Document) Size() int { return d.size }

// checkingMeter pays for comparing the document's parts with each other, which
// may cost no more than its size does.
func (d *Document) checkingMeter() *work.Meter {
	return &work.Meter{Limit: 20_000_000 + 8*int64(d.size)}
}

// grow counts a part of the document, and reports the one that makes it too large.
func (r *reader) grow(at tree.Pos, size int) {
	fitted := !r.full()
	r.doc.size += size
	if fitted && r.full() {
		r.Errorf(at, "with %s the policy takes more than %d MiB when compiled; use fewer rules, or shorter lists and regular expressions",
			cmp.Or(r.where, "this entry"), MaxCompiledBytes>>20)
	}
}

func (r *reader) full() bool {
	if r.stored {
		return r.doc.size > maxStoredBytes
	}
	return r.doc.size > MaxCompiledBytes
}

// halted reports that the document has been refused, and that reading on would only cost more.
func (r *reader) halted() bool { return r.full() || len(r.Errors) >= tree.MaxErrors }

// each yields items until the reader has halted.
func (r *reader) each(items []*tree.Node) iter.Seq[*tree.Node] {
	return func(yield func(*tree.Node) bool) {
		for _, item := range items {
			if r.halted() || !yield(item) {
				return
			}
		}
	}
}

// regexp compiles an expression if the document has room for it.
func (r *reader) regexp(at tree.Pos, expression string) (*match.Regexp, error) {
	re, err := match.NewRegexp(expression, min(match.MaxSize, MaxCompiledBytes-r.doc.size))
	switch {
	case r.stored:
		r.grow(at, re.Held())
	case re.Size() > match.MaxSize:
		r.Errorf(at, "%s is too costly: this regular expression needs %d MiB when compiled, and one may take %d MiB; shorten it, or use max_chars in place of a large count such as {1000}",
			r.where, re.Size()>>20+1, match.MaxSize>>20)
		r.grow(at, re.Held())
	default:
		r.grow(at, re.Size())
	}
	return re, err
}
