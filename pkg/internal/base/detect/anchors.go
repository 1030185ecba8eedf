package detect

import (
	"encoding/binary"
	"strings"
)

const (
	anchorLength = 3
	slotBits     = 15
	// shortestSecret is the length of a URL with a letter each for its scheme and host, and two for its password.
	shortestSecret = 9
	// longestPrefix bounds how much of a second token the run of a first can swallow.
	longestPrefix = 12
)

// A reader says how to go on from a literal.
type reader uint8

const (
	readShape reader = iota
	readJWT
	readURL
	readPEM
)

// anchored is a secret that has a literal, and is sought by three bytes of that: its anchor.
type anchored struct {
	reader  reader
	kind    string
	literal string
	// offset is the anchor's place in the literal.
	offset int
	// before and after are the parts on either side of the literal.
	before, after []part
}

// anchorTable is a hash table from anchors to the secrets that have them.
type anchorTable struct {
	// slots has indexes into buckets, whose first is empty.
	slots   [1 << slotBits]uint8
	buckets [][]anchored
}

// slotOf hashes the three low bytes of a word.
func slotOf(word uint32) uint32 { return word * (0x9e3779b1 << 8 & 0xffffffff) >> (32 - slotBits) }

func (t *anchorTable) fill(formats []Format) {
	t.buckets = make([][]anchored, 1)
	sets := map[string]*byteSet{}
	for _, f := range formats {
		for _, shape := range f.Shapes {
			if len(f.Names) > 0 {
				continue
			}
			parts := compile(shape, sets)
			n := anchorPart(shape)
			t.add(anchored{kind: f.Kind, literal: shape[n].Literal, before: parts[:n], after: parts[n+1:]})
		}
	}
	// These are how base64 spells a brace before a quote, a space, a newline and a return.
	for _, start := range []string{"eyJ", "eyA", "ewo", "ew0"} {
		t.add(anchored{reader: readJWT, literal: start})
	}
	t.add(anchored{reader: readURL, literal: "://"})
	t.add(anchored{reader: readPEM, literal: "BEGIN "})
}

// anchorPart returns the index of the shape's longest literal, or of the last among equals.
func anchorPart(shape Shape) int {
	best := 0
	for i, p := range shape {
		if len(p.Literal) >= len(shape[best].Literal) {
			best = i
		}
	}
	return best
}

func (t *anchorTable) add(a anchored) {
	for i := range len(a.literal) - anchorLength + 1 {
		if commonness(a.literal[i:]) < commonness(a.literal[a.offset:]) {
			a.offset = i
		}
	}
	anchor := a.literal[a.offset:]
	slot := &t.slots[slotOf(uint32(anchor[0])|uint32(anchor[1])<<8|uint32(anchor[2])<<16)]
	if *slot == 0 {
		*slot = uint8(len(t.buckets))
		t.buckets = append(t.buckets, nil)
	}
	t.buckets[*slot] = append(t.buckets[*slot], a)
}

// commonness guesses how often the first three bytes of a literal stand in prose and code.
func commonness(literal string) int {
	const rareToCommon = "zqjxkv-wy._bgfhmpudclsrnioate "
	sum := 0
	for i := range anchorLength {
		sum += strings.IndexByte(rareToCommon, literal[i])
	}
	return sum
}

// next returns the place and bucket of the first anchor from i on, or bucket 0.
func (t *anchorTable) next(text []byte, i int) (int, uint8) {
	for i+4 <= len(text) {
		for end := min(i+8, len(text)-3); i < end; i++ {
			if bucket := t.bucketAt(text[i:]); bucket != 0 {
				return i, bucket
			}
		}
		for ; i+11 <= len(text); i += 8 {
			w := (*[11]byte)(text[i : i+11])
			if t.bucketAt(w[0:])|t.bucketAt(w[1:])|t.bucketAt(w[2:])|t.bucketAt(w[3:])|
				t.bucketAt(w[4:])|t.bucketAt(w[5:])|t.bucketAt(w[6:])|t.bucketAt(w[7:]) != 0 {
				break
			}
		}
	}
	return i, 0
}

func (t *anchorTable) bucketAt(text []byte) uint8 {
	return t.slots[slotOf(binary.LittleEndian.Uint32(text))]
}

// followAnchors finds the secrets that have a literal.
func (s *scan) followAnchors() {
	if len(s.text) < shortestSecret {
		return
	}
	for i := 0; !s.stopped; i = max(i+1, s.ends[Secret]-longestPrefix, s.placeholderEnd-longestPrefix) {
		var bucket uint8
		if i, bucket = s.anchors.next(s.text, i); bucket == 0 {
			return
		}
		candidates := s.anchors.buckets[bucket]
		for n := range candidates {
			a := &candidates[n]
			if start := i - a.offset; s.mayHave(a, start) && s.has(start, a.literal) {
				s.readAnchored(a, start)
			}
		}
	}
}

// mayHave rules out most candidates by two bytes: one near the literal's end, where those
// that share an anchor differ, and one as far into the next part as that must reach.
func (s *scan) mayHave(a *anchored, i int) bool {
	end := i + len(a.literal)
	return s.at(end-2) == a.literal[len(a.literal)-2] && (len(a.after) == 0 || a.after[0].set[s.at(end+a.after[0].Min-1)])
}

func (s *scan) readAnchored(a *anchored, i int) {
	switch a.reader {
	case readShape:
		s.token(a, i)
	case readJWT:
		s.jwt(i)
	case readURL:
		s.urlPassword(i)
	case readPEM:
		s.privateKey(Secret, i)
	}
}

// token reads the credential whose literal is at i.
func (s *scan) token(a *anchored, i int) {
	start, ok := s.matchBackward(a.before, i)
	if !ok || !s.startsToken(start) {
		return
	}
	if end, ok := s.matchForward(a.after, i+len(a.literal)); ok {
		s.report(Secret, a.kind, start, end)
	}
}

// startsToken reports whether a token may start at i: as a word does, or stuck to the last find.
func (s *scan) startsToken(i int) bool { return i <= s.ends[Secret] || s.startsWord(i) }
