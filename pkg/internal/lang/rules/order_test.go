package rules

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

type drawer struct{ *rand.Rand }

func (d drawer) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d drawer) conditions(least int) string {
	all := make([]string, least+d.IntN(3))
	for i := range all {
		all[i] = fmt.Sprintf("{path: %s, %s%s}", d.pick("args.a", "args.b", "'args.c[*]'"), d.pick(
			"op: regex, value: x", "op: not_regex, value: y", "op: glob, value: /x*", "op: eq, value: /x", "op: max_len, value: 2", "op: exists", "op: gt, value: 0",
		), d.pick("", "", ", if_absent: true"))
		if d.IntN(8) == 0 {
			all[i] = "{any: " + d.conditions(1) + "}"
		}
	}
	return "[" + strings.Join(all, ", ") + "]"
}

func (d drawer) recorded() []byte {
	value := func() string { return d.pick(`"/x"`, `"/xy"`, `"/y"`, `"x"`, `1`, `null`, `{}`) }
	return fmt.Appendf(nil, `{"args":{"a":%s,"b":%s,"c":[%s,%s]},"not_kept":[%s]}`, value(), value(), value(), value(), d.pick("", "", "", `"args.b"`))
}

func TestJudgingCheapConditionsFirstChangesNoJudgment(t *testing.T) {
	d, seen, spared := drawer{rand.New(rand.NewPCG(5, 6))}, map[Truth]int{}, 0
	for range 1000 {
		predicate := fmt.Sprintf("[{when: %s, conditions: %s}]", d.conditions(0), d.conditions(1))
		text := fmt.Sprintf("tools: {t: {require: %s, deny_if: %[1]s, limits: [{counter: c, window: day, max: 1, conditions: %s}]}}", predicate, d.conditions(1))
		doc, _ := read(t, text)
		rule := doc.Rules[0]
		require, denyIf, limit := *rule.Require[0], *rule.DenyIf[0], *rule.Limits[0]
		require.mixed, denyIf.mixed, limit.mixed = false, false, false
		for range 20 {
			recorded := d.recorded()
			args, plain := RestoreArgs(recorded), RestoreArgs(recorded)
			for _, pair := range [][2]Judgment{
				{rule.Require[0].Broken(args), require.Broken(plain)},
				{rule.DenyIf[0].Holds(args), denyIf.Holds(plain)},
				{rule.Limits[0].Usage(args).Judgment, limit.Usage(plain).Judgment},
			} {
				// What is False is never named.
				if got, want := pair[0], pair[1]; got.Truth != want.Truth || got.Truth != False && got != want {
					t.Fatalf("%s\n%s\ngot %+v, want %+v", text, recorded, got, want)
				}
				seen[pair[0].Truth]++
			}
			if args.Spent() < plain.Spent() {
				spared++
			}
		}
	}
	if min(seen[True], seen[False], seen[Unclear], seen[Unknown], spared) < 500 {
		t.Errorf("too few of some kind to prove anything: %v, and %d spared", seen, spared)
	}
}

func TestAnIndexMissesNoPattern(t *testing.T) {
	d, found := drawer{rand.New(rand.NewPCG(7, 8))}, 0
	text := func(parts ...string) (s string) {
		for range d.IntN(4) {
			s += d.pick(append(parts, "a", "A", "b", " ", "é", "e", "\u0301", "İ", strings.Repeat("l", 62))...)
		}
		return s
	}
	for range 100 {
		var set patternSet
		for range 40 {
			set.add(newPattern(text("*")+"*"+text(), tree.Pos{}))
		}
		for range 50 {
			name, meter := text()+text(), new(work.Meter)
			matching := func(places ...int) (kept []int) {
				for _, i := range places {
					if set.all[i].strict.match(name, meter) || set.all[i].loose.match(Loose(name), meter) {
						kept = append(kept, i)
					}
				}
				return kept
			}
			var want []int
			for i := range set.all {
				want = append(want, matching(i)...)
			}
			if got := matching(set.candidates(name, Loose(name), new([fewPatterns]int), meter)...); fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("%q: got %v, want %v", name, got, want)
			}
			found += len(want)
		}
	}
	if found < 5000 {
		t.Errorf("%d matches prove little", found)
	}
}
