package storetest_test

import (
	"context"
	"math"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

func (s *subject) change(t *testing.T, changes ...store.MarkChange) []int64 {
	t.Helper()
	generations, err := s.Marks.ChangeMarks(t.Context(), changes)
	ok(t, err)
	return generations
}

func (s *subject) marks(t *testing.T, name string, values ...string) store.MarkAnswer {
	t.Helper()
	answers, err := s.Marks.ReadMarks(t.Context(), []store.MarkQuery{{Name: counter(name), Values: values}})
	ok(t, err)
	return answers[0]
}

func raise(name string) store.MarkChange { return store.MarkChange{Name: counter(name), Raise: true} }

func set(name, value string, mark store.Mark) store.MarkChange {
	return store.MarkChange{Name: counter(name), Set: map[string]store.Mark{value: mark}}
}

func TestMarkOfTheLaterGenerationAndEndIsKept(t *testing.T) {
	onEach(t, func(t *testing.T, s *subject) {
		mark := func(generation int64, ms int, spelling int64) store.Mark {
			return store.Mark{Generation: generation, Until: s.now().Add(time.Duration(ms) * time.Millisecond), Spelling: spelling}
		}
		for _, step := range []struct {
			what      string
			raise     bool
			set, want store.Mark
		}{
			{what: "the first", set: mark(0, 1001, math.MinInt64), want: mark(0, 1001, math.MinInt64)},
			{what: "a shorter one", set: mark(0, 1000, 1), want: mark(0, 1001, math.MinInt64)},
			{what: "one as long", set: mark(0, 1001, 1), want: mark(0, 1001, math.MinInt64)},
			{what: "a longer one", set: mark(0, 1002, math.MaxInt64), want: mark(0, 1002, math.MaxInt64)},
			{what: "a shorter one of the next generation", raise: true, set: mark(1, 5, 0), want: mark(1, 5, 0)},
			{what: "a longer one of the last generation", set: mark(0, 9000, 3), want: mark(1, 5, 0)},
		} {
			if step.raise {
				s.change(t, raise("a"))
			}
			s.change(t, set("a", "x", step.set))
			same(t, "after "+step.what, s.marks(t, "a", "x", "y"), store.MarkAnswer{Generation: step.want.Generation, Marks: []store.Mark{step.want, {}}})
		}
		others, err := s.Marks.ReadMarks(t.Context(), []store.MarkQuery{
			{Name: counter("b"), Values: []string{"x"}}, {Name: store.Counter{Tenant: "u", Name: "a"}, Values: []string{"x"}},
		})
		ok(t, err)
		same(t, "another name and tenant", others, []store.MarkAnswer{{Marks: make([]store.Mark, 1)}, {Marks: make([]store.Mark, 1)}})
	})
}

func TestEachRaiseHasAGenerationOfItsOwn(t *testing.T) {
	onEach(t, func(t *testing.T, s *subject) {
		got, want := make([]int64, 24), make([]int64, 24)
		var running sync.WaitGroup
		for i := range got {
			want[i] = int64(i + 1)
			running.Go(func() {
				generations, err := s.Marks.ChangeMarks(t.Context(), []store.MarkChange{raise("a")})
				if err != nil {
					t.Error(err)
					return
				}
				got[i] = generations[0]
			})
		}
		running.Wait()
		slices.Sort(got)
		same(t, "generations", got, want)

		watched := set("a", "x", store.Mark{Until: s.now()})
		watched.Watch = true
		same(t, "raised, watched and only set", s.change(t, raise("b"), watched, set("c", "x", store.Mark{Until: s.now()})), []int64{1, 24, 0})
	})
}

func TestManyMarksAreSetAndReadAtOnceAfterTheCallerHasGone(t *testing.T) {
	onEach(t, func(t *testing.T, s *subject) {
		change := store.MarkChange{Name: counter("a"), Set: map[string]store.Mark{}}
		var values []string
		var want []store.Mark
		for i := range 120 {
			values, want = append(values, strconv.Itoa(i)), append(want, store.Mark{Until: s.now(), Spelling: int64(i)})
			change.Set[values[i]] = want[i]
		}
		gone, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := s.Marks.ChangeMarks(gone, []store.MarkChange{change})
		ok(t, err)
		same(t, "marks", s.marks(t, "a", append(values, "0")...).Marks, append(want, want[0]))
	})
}

func TestGenerationIsForgottenWithItsOwner(t *testing.T) {
	onEach(t, func(t *testing.T, s *subject) {
		gone, kept := raise("a"), raise("b")
		gone.Owner, kept.Owner = "/s/g/one/1/", "/s/g/two/1/"
		s.change(t, gone, kept)
		s.change(t, raise("a"), kept)
		for _, step := range []struct {
			owner string
			want  []int64
		}{{"/s/g/one/", []int64{0, 2}}, {"/", []int64{0, 0}}} {
			_, err := s.Calls.Forget(t.Context(), "t", step.owner, 100)
			ok(t, err)
			same(t, "without "+step.owner, []int64{s.marks(t, "a").Generation, s.marks(t, "b").Generation}, step.want)
		}
	})
}

func TestUnclearChangesOfMarksAreRefused(t *testing.T) {
	onEach(t, func(t *testing.T, s *subject) {
		mark := store.Mark{Until: s.now()}
		for what, change := range map[string]store.MarkChange{
			"one name twice":        raise("a"),
			"a dot in a name":       raise("b.x"),
			"no value":              set("b", "", mark),
			"a slash in a value":    set("b", "x/y", mark),
			"no end":                set("b", "x", store.Mark{}),
			"raised and set":        {Name: counter("b"), Raise: true, Set: map[string]store.Mark{"x": mark}},
			"an owner with no path": {Name: counter("b"), Raise: true, Owner: "g"},
		} {
			if _, err := s.Marks.ChangeMarks(t.Context(), []store.MarkChange{raise("a"), change}); err == nil {
				t.Errorf("%s was taken", what)
			}
		}
		same(t, "the generation beside them", s.marks(t, "a").Generation, 0)
	})
}
