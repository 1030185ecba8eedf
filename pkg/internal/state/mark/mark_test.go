package mark_test

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/mark"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest/hosted"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

func start() time.Time { return time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC) }

// fixture is a store that counts its round trips, and fails the one numbered failAt.
type fixture struct {
	*testing.T
	backend       store.Backend
	trips, failAt int
	firstRead     string
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	return &fixture{T: t, backend: storetest.Local(t, start)}
}

func (f *fixture) ReadMarks(ctx context.Context, queries []store.MarkQuery) ([]store.MarkAnswer, error) {
	if f.trips++; f.trips == f.failAt {
		return nil, store.ErrFailed
	}
	f.firstRead = queries[0].Name.Name + " " + strings.Join(queries[0].Values, " ")
	return f.backend.Marks.ReadMarks(ctx, queries)
}

func (f *fixture) ChangeMarks(ctx context.Context, changes []store.MarkChange) ([]int64, error) {
	if f.trips++; f.trips == f.failAt {
		return nil, store.ErrFailed
	}
	return f.backend.Marks.ChangeMarks(ctx, changes)
}

func ann() mark.Owner {
	return mark.Owner{Tenant: "t", Grant: &account.Grant{ID: "g", Server: "s", Person: "ann"}, Session: "one"}
}

func key(per string) policy.MarkKey {
	return policy.MarkKey{Name: "m", Scope: policy.ScopeGrant, Per: per}
}

func setting(key policy.MarkKey, firm bool) policy.Marking {
	return policy.Marking{Set: []policy.Mark{{MarkKey: key, For: time.Hour, Firm: firm, Spelling: 7}}}
}

func clearing(key policy.MarkKey) policy.Marking {
	return policy.Marking{Clear: []policy.Unmark{{MarkKey: key}}}
}

// admit reads as a call's admission does. The generations pass through JSON, as a task's do.
func (f *fixture) admit(o mark.Owner, changed policy.MarkKey) *mark.Generations {
	f.Helper()
	r := &mark.Reading{Owner: o, Changed: []policy.MarkKey{changed}}
	err := mark.Read(f.Context(), f, r)
	text, marshalErr := json.Marshal(r.Generations)
	var kept mark.Generations
	if err := errors.Join(err, marshalErr, json.Unmarshal(text, &kept)); err != nil {
		f.Fatal(err)
	}
	return &kept
}

// apply returns the round trips that it took.
func (f *fixture) apply(o mark.Owner, generations *mark.Generations, marking policy.Marking) int {
	f.Helper()
	before := f.trips
	if err := mark.Apply(f.Context(), f, start(), mark.Change{Owner: o, Marking: marking, Generations: generations}); err != nil {
		f.Fatal(err)
	}
	return f.trips - before
}

func (f *fixture) state(o mark.Owner, key policy.MarkKey) policy.MarkState {
	f.Helper()
	r := &mark.Reading{Owner: o, Read: []policy.MarkKey{key}}
	err := mark.Read(f.Context(), f, r)
	state, supplied := r.Marks[key]
	if err != nil || !supplied {
		f.Fatalf("reading %v: %v, %v", key, r.Marks, err)
	}
	return state
}

func (f *fixture) has(o mark.Owner, key policy.MarkKey) bool {
	return f.state(o, key).Until.After(start())
}

