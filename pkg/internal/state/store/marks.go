package store

import (
	"context"
	"time"
)

// Mark is what is stored of one mark. Its zero value was never set.
type Mark struct {
	// Generation is the one that the mark was set under.
	Generation int64
	// Until is kept to the millisecond. The mark may be cleaned up a day later.
	Until    time.Time
	Spelling int64
}

// MarkQuery asks for a name's generation, and for its marks of some values.
// Names and values are opaque: 1 to 64 ASCII letters and digits. No counter has a mark's name.
type MarkQuery struct {
	Name   Counter
	Values []string
}

// MarkAnswer answers a MarkQuery.
type MarkAnswer struct {
	// Generation is 0 until it is first raised.
	Generation int64
	// Marks has one for each value, in their order. One of an earlier generation may be the zero Mark.
	Marks []Mark
}

// MarkChange is what to do under one name: raise its generation, or set marks.
type MarkChange struct {
	Name Counter
	// Raise adds 1 to the generation. Where a reply was lost, it may add more.
	Raise bool
	// Owner, unless empty, lists the raised generation for Calls.Forget, as in a Charge.
	// It is needed only the first time.
	Owner string

	// Set holds marks by value, each under a generation that has been reached. Of it and the
	// stored one, the mark of the later generation is kept, and then the one that lasts longer.
	Set map[string]Mark
	// Watch reads the generation beside setting them.
	Watch bool
}

// Marks stores what agents have done. Each name has a generation, which only rises and never
// expires, and a mark for each value, which is never evicted. Package mark gives them their meaning.
type Marks interface {
	// ReadMarks answers each query, in one round trip.
	ReadMarks(ctx context.Context, queries []MarkQuery) ([]MarkAnswer, error)
	// ChangeMarks makes changes under distinct names, in one round trip and even if ctx has ended.
	// For each it returns the generation that Raise led to or Watch saw, and otherwise 0. Without
	// an error, all of them outlast the process. After one, any of them may have been made.
	ChangeMarks(ctx context.Context, changes []MarkChange) ([]int64, error)
}
