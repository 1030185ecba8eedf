package sqlite

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/internal/port"
)

// Agents' marks are rows of the table of counters, so the journal carries them as it does
// counts. A generation is one row, and a mark is three, which are always written together.
const markRowPrefix = "mark:"

// isMarkRow tells the rows whose numbers count nothing, so that a higher one is no safer.
func isMarkRow(row store.Counter) bool { return strings.HasPrefix(row.Name, markRowPrefix) }

func generationRow(name store.Counter) store.Counter {
	return store.Counter{Tenant: name.Tenant, Name: markRowPrefix + name.Name}
}

// markRows returns the rows of a mark's end, generation and spelling.
func markRows(name store.Counter, value string) (rows [3]store.Counter) {
	for i, part := range [...]string{".u", ".g", ".v"} {
		rows[i] = store.Counter{Tenant: name.Tenant, Name: markRowPrefix + name.Name + "." + value + part}
	}
	return rows
}

// ReadMarks implements store.Marks.
func (db *DB) ReadMarks(_ context.Context, queries []store.MarkQuery) ([]store.MarkAnswer, error) {
	err := port.CheckMarkQueries(queries)
	answers := make([]store.MarkAnswer, len(queries))
	for i := 0; i < len(queries) && err == nil; i++ {
		db.recent.locked(func() { answers[i], err = db.recent.readMarks(queries[i]) })
	}
	if err != nil {
		return nil, fmt.Errorf("reading marks: %w", err)
	}
	return answers, nil
}

func (r *recent) readMarks(query store.MarkQuery) (store.MarkAnswer, error) {
	generation, err := r.count(generationRow(query.Name))
	answer := store.MarkAnswer{Generation: generation.used, Marks: make([]store.Mark, len(query.Values))}
	for i := 0; i < len(query.Values) && err == nil; i++ {
		answer.Marks[i], err = r.storedMark(query.Name, query.Values[i])
	}
	return answer, err
}

func (r *recent) storedMark(name store.Counter, value string) (store.Mark, error) {
	var numbers [3]int64
	for i, row := range markRows(name, value) {
		n, err := r.count(row)
		// Each of a mark's rows expires, so this one is missing: the mark was never set, or is being swept.
		if err != nil || n.expires == 0 {
			return store.Mark{}, err
		}
		numbers[i] = n.used
	}
	return store.Mark{Until: time.UnixMilli(numbers[0]).UTC(), Generation: numbers[1], Spelling: numbers[2]}, nil
}

// ChangeMarks implements store.Marks. It makes all of the changes or none.
func (db *DB) ChangeMarks(_ context.Context, changes []store.MarkChange) (generations []int64, err error) {
	if err = port.CheckMarkChanges(changes); err == nil {
		err = db.withRoom(func(r *recent) error {
			generations, err = r.changeMarks(changes)
			return err
		})
	}
	if err != nil {
		return nil, fmt.Errorf("changing marks: %w", err)
	}
	return generations, nil
}

func (r *recent) changeMarks(changes []store.MarkChange) ([]int64, error) {
	var c change
	generations := make([]int64, len(changes))
	for i, asked := range changes {
		rows, generation, err := r.changedRows(asked)
		if err != nil {
			return nil, err
		}
		c.counts = append(c.counts, rows...)
		if asked.Raise || asked.Watch {
			generations[i] = generation
		}
	}
	if len(c.counts) == 0 {
		return generations, nil
	}
	if err := r.journal.append(c); err != nil {
		return nil, err
	}
	r.apply(c)
	return generations, nil
}

// changedRows returns what a change writes, and the generation after it.
func (r *recent) changedRows(asked store.MarkChange) (rows []counted, generation int64, err error) {
	row := generationRow(asked.Name)
	present, err := r.count(row)
	if err != nil {
		return nil, 0, err
	}
	generation = present.used
	if asked.Raise {
		generation++
		if asked.Owner != "" {
			rows = append(rows, counted{Counter: store.Counter{Tenant: row.Tenant, Name: asked.Owner + row.Name}})
		}
	}
	for value, mark := range asked.Set {
		stored, err := r.storedMark(asked.Name, value)
		if err != nil {
			return nil, 0, err
		}
		outlasted := stored.Generation == generation && stored.Until.UnixMilli() >= mark.Until.UnixMilli()
		if mark.Generation == generation && !outlasted {
			rows = appendMarkRows(rows, markRows(asked.Name, value), mark)
		}
	}
	// A frame that sets marks repeats their generation, so they hold after a repair that lost its raise.
	if asked.Raise || len(rows) > 0 && generation > 0 {
		rows = append(rows, counted{row, count{used: generation}})
	}
	return rows, generation, nil
}

func appendMarkRows(rows []counted, names [3]store.Counter, mark store.Mark) []counted {
	for i, n := range [...]int64{mark.Until.UnixMilli(), mark.Generation, mark.Spelling} {
		rows = append(rows, counted{names[i], count{used: n, expires: port.MarkExpiry(mark)}})
	}
	return rows
}
