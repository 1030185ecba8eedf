package rules

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

// Value is one value that a mark is for, as two hashes. They are stored, so they may never change.
type Value struct {
	// Result, unless empty, is the path at which the call's result will have the value.
	Result string
	// Loose is the same for every spelling of the value, and Exact is not.
	Loose, Exact string
}

// Values has a Value for each path of a mark's per.
type Values []Value

// Per tells the marks of one name apart, whatever the spelling of their values.
func (vs Values) Per() string {
	if len(vs) == 0 {
		return ""
	}
	var joined []byte
	for _, v := range vs {
		joined = append(joined, v.Loose...)
	}
	return digest(joined)
}

// Spelling tells the spellings of one Per apart.
func (vs Values) Spelling() int64 {
	if len(vs) == 0 {
		return 0
	}
	var joined []byte
	for _, v := range vs {
		joined = append(joined, v.Exact...)
	}
	hash := sha256.Sum256(joined)
	return int64(binary.BigEndian.Uint64(hash[:]) >> 1) //nolint:gosec // It has 63 bits.
}

// Waiting reports whether some are to come from a result.
func (vs Values) Waiting() bool {
	return slices.ContainsFunc(vs, func(v Value) bool { return v.Result != "" })
}

// ValuesOf returns the Values of a call whose per arguments are these texts.
func ValuesOf(texts []string) (vs Values, ok bool) {
	for _, text := range texts {
		v, want := markValue(&value{raw: tree.AppendString(nil, text)}, new(work.Meter))
		if want != "" {
			return nil, false
		}
		vs = append(vs, v)
	}
	return vs, true
}

// markValue spells 7 and "7" alike, as conditions do, and 7.0 and "07" otherwise.
func markValue(v *value, meter *work.Meter) (hashed Value, want string) {
	loose, want := v.identity(meter)
	exact := v.raw
	if v.kind() == tree.String {
		exact = unquote(v.raw)
	}
	meter.Spend(1, 2*priceMessage+priceExcerpt*len(exact))
	return Value{Loose: digest([]byte(loose)), Exact: digest(exact)}, want
}

// distinct collects the values at one path, each once.
type distinct []Value

func (d *distinct) add(v Value, meter *work.Meter) (want string) {
	if meter.Spend(len(*d), priceCompare) && !slices.Contains(*d, v) {
		*d = append(*d, v)
	}
	if len(*d) > MaxMarkValues {
		return fmt.Sprintf("it has more than %d values, which is the most that a mark takes from one call", MaxMarkValues)
	}
	return ""
}

// after returns each of all followed by each of d. Only one path of a mark may have many values.
func (d distinct) after(all []Values) (longer []Values) {
	for _, vs := range all {
		for _, v := range d {
			longer = append(longer, append(slices.Clip(vs), v))
		}
	}
	return longer
}

func valuesAt(paths []Path, args *Args) ([]Values, Judgment) {
	all := []Values{nil}
	for _, p := range paths {
		if p.root == rootResult {
			all = distinct{{Result: p.Text}}.after(all)
			continue
		}
		var here distinct
		j := requireValues(p, args, "a mark goes by it, so it must be given", func(v *value) string {
			if p.isWhole() {
				hash := args.fingerprint(p, v)
				return here.add(Value{Loose: hash, Exact: hash}, &args.Meter)
			}
			hashed, want := markValue(v, &args.Meter)
			if want != "" {
				return want
			}
			return here.add(hashed, &args.Meter)
		})
		if j = args.unlessForgotten(p, j); j.Truth != True {
			return nil, j
		}
		all = here.after(all)
	}
	return all, Judgment{Truth: True}
}

// Fill returns the combinations that vs comes to with the values of a result. There are none
// if the result has no value at one of the paths.
func (vs Values) Fill(result *Result) ([]Values, error) {
	all := []Values{nil}
	for _, v := range vs {
		here := distinct{v}
		if v.Result != "" {
			p, err := parsePath(v.Result, rootResult)
			if err != nil {
				return nil, errors.New("a mark has no valid path")
			}
			if here, err = result.valuesAt(p); err != nil {
				return nil, err
			}
		}
		all = here.after(all)
	}
	return all, nil
}
