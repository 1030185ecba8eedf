package mark

import (
	"context"
	"fmt"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// Change is what one moment of a call does to one owner's marks.
type Change struct {
	Owner
	Marking policy.Marking
	// Generations are those of the call's Reading. Its own clears advance them. Only a mark
	// that is not Firm cannot do without them.
	Generations *Generations
}

// Apply makes the changes of one call, clearing before it sets, even if ctx has ended.
//
// A Firm mark outlives every clear that ended before Apply began. Any other holds only if nobody
// but the call itself has cleared it since its generation was read.
//
// It takes one round trip, or none if nothing changes. It takes a second where the call clears
// what it sets, or where a Firm mark has been cleared since it was read.
func Apply(ctx context.Context, marks store.Marks, now time.Time, changes ...Change) error {
	var p plan
	for _, c := range changes {
		if err := p.add(c, now); err != nil {
			return err
		}
	}
	if len(p) == 0 {
		return nil
	}
	first := make([]store.MarkChange, len(p))
	for i, w := range p {
		first[i] = w.first()
	}
	generations, err := marks.ChangeMarks(ctx, first)
	if err != nil {
		return err
	}
	var second []store.MarkChange
	for i, w := range p {
		change, err := w.second(generations[i])
		if err != nil {
			return err
		}
		if len(change.Set) > 0 {
			second = append(second, change)
		}
	}
	if len(second) > 0 {
		_, err = marks.ChangeMarks(ctx, second)
	}
	return err
}

// plan has the work for each stored name.
type plan []*work

type work struct {
	name store.Counter
	path string
	// clearers has the generations of each change that clears the mark.
	clearers []Generations
	settings []setting
}

type setting struct {
	key   policy.MarkKey
	mark  store.Mark
	firm  bool
	known Generations
}

func (p *plan) add(c Change, now time.Time) error {
	var known Generations
	if c.Generations != nil {
		known = *c.Generations
	}
	for _, u := range c.Marking.Clear {
		w, err := p.workOn(c.Owner, u.MarkKey)
		if err != nil {
			return err
		}
		w.clearers = append(w.clearers, known)
	}
	for _, m := range c.Marking.Set {
		w, err := p.workOn(c.Owner, m.MarkKey)
		if err != nil {
			return err
		}
		if m.Per == policy.PerEach || len(m.Parts) > 0 {
			return fmt.Errorf("the mark %q cannot be set, since its values are not known", m.Name)
		}
		if _, read := known[w.name.Name]; !read && !m.Firm {
			return fmt.Errorf("the mark %q cannot be set, since it was not read for this grant and session when the call was admitted", m.Name)
		}
		w.settings = append(w.settings, setting{m.MarkKey, store.Mark{Until: now.Add(m.For), Spelling: m.Spelling}, m.Firm, known})
	}
	return nil
}

func (p *plan) workOn(o Owner, key policy.MarkKey) (*work, error) {
	name, path, err := o.locate(key)
	if err != nil {
		return nil, err
	}
	for _, w := range *p {
		if w.name == name {
			return w, nil
		}
	}
	w := &work{name: name, path: path}
	*p = append(*p, w)
	return w, nil
}

// first clears the mark, or else sets it under the generation that is known.
func (w *work) first() store.MarkChange {
	change := store.MarkChange{Name: w.name, Raise: len(w.clearers) > 0}
	if change.Raise {
		if w.clearers[0][w.name.Name] == 0 {
			change.Owner = w.path
		}
		return change
	}
	for _, s := range w.settings {
		s.addTo(&change, s.known[w.name.Name])
		change.Watch = change.Watch || s.firm
	}
	return change
}

// second takes the generation that the first change led to or saw, and returns what is still to
// be set under it. There is no third: a clear after that generation ended while Apply ran.
func (w *work) second(present int64) (store.MarkChange, error) {
	for _, known := range w.clearers {
		if before, read := known[w.name.Name]; read && before+1 == present {
			known[w.name.Name] = present
		}
	}
	change, raised := store.MarkChange{Name: w.name}, len(w.clearers) > 0
	for _, s := range w.settings {
		switch known := s.known[w.name.Name]; {
		case s.firm && known > present:
			return change, fmt.Errorf("the mark %q cannot be set, since the store has gone back to an earlier state", s.key.Name)
		case s.firm && known < present, raised && known == present:
			s.addTo(&change, present)
		}
	}
	return change, nil
}

// addTo keeps the later of two marks for one value, as the store does.
func (s setting) addTo(change *store.MarkChange, generation int64) {
	if change.Set == nil {
		change.Set = map[string]store.Mark{}
	}
	value := valueOf(s.key)
	s.mark.Generation = generation
	if held := change.Set[value]; held.Generation < generation || held.Generation == generation && held.Until.Before(s.mark.Until) {
		change.Set[value] = s.mark
	}
}
