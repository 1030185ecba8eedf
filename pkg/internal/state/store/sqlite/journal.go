package sqlite

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

func segmentPath(database string, segment int64) string {
	return database + "-calls-" + strconv.FormatInt(segment, 10)
}

// listSegments returns the numbers of a database's segments, in order.
func listSegments(database string) ([]int64, error) {
	entries, err := os.ReadDir(filepath.Dir(database))
	var segments []int64
	for _, entry := range entries {
		name := entry.Name()
		segment, _ := strconv.ParseInt(name[strings.LastIndexByte(name, '-')+1:], 10, 64)
		if name == segmentPath(filepath.Base(database), segment) {
			segments = append(segments, segment)
		}
	}
	slices.Sort(segments)
	return segments, err
}

// journal is a run of numbered files beside the database, which hold what calls
// have changed until it is folded in. One append costs a system call, where a
// commit costs several pages.
type journal struct {
	database string
	marker   *marker
	reserve  *reserve
	segment  int64    // the one being appended to
	file     *os.File // nil until that has a frame
	size     int64
	buffer   []byte
}

// openJournal goes on after a journal that is whole. It removes the segments that
// are folded, and a torn tail, which in an earlier segment would pass for damage.
func openJournal(s *survey, reserve *reserve) (*journal, error) {
	m := mark{progress: s.stored, sizes: s.sizes}
	if len(s.sizes) > 0 {
		m.lastFrame = s.sizes[len(s.sizes)-1]
	}
	marker, err := openMarker(s.database, m)
	if err != nil {
		return nil, err
	}
	j := &journal{database: s.database, marker: marker, reserve: reserve, segment: s.last + 1}
	if s.torn > 0 {
		if err := os.Truncate(j.path(s.last), m.lastFrame); err != nil {
			return nil, errors.Join(err, marker.file.Close())
		}
	}
	for segment := range s.segments {
		if segment <= s.stored.folded {
			j.remove(segment-1, segment)
		}
	}
	return j, nil
}

func (j *journal) path(segment int64) string { return segmentPath(j.database, segment) }

// append hands c to the operating system, which keeps it if the process dies.
func (j *journal) append(c change) (err error) {
	// Room that was given up for an administrator is not for calls.
	if err := j.reserve.refill(); err != nil {
		return err
	}
	if j.file == nil {
		if j.file, err = os.OpenFile(j.path(j.segment), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err != nil {
			return err
		}
	}
	j.buffer = appendFrame(j.buffer[:0], c)
	if _, err := j.file.WriteAt(j.buffer, j.size); err != nil {
		return errors.Join(err, j.file.Truncate(j.size))
	}
	j.marker.appended(j.segment, j.size, j.size+int64(len(j.buffer)))
	j.size += int64(len(j.buffer))
	return nil
}

// rotate ends the present segment, and returns the number of the last one. It ends
// no empty one, so that a gap among the numbers is always a loss.
func (j *journal) rotate() int64 {
	if j.size > 0 {
		_ = j.file.Close() // All that it holds is in memory too, and about to be committed.
		j.file, j.size, j.segment = nil, 0, j.segment+1
	}
	return j.segment - 1
}

// close leaves no file behind, if all of the journal is folded.
func (j *journal) close(folded bool) error {
	if j.file != nil {
		_ = j.file.Close() // Each of its writes has been checked.
	}
	err := j.marker.file.Close()
	if folded {
		j.remove(j.segment-1, j.segment)
		err = errors.Join(err, os.Remove(markPath(j.database)))
	}
	return err
}

// remove deletes the segments after one number and through another. One that
// stays is known to be folded, and is removed at the next start.
func (j *journal) remove(after, through int64) {
	for segment := after + 1; segment <= through; segment++ {
		_ = os.Remove(j.path(segment))
	}
}