func TestWhoSharesAMark(t *testing.T) {
	f := newFixture(t)
	scopes := []policy.Scope{policy.ScopeSession, policy.ScopeGrant, policy.ScopePerson, policy.ScopeGlobal}
	for _, scope := range scopes {
		f.apply(ann(), nil, setting(policy.MarkKey{Name: "m", Scope: scope}, true))
	}
	for who, c := range map[string]struct {
		change func(*mark.Owner)
		want   string
	}{
		"the same session":         {func(*mark.Owner) {}, "session grant person global"},
		"another session":          {func(o *mark.Owner) { o.Session = "two" }, "grant person global"},
		"no session":               {func(o *mark.Owner) { o.Session = "" }, "session grant person global"},
		"the grant after a reset":  {func(o *mark.Owner) { o.Grant.Reset++ }, "person global"},
		"her grant on a server":    {func(o *mark.Owner) { o.Grant.ID, o.Grant.Server = "h", "other" }, "person global"},
		"another person's grant":   {func(o *mark.Owner) { o.Grant.ID, o.Grant.Person = "h", "bob" }, "global"},
		"a grant without a person": {func(o *mark.Owner) { o.Grant.ID, o.Grant.Person = "ann", "" }, "global"},
		"shadow mode":              {func(o *mark.Owner) { o.Shadow = true }, ""},
		"another tenant":           {func(o *mark.Owner) { o.Tenant = "u" }, ""},
	} {
		o := ann()
		c.change(&o)
		var shared []string
		for _, scope := range scopes {
			if f.has(o, policy.MarkKey{Name: "m", Scope: scope}) {
				shared = append(shared, string(scope))
			}
		}
		if got := strings.Join(shared, " "); got != c.want {
			t.Errorf("%s shares %q, want %q", who, got, c.want)
		}
	}
}

func TestStoredNamesStayAsTheyAre(t *testing.T) {
	f := newFixture(t)
	f.state(ann(), key("x"))
	if got := f.firstRead; got != "fbb77c64871dff8ff71b041d2ca3a0e6 dd71d0863b134eab10856e0f94dda56d" {
		t.Errorf("a mark is stored under %s, so an upgrade would clear it", got)
	}
}

func TestRoundTrips(t *testing.T) {
	f := newFixture(t)
	shadow := ann()
	shadow.Shadow = true
	idle := errors.Join(mark.Read(t.Context(), f, &mark.Reading{Owner: ann()}), mark.Apply(t.Context(), f, start(), mark.Change{Owner: ann()}))
	if idle != nil || f.trips != 0 {
		t.Errorf("without marks: %d round trips, %v", f.trips, idle)
	}
	a := &mark.Reading{Owner: ann(), Read: []policy.MarkKey{key("x"), key("y")}}
	b := &mark.Reading{Owner: shadow, Read: []policy.MarkKey{key("x")}, Changed: []policy.MarkKey{key("")}}
	err := errors.Join(mark.Read(t.Context(), f, a, b), mark.Apply(t.Context(), f, start(),
		mark.Change{Owner: ann(), Marking: setting(key("y"), true), Generations: &a.Generations},
		mark.Change{Owner: shadow, Marking: setting(key("x"), false), Generations: &b.Generations}), mark.Read(t.Context(), f, a, b))
	set := policy.MarkState{Until: start().Add(time.Hour), Spelling: 7}
	if err != nil || f.trips != 3 || a.Marks[key("x")] != (policy.MarkState{}) || a.Marks[key("y")] != set || b.Marks[key("x")] != set {
		t.Errorf("two owners read, set and read in %d round trips: %v, %v, %v", f.trips, a.Marks, b.Marks, err)
	}
	for _, c := range []struct {
		what         string
		marking      policy.Marking
		clearedSince bool
		want         int
	}{
		{"clearing", clearing(key("")), false, 1},
		{"a firm mark", setting(key(""), true), false, 1},
		{"a firm mark that was cleared since", setting(key(""), true), true, 2},
		{"another that was cleared since", setting(key(""), false), true, 1},
		{"clearing and setting", clearing(key("")).With(setting(key(""), false)), false, 2},
	} {
		generations := f.admit(ann(), key(""))
		if c.clearedSince {
			f.apply(ann(), nil, clearing(key("")))
		}
		if got := f.apply(ann(), generations, c.marking); got != c.want {
			t.Errorf("%s took %d round trips, want %d", c.what, got, c.want)
		}
	}
}

