package sqlite

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"slices"
)

// effort bounds the search of a damaged segment: it takes checksums over at most
// this many times the segment's bytes, and gives up whatever lies beyond.
const effort = 64

// salvage finds the frames in a segment that may be damaged.
type salvage struct {
	frames []byte
	budget int64
}

func newSalvage(frames []byte) *salvage {
	return &salvage{frames: frames, budget: effort * int64(len(frames))}
}

// frameAt returns the frame at an offset and its size, which is 0 if there is none.
func (s *salvage) frameAt(at int64) (c change, size int64, mended bool) {
	frames := s.frames[at:]
	if c, rest, ok := readFrame(frames); ok {
		return c, int64(len(frames) - len(rest)), false
	}
	if len(frames) < frameHeader || s.budget <= 0 {
		return change{}, 0, false
	}
	length, sum := readHeader(frames)
	content := s.withTrueLength(frames[frameHeader:], sum)
	if content == nil && length <= int64(len(frames)-frameHeader) {
		content = s.withBitFlipped(frames[frameHeader:][:length], sum)
	}
	if c, ok := readChange(content); ok {
		return c, int64(frameHeader + len(content)), true
	}
	return change{}, 0, false
}

// withTrueLength returns the start of rest that has this checksum, trying each
// place where a frame could end.
func (s *salvage) withTrueLength(rest []byte, want uint32) []byte {
	r := fields{rest: rest}
	var sum uint32
	var summed int
	for r.record(); !r.short; r.count() {
		end := len(rest) - len(r.rest)
		s.budget -= int64(end - summed)
		if sum, summed = crc32.Update(sum, crc32.IEEETable, rest[summed:end]), end; sum == want {
			return rest[:end]
		}
	}
	return nil
}

// withBitFlipped returns content as it was, if one flipped bit explains why it does
// not have this checksum. A flip changes a CRC by a value that depends only on
// its distance from the end, so one pass tries every bit.
func (s *salvage) withBitFlipped(content []byte, want uint32) []byte {
	s.budget -= 8 * int64(len(content))
	difference := crc32.ChecksumIEEE(content) ^ want
	if bits.OnesCount32(difference) == 1 {
		return content
	}
	effect := uint32(1)
	for bit := 8*len(content) - 1; bit >= 0; bit-- {
		effect = effect>>1 ^ crc32.IEEE*(effect&1)
		if effect == difference {
			content = slices.Clone(content)
			content[bit/8] ^= 1 << (bit % 8)
			return content
		}
	}
	return nil
}

// nextFrame returns the offset of the first whole frame after at, or the end.
func (s *salvage) nextFrame(at int64) int64 {
	size := int64(len(s.frames))
	for at++; at+frameHeader+leastContent <= size && s.budget > 0; at++ {
		frames := s.frames[at:]
		length, _ := readHeader(frames)
		if length < leastContent || at+frameHeader+length > size || binary.LittleEndian.Uint64(frames[frameHeader:]) > longestName {
			continue
		}
		s.budget -= length
		if _, _, ok := readFrame(frames); ok {
			return at
		}
	}
	return size
}

// isUnfinished reports whether tail is the start of a frame, and no more.
func isUnfinished(tail []byte) bool {
	if len(tail) < frameHeader {
		return true
	}
	if length, _ := readHeader(tail); length <= int64(len(tail)-frameHeader) || length > longestContent {
		return false
	}
	r := fields{rest: tail[frameHeader:]}
	for r.record(); !r.short; {
		r.count()
	}
	return !r.wrong
}
