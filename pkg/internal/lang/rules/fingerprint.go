package rules

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// fingerprint hashes a whole list or object, whatever the order of its keys, its spacing, its
// escapes and the form of its numbers. That of the arguments includes the tool's name.
// It is part of stored names, so it may never change.
func (a *Args) fingerprint(p Path, v *value) string {
	f := fingerprinter{args: a, hash: sha256.New()}
	if p.root == rootArgs {
		f.text([]byte(a.Facts.Name))
	}
	f.value(v)
	return hex.EncodeToString(f.hash.Sum(nil)[:16])
}

// unlessForgotten makes Unknown what rests on a fingerprint of arguments that a record kept only in part.
func (a *Args) unlessForgotten(p Path, j Judgment) Judgment {
	if a.forgotten && p.root == rootArgs && p.isWhole() {
		return Judgment{Truth: Unknown}
	}
	return j
}

type fingerprinter struct {
	args   *Args
	hash   hash.Hash
	buffer []byte
}

func (f *fingerprinter) value(v *value) {
	a := f.args
	if v.raw == nil || !a.Spend(1, priceMember) {
		return
	}
	switch v.kind() {
	case tree.Object:
		f.object(v)
	case tree.Array:
		f.hash.Write(v.raw[:1])
		for _, element := range a.elements(v) {
			f.value(element)
		}
		f.hash.Write(v.raw[len(v.raw)-1:])
	case tree.String:
		f.text(unquote(v.raw))
	case tree.Number:
		f.number(v.raw)
	default:
		f.hash.Write(v.raw)
	}
}

// number writes 1.50 and 15e-1 alike, and one that is too long to read as it is.
func (f *fingerprinter) number(raw []byte) {
	if !f.args.Spend(len(raw), priceExcerpt) {
		return
	}
	d, ok := decimal(string(raw))
	switch {
	case !ok || !f.args.Spend(8, numberPrice(d)):
		f.buffer = append(f.buffer[:0], raw...)
	case d.IsZero():
		f.buffer = append(f.buffer[:0], '0')
	default:
		digits, exponent, _ := strings.Cut(d.Text('e'), "e")
		f.buffer = append(f.buffer[:0], strings.TrimRight(digits, "0.")+"e"+exponent...)
	}
	f.hash.Write(append(f.buffer, ','))
}

func (f *fingerprinter) object(v *value) {
	kids := f.args.children(v)
	order := make([]int, len(kids))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		if !f.args.Spend(1, priceElement+len(kids[i].key)/8) {
			return 0
		}
		return bytes.Compare(kids[i].key, kids[j].key)
	})
	f.hash.Write(v.raw[:1])
	for _, i := range order {
		f.text(kids[i].key)
		// A copy, so that what is split for the hash is not kept.
		kid := kids[i]
		f.value(&kid)
	}
	f.hash.Write(v.raw[len(v.raw)-1:])
}

func (f *fingerprinter) text(text []byte) {
	if f.args.Spend(1, 2*priceMember+priceExcerpt*len(text)) {
		sum := sha256.Sum256(text)
		f.buffer = append(append(f.buffer[:0], '"'), sum[:]...)
		f.hash.Write(f.buffer)
	}
}
