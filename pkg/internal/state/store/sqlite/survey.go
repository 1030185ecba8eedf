package sqlite

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"
)

// journalFiles are the mark and the segments beside a database.
type journalFiles struct {
	database   string
	mark       mark
	markBroken bool
	segments   map[int64][]byte
}

// readJournalFiles may run beside a process that is writing. It takes the mark
// first and the caller the database last, so that nothing read later is behind.
func readJournalFiles(database string) (journalFiles, error) {
	files := journalFiles{database: database, segments: map[int64][]byte{}}
	frame, err := os.ReadFile(markPath(database))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return files, err
	}
	var ok bool
	files.mark, ok = readMark(frame)
	files.markBroken = !ok && len(frame) > 0
	segments, err := listSegments(database)
	if err != nil {
		return files, err
	}
	for _, segment := range segments {
		frames, err := os.ReadFile(segmentPath(database, segment))
		if err == nil {
			files.segments[segment] = frames
		} else if !errors.Is(err, fs.ErrNotExist) {
			return files, err
		}
	}
	return files, nil
}

// saved is a change that was read from the journal.
type saved struct {
	change
	size int64
	// lostBefore is how many bytes of the journal are lost before it.
	lostBefore int64
}

// survey is what the journal holds beyond the database, and what is wrong with it.
type survey struct {
	journalFiles
	stored  progress
	changes []saved
	damage  []Damage
	// sizes are those of the whole frames of each segment, and last is the last segment.
	sizes []int64
	last  int64
	// torn is how many bytes of an unfinished frame the last segment ends in.
	torn int64
	lost int64
	// newest is the highest id so far, and dated how much of damage has both its times.
	newest string
	dated  int
}

// survey compares the journal with a database that has come so far, and whose
// highest id of a record is newest.
func (f journalFiles) survey(stored progress, newest string) *survey {
	s := &survey{journalFiles: f, stored: stored, last: stored.folded, newest: newest}
	if s.rewound() {
		s.add(Damage{
			CallsLost: stored.folded < f.mark.folded,
			File:      f.database, Problem: "is older than its journal: it was replaced, or its -wal file was lost or damaged",
			Documents: max(f.mark.documents-stored.documents, 0),
		})
		s.last = max(s.last, f.mark.folded)
	}
	segments := slices.Sorted(maps.Keys(f.segments))
	for i, segment := range segments {
		if segment > stored.folded {
			s.missing(segment - 1)
			s.read(segment, i == len(segments)-1 && segment >= f.mark.last())
		}
	}
	s.missing(f.mark.last())
	s.estimateChanges()
	return s
}

// rewound reports whether the database has lost what it once committed.
func (s *survey) rewound() bool {
	return s.stored.folded < s.mark.folded || s.stored.documents < s.mark.documents
}

func (s *survey) add(d Damage) {
	if d.CallsLost {
		d.After = timeOf(s.newest)
	}
	s.damage, s.lost = append(s.damage, d), s.lost+d.Bytes
}

// missing notes that there is no segment after the last one and through this one.
func (s *survey) missing(through int64) {
	if through <= s.last {
		return
	}
	d := Damage{File: segmentPath(s.database, s.last+1), Problem: "is missing", CallsLost: true}
	if more := through - s.last - 1; more > 0 {
		d.Problem += fmt.Sprintf(", with the %d after it", more)
	}
	if through > s.mark.last() {
		d.Problem += ", or the database is older than its journal"
	}
	for segment := s.last + 1; segment <= min(through, s.mark.last()); segment++ {
		d.Bytes += s.mark.size(segment)
	}
	s.add(d)
	s.last = through
}

func (s *survey) read(segment int64, isLast bool) {
	file, frames, marked := segmentPath(s.database, segment), s.segments[segment], s.mark.size(segment)
	size, search := int64(len(frames)), newSalvage(frames)
	var at int64
	for at < size {
		c, n, mended := search.frameAt(at)
		if mended {
			s.add(Damage{File: file, Problem: fmt.Sprintf("has a frame with a flipped bit or a wrong length at byte %d", at), Mended: true})
		}
		if n > 0 {
			s.keep(c, n)
			at += n
			continue
		}
		next := search.nextFrame(at)
		// A frame that is known to have been finished is torn only if the file is too short for it.
		if next == size && isUnfinished(frames[at:]) && (at >= marked || size < marked) {
			break
		}
		s.add(Damage{File: file, Problem: fmt.Sprintf("is damaged from byte %d", at), CallsLost: true, Bytes: next - at})
		at = next
	}
	s.sizes, s.last = append(s.sizes, at), max(s.last, segment)
	switch short := max(size, marked) - at; {
	case short == 0:
	case isLast && (segment > s.mark.last() || at >= s.mark.lastFrame):
		s.torn = short
	default:
		s.add(Damage{File: file, Problem: fmt.Sprintf("is cut short after byte %d", at), CallsLost: true, Bytes: short})
	}
}

func (s *survey) keep(c change, size int64) {
	s.changes = append(s.changes, saved{c, size, s.lost})
	if c.record.ID <= s.newest {
		return
	}
	for s.newest = c.record.ID; s.dated < len(s.damage); s.dated++ {
		if d := &s.damage[s.dated]; d.CallsLost {
			d.Before = timeOf(s.newest)
		}
	}
}

// estimateChanges takes the lost frames to be as long as the others.
func (s *survey) estimateChanges() {
	const usualFrame = 500
	var bytes int64
	for _, c := range s.changes {
		bytes += c.size
	}
	frame := cmp.Or(bytes/int64(max(len(s.changes), 1)), usualFrame)
	for i, d := range s.damage {
		if d.Bytes > 0 {
			s.damage[i].Changes = max((d.Bytes+frame/2)/frame, 1)
		}
	}
}

func timeOf(id string) time.Time {
	parsed, err := ulid.ParseStrict(id)
	if err != nil {
		return time.Time{}
	}
	return ulid.Time(parsed.Time()).UTC()
}