// The model knows no generations: a clear wipes every value, and spoils each other open call.
func TestOverlappingCallsAgreeWithANaiveModel(t *testing.T) {
	t.Parallel()
	type call struct {
		generations *mark.Generations
		spoilt      bool
	}
	for name, c := range map[string]struct {
		open  func(testing.TB, func() time.Time) store.Backend
		steps int
	}{"local": {storetest.Local, 3000}, "hosted": {hosted.Backend, 100}} {
		f := &fixture{T: t, backend: c.open(t, start)}
		random := rand.New(rand.NewPCG(1, 2))
		calls, model := make([]*call, 3), map[string]time.Duration{}
		for step := range c.steps {
			i := random.IntN(len(calls))
			if calls[i] == nil || random.IntN(3) == 0 {
				calls[i] = &call{generations: f.admit(ann(), key(""))}
				continue
			}
			var marking policy.Marking
			if random.IntN(3) == 0 {
				marking = clearing(key(""))
				clear(model)
				for _, other := range calls {
					if other != nil && other != calls[i] {
						other.spoilt = true
					}
				}
			}
			for range random.IntN(3) {
				m := policy.Mark{MarkKey: key(strconv.Itoa(random.IntN(2))), For: time.Duration(1+random.IntN(9)) * time.Minute, Firm: random.IntN(3) == 0}
				marking.Set = append(marking.Set, m)
				if m.Firm || !calls[i].spoilt {
					model[m.Per] = max(model[m.Per], m.For)
				}
			}
			f.apply(ann(), calls[i].generations, marking)
			for _, per := range []string{"0", "1"} {
				if got := max(f.state(ann(), key(per)).Until.Sub(start()), 0); got != model[per] {
					t.Fatalf("%s, step %d: after %+v, value %s lasts %v, want %v", name, step, marking, per, got, model[per])
				}
			}
		}
	}
}

func TestWhatCannotBeSetIsAnError(t *testing.T) {
	f := newFixture(t)
	reset, restored := ann(), f.admit(ann(), key(""))
	reset.Grant.Reset++
	for name := range *restored {
		(*restored)[name] = 5
	}
	for want, change := range map[string]mark.Change{
		"was not read":         {Owner: reset, Marking: setting(key(""), false), Generations: f.admit(ann(), key(""))},
		"values are not known": {Owner: ann(), Marking: setting(key(policy.PerEach), true)},
		"the scope":            {Owner: ann(), Marking: clearing(policy.MarkKey{Name: "m", Scope: policy.ScopeServer})},
		"an earlier state":     {Owner: ann(), Marking: setting(key(""), true), Generations: restored},
	} {
		if err := mark.Apply(t.Context(), f, start(), change); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for trip := 1; trip <= 2; trip++ {
		f.failAt = f.trips + trip
		err := mark.Apply(t.Context(), f, start(), mark.Change{Owner: ann(), Marking: clearing(key("")).With(setting(key(""), true))})
		if !errors.Is(err, store.ErrFailed) {
			t.Errorf("with round trip %d failing: %v", trip, err)
		}
	}
	f.failAt = f.trips + 1
	r := &mark.Reading{Owner: ann(), Read: []policy.MarkKey{key("")}, Marks: policy.Marks{key(""): {}}}
	if err := mark.Read(t.Context(), f, r); !errors.Is(err, store.ErrFailed) || r.Marks != nil {
		t.Errorf("a failed read left %v, %v", r.Marks, err)
	}
}

func TestGenerationGoesWithItsGrant(t *testing.T) {
	f := newFixture(t)
	raised := func(scope policy.Scope) (n int64) {
		for _, generation := range *f.admit(ann(), policy.MarkKey{Name: "m", Scope: scope}) {
			n += generation
		}
		return n
	}
	for _, scope := range []policy.Scope{policy.ScopeSession, policy.ScopeGrant, policy.ScopePerson} {
		f.apply(ann(), nil, clearing(policy.MarkKey{Name: "m", Scope: scope}))
	}
	_, err := f.backend.Calls.Forget(t.Context(), "t", account.Owner{Server: "s", Grant: "g", Life: 1}.Path(), 9)
	if got := [3]int64{raised(policy.ScopeSession), raised(policy.ScopeGrant), raised(policy.ScopePerson)}; err != nil || got != [3]int64{0, 0, 1} {
		t.Errorf("the generations of the session, grant and person are %v, %v", got, err)
	}
}
