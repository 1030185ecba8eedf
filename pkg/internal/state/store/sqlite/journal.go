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
	segment  int64    // the one being appended to
	file     *os.File // nil until that has a frame
	size     int64
	buffer   []byte
}

// openJournal gives replay each whole change in the segments after folded, and
// removes the others.
func openJournal(path string, folded int64, replay func(change)) (*journal, error) {
	j := &journal{database: path, segment: folded + 1}
	segments, err := listSegments(path)
	if err != nil {
		return nil, err
	}
	for _, segment := range segments {
		if segment <= folded {
			j.remove(segment-1, segment)
			continue
		}
		frames, err := os.ReadFile(j.path(segment))
		if err != nil {
			return nil, err
		}
		// A crash can tear only the end, which was never acknowledged.
		for c, rest, ok := readFrame(frames); ok; c, rest, ok = readFrame(rest) {
			replay(c)
		}
		j.segment = segment + 1
	}
	return j, nil
}

func (j *journal) path(segment int64) string { return segmentPath(j.database, segment) }

// append hands c to the operating system, which keeps it if the process dies.
func (j *journal) append(c change) (err error) {
	if j.file == nil {
		if j.file, err = os.OpenFile(j.path(j.segment), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err != nil {
			return err
		}
	}
	j.buffer = appendFrame(j.buffer[:0], c)
	if _, err := j.file.WriteAt(j.buffer, j.size); err != nil {
		return errors.Join(err, j.file.Truncate(j.size))
	}
	j.size += int64(len(j.buffer))
	return nil
}

// rotate ends the present segment and returns its number.
func (j *journal) rotate() int64 {
	if j.file != nil {
		_ = j.file.Close() // All that it holds is in memory too, and about to be committed.
	}
	j.file, j.size, j.segment = nil, 0, j.segment+1
	return j.segment - 1
}

// remove deletes the segments after one number and through another. One that
// stays is known to be folded, and is removed at the next start.
func (j *journal) remove(after, through int64) {
	for segment := after + 1; segment <= through; segment++ {
		_ = os.Remove(j.path(segment))
	}
}
