package rules

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

// Usage is what one call takes from one limit.
type Usage struct {
	// Judgment is True when the limit counts the call.
	Judgment
	Amount int64
	// Per is a hash of the call's per values, or empty.
	Per string
}

// Usage judges whether the limit counts a call, and by how much.
func (l *Limit) Usage(args *Args) Usage {
	u := Usage{Judgment: cheapFirst(l.mixed, args, func() Judgment { return AllHold(l.Conditions, args) }), Amount: l.Increment}
	if u.Truth == True {
		u.Judgment = args.Facts.Owned(l.Scope)
	}
	if u.Truth == True && l.From != nil {
		u.Amount, u.Judgment = sum(*l.From, args)
	}
	if u.Truth == True && len(l.Per) > 0 {
		u.Per, u.Judgment = perHashOf(l.Per, args)
	}
	return u
}

const wantCounted = "a limit counts by it, so it must be given"

// requireValues passes each value at p to use, which returns what it wanted instead, if anything.
func requireValues(p Path, args *Args, ifAbsent string, use func(*value) string) Judgment {
	result := truthOf(true)
	p.visit(args, func(f found) bool {
		result = f.outcome
		if f.truth == False {
			result = unclear(ifAbsent)
			if p.root == rootCaller {
				result.want = args.Facts.Caller.lacks()
			}
		}
		if f.truth == True {
			if want := use(f.value); want != "" {
				result = unclear(want)
			}
		}
		return result.truth == True
	})
	return result.at(p)
}

func sum(p Path, args *Args) (int64, Judgment) {
	var total apd.Decimal
	judgment := requireValues(p, args, wantCounted, func(v *value) string {
		n, want := args.number(v)
		if want != "" {
			return want
		}
		if n.exact.Sign() < 0 {
			return "it must not be negative"
		}
		args.Spend(2, numberPrice(&total)+numberPrice(n.exact))
		if _, err := apd.BaseContext.Add(&total, &total, n.exact); err != nil {
			return wantSmaller
		}
		return ""
	})
	amount, _ := millionths(&total)
	return amount, judgment
}

// perHashOf hashes values alone, so that tools which name one thing
// differently (customer, customer_id) can share a counter.
func perHashOf(paths []Path, args *Args) (string, Judgment) {
	joined := make([]byte, 0, 64)
	for _, p := range paths {
		judgment := requireValues(p, args, wantCounted, func(v *value) string {
			if p.isWhole() {
				joined = append(joined, args.fingerprint(p, v)...)
				return ""
			}
			identity, want := v.identity(&args.Meter)
			args.Spend(len(identity), priceExcerpt)
			joined = tree.AppendString(joined, identity)
			return want
		})
		if judgment = args.unlessForgotten(p, judgment); judgment.Truth != True || args.Stopped() {
			return "", judgment
		}
	}
	return digest(joined), Judgment{Truth: True}
}

// ChosenBy reports whether so many texts can choose one of the limit's counts.
func (l *Limit) ChosenBy(texts int) bool {
	return len(l.Per) == texts && !slices.ContainsFunc(l.Per, Path.isWhole)
}

// PerHash returns the Per of a call whose per arguments are these texts.
func PerHash(values []string) (per string, ok bool) {
	var joined []byte
	for _, text := range values {
		identity, want := (&value{raw: tree.AppendString(nil, text)}).identity(new(work.Meter))
		if want != "" {
			return "", false
		}
		joined = tree.AppendString(joined, identity)
	}
	return digest(joined), true
}

func digest(identities []byte) string {
	hash := sha256.Sum256(identities)
	var text [32]byte
	hex.Encode(text[:], hash[:16])
	return string(text[:])
}

// identity gives one spelling to 7, 7.0, "7" and " 07", and to "Acme" and
// "acme", so that respelling a value opens no new count.
func (v *value) identity(meter *work.Meter) (identity, want string) {
	meter.Spend(len(v.raw), priceExcerpt)
	switch v.kind() {
	case tree.Bool:
		return string(v.raw), ""
	case tree.Number:
		return numberIdentity(string(v.raw), meter)
	case tree.String:
		loose := loosen(v.text(), meter)
		digits, numeric := plainNumber(loose)
		if !numeric {
			return loose, ""
		}
		if whole, fraction, _ := strings.Cut(digits, "."); whole != "-0" && strings.Trim(fraction, "0") == "" {
			return whole, "" // a long id in a string keeps every digit
		}
		return numberIdentity(digits, meter)
	default:
		return "", "it must be a string, a number or a boolean, not " + v.kind().String()
	}
}

// numberIdentity counts together the numbers that are one float64. Past 2^53
// that would part a number from the same id in a string, so it is refused.
func numberIdentity(text string, meter *work.Meter) (identity, want string) {
	exact, ok := decimal(text)
	if !ok {
		return "", wantSmaller
	}
	meter.Spend(2, floatPrice(exact))
	d := asFloat(text)
	if d.IsZero() {
		return "0", ""
	}
	if d.Cmp(exact) != 0 && new(apd.Decimal).Abs(d).Cmp(apd.New(1<<53, 0)) >= 0 {
		return "", "it has more digits than a 64-bit float keeps; send it as a string of digits"
	}
	d.Reduce(d)
	return d.Text('f'), ""
}
