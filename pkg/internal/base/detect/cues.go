package detect

import (
	"math/bits"
	"strings"
)

// A cue is a few bytes that every find of some sort has, and that ordinary text seldom has.
// One pass looks for them all, and only at a cue is the text read closely.
type cue uint8

const (
	cueNumber cue = iota
	cueSSN
	cueIBAN
	cueEmail
	cuePhone
	cuePEM
	cueValue
	cueHidden
)

// cuePattern has an alphabet for each byte of a cue. The close reading begins at the byte numbered start.
type cuePattern struct {
	cue       cue
	detectors Set
	start     int
	bytes     []string
}

func cuePatterns() []cuePattern {
	const (
		d = digits
		// Digits may be grouped by a no-break or thin space, whose bytes these are.
		gap  = d + " -.\xc2\xe2"
		wide = d + "\xa0\x80\x89\xaf"
		v    = base64Alphabet
	)
	return []cuePattern{
		{cueNumber, 1<<Card | 1<<USSSN, 1, []string{allBut(d), d, d, d, d, gap, wide, wide, d}},
		{cueSSN, 1 << USSSN, 0, []string{d, d, d, " -", d, d, " -"}},
		{cueIBAN, 1 << IBAN, 0, []string{letters, letters, d, d, alnum + " -\xc2\xe2"}},
		{cueEmail, 1 << Email, 0, []string{"@"}},
		{cuePhone, 1 << Phone, 0, []string{"+", d[1:]}},
		{cuePEM, 1 << PrivateKey, 0, []string{"B", "E", "G"}},
		{cueValue, 1 << Secret, 1, []string{"\n\t =:>\"'`,;|*_~-([", v, v, v, v, v, v, v, v, v, v, v, v, v, v, v, v, v}},
		{cueHidden, 1 << HiddenText, 0, []string{"\x1b"}},
		{cueHidden, 1 << HiddenText, 0, []string{"\xc2", "\x90\x98\x9b\x9d\x9e\x9f"}},
		{cueHidden, 1 << HiddenText, 0, []string{"\xe2", "\x80\x81", "\xa6\xa7\xa8\xa9\xaa\xab\xac\xad\xae"}},
		{cueHidden, 1 << HiddenText, 0, []string{"\xf3", "\xa0"}},
	}
}

func allBut(alphabet string) string {
	var rest []byte
	for b := range 256 {
		if strings.IndexByte(alphabet, byte(b)) < 0 {
			rest = append(rest, byte(b))
		}
	}
	return string(rest)
}

// cueTable drives the shift-and algorithm: each byte of each pattern has a bit in one word,
// which is set while the text so far ends with the pattern up to that byte.
type cueTable struct {
	// fits has the bits whose alphabets hold a byte.
	fits [256]uint64
	// firsts has each pattern's first bit, and lasts the last bits of those that a set needs.
	firsts uint64
	lasts  [int(All) + 1]uint64
	// ending says, for a last bit, which cue it ends and how far back the close reading begins.
	ending [64]struct {
		cue  cue
		back uint8
	}
}

func (t *cueTable) fill() {
	bit := 0
	for _, p := range cuePatterns() {
		t.firsts |= 1 << bit
		for _, alphabet := range p.bytes {
			for _, b := range []byte(alphabet) {
				t.fits[b] |= 1 << bit
			}
			bit++
		}
		last := bit - 1
		t.ending[last].cue, t.ending[last].back = p.cue, uint8(len(p.bytes)-1-p.start)
		for set := range t.lasts {
			if Set(set)&p.detectors != 0 {
				t.lasts[set] |= 1 << last
			}
		}
		bit++ // With a spare bit between patterns, next can add where it would have to take two steps.
	}
}

// next reads text from i to the last byte of a cue, or to its end.
func (t *cueTable) next(text []byte, i int, state, lasts uint64) (int, uint64) {
	firsts := t.firsts
	for ; uint(i) < uint(len(text)); i++ {
		state = (state*2 + firsts) & t.fits[text[i]]
		if state&lasts != 0 {
			break
		}
	}
	return i, state
}

// followCues finds everything but the secrets that have an anchor.
func (s *scan) followCues() {
	t := &s.cues
	s.ends[Secret] = 0
	lasts := t.lasts[s.set]
	state := t.firsts & t.fits['\n'] // The text begins as a line does.
	for i := 0; !s.stopped; i++ {
		if i, state = t.next(s.text, i, state, lasts); i >= len(s.text) {
			return
		}
		for ended := state & lasts; ended != 0; ended &= ended - 1 {
			e := t.ending[bits.TrailingZeros64(ended)]
			s.readCue(e.cue, i-int(e.back))
		}
	}
}

func (s *scan) readCue(c cue, i int) {
	switch c {
	case cueNumber:
		s.number(i)
	case cueSSN:
		s.groupedSSN(i)
	case cueIBAN:
		s.iban(i)
	case cueEmail:
		s.email(i)
	case cuePhone:
		s.phone(i)
	case cuePEM:
		s.privateKey(PrivateKey, i)
	case cueValue:
		s.namedSecret(i)
	case cueHidden:
		s.hidden(i)
	}
}
