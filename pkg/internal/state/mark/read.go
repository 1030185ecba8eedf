package mark

import (
	"context"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// Reading is one owner's part of a read.
type Reading struct {
	Owner
	// Read are the marks to judge on. Changed are those that may be set or cleared afterwards.
	Read, Changed []policy.MarkKey

	// Marks has each key of Read. One that has run out may still show when it did.
	Marks policy.Marks
	// Generations is for the Change that follows.
	Generations Generations
}

// Read fills in the Marks and Generations of each reading, in one round trip, or in none if no
// key is asked for. After an error they are nil.
func Read(ctx context.Context, marks store.Marks, readings ...*Reading) error {
	for _, r := range readings {
		r.Marks, r.Generations = nil, nil
	}
	var q questions
	for _, r := range readings {
		if err := q.add(r, r.Read, true); err != nil {
			return err
		}
		if err := q.add(r, r.Changed, false); err != nil {
			return err
		}
	}
	if len(q.queries) == 0 {
		return nil
	}
	answers, err := marks.ReadMarks(ctx, q.queries)
	if err != nil {
		return err
	}
	for _, asked := range q.asked {
		asked.fill(q.queries[asked.query].Name, answers[asked.query])
	}
	return nil
}

// questions has one query for each stored name, and where each key's answer will be.
type questions struct {
	queries []store.MarkQuery
	asked   []question
}

type question struct {
	reading *Reading
	key     policy.MarkKey
	// value is -1 where only the generation is wanted.
	query, value int
}

func (q *questions) add(r *Reading, keys []policy.MarkKey, withValue bool) error {
	for _, key := range keys {
		name, _, err := r.locate(key)
		if err != nil {
			return err
		}
		asked := question{reading: r, key: key, query: q.queryOf(name), value: -1}
		if withValue {
			query := &q.queries[asked.query]
			asked.value, query.Values = len(query.Values), append(query.Values, valueOf(key))
		}
		q.asked = append(q.asked, asked)
	}
	return nil
}

func (q *questions) queryOf(name store.Counter) int {
	for i := range q.queries {
		if q.queries[i].Name == name {
			return i
		}
	}
	q.queries = append(q.queries, store.MarkQuery{Name: name})
	return len(q.queries) - 1
}

func (q question) fill(name store.Counter, answer store.MarkAnswer) {
	r := q.reading
	if r.Generations == nil {
		r.Marks, r.Generations = make(policy.Marks, len(r.Read)), Generations{}
	}
	r.Generations[name.Name] = answer.Generation
	if q.value < 0 {
		return
	}
	r.Marks[q.key] = policy.MarkState{}
	if stored := answer.Marks[q.value]; stored.Generation == answer.Generation {
		r.Marks[q.key] = policy.MarkState{Until: stored.Until, Spelling: stored.Spelling}
	}
}
