// Package inspect searches JSON with detectors and a policy's own patterns, and redacts what they find.
//
// It looks at every string, key and number, with JSON's escapes undone, and again wherever a text holds
// escapes of its own. A redaction leaves no part of a find showing, changes no other byte, and keeps
// JSON valid, also inside a text. All work is paid to a meter. Once that has stopped, what was found
// means nothing, and the text must not be passed on.
package inspect

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/match"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

const (
	// MaxFinds bounds the finds of one search, and with them its memory. More exhaust the meter.
	MaxFinds = 100_000
	// maxEscapes is how many times over a text may have been escaped.
	maxEscapes = 32
)

// The prices, in units of work.
const (
	// For each byte.
	priceDetect = 10
	priceEscape = 3
	priceRedact = 6

	// For each thing.
	priceToken   = 80
	pricePattern = 20
	priceFind    = 800
	priceBracket = 30
)

// Pattern is a detector of a policy's own.
type Pattern struct {
	Name   string
	Regexp *match.Regexp
}

// List is some things to look for.
type List struct {
	Detectors detect.Set
	Patterns  []*Pattern
}

// Empty reports whether the list looks for nothing.
func (l List) Empty() bool { return l.Detectors == 0 && len(l.Patterns) == 0 }

// With returns a list of what either looks for.
func (l List) With(other List) List {
	l.Detectors, l.Patterns = l.Detectors|other.Detectors, slices.Clip(l.Patterns)
	for _, p := range other.Patterns {
		if !slices.Contains(l.Patterns, p) {
			l.Patterns = append(l.Patterns, p)
		}
	}
	return l
}

// Names returns those of the detectors, and then of the patterns.
func (l List) Names() (names []string) {
	for _, name := range detect.Names() {
		if d, _ := detect.Named(name); l.Detectors.Has(d) {
			names = append(names, name)
		}
	}
	for _, p := range l.Patterns {
		names = append(names, p.Name)
	}
	return names
}

// find is a stretch of a text.
type find struct {
	start, end int
	name, kind string
	// depth is, for a pattern's find, one more than the times that the text's own escapes were undone for it.
	depth int
}

// Search looks for a list of things. It belongs to one goroutine.
type Search struct {
	List
	Meter *work.Meter

	machine match.Machine
	decoder jsontext.Decoder
	// finds are those of the text being searched, and total counts those of all texts.
	finds []find
	total int
	// detectors and patterns are those that have found something.
	detectors detect.Set
	patterns  map[*Pattern]bool
	// buffers hold a text with its escapes undone, for each time over that it was escaped.
	buffers [][]byte
}

// Matched returns the part of a list, which is part of the search's, that has found something.
func (s *Search) Matched(l List) List {
	return List{l.Detectors & s.detectors, slices.DeleteFunc(slices.Clone(l.Patterns), func(p *Pattern) bool { return !s.patterns[p] })}
}

// inText returns the finds in a text, by their starts. Those of one name do not overlap. They are valid
// until the next search.
func (s *Search) inText(text, label []byte) []find {
	s.finds = s.finds[:0]
	s.scanEscaped(text, label, 1)
	if len(s.finds) > 1 {
		s.joinAlike(text)
	}
	if s.total += len(s.finds); s.total > MaxFinds {
		s.Meter.Exhaust()
	}
	return s.finds
}

// scanEscaped scans a text as it is, and then each line that has escapes with those undone. Only
// the reader knows whether a backslash is one, as in nested JSON, or is none, as in a Windows path.
func (s *Search) scanEscaped(text, label []byte, depth int) {
	s.scan(text, label, depth)
	for start, end := escapedLine(text, 0); start < end && !s.Meter.Stopped(); start, end = escapedLine(text, end) {
		if depth > maxEscapes {
			s.Meter.Exhaust()
			return
		}
		line, before := text[start:end], len(s.finds)
		s.scanEscaped(s.unescaped(line, depth), label, depth+1)
		if found := s.finds[before:]; len(found) > 0 {
			placeEscaped(found, line, start)
		}
	}
}

// unescaped returns text with its escapes undone, in the buffer of this depth.
func (s *Search) unescaped(text []byte, depth int) []byte {
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	if !s.Meter.Spend(1, priceToken+priceEscape*len(text)) {
		return nil
	}
	for len(s.buffers) <= depth {
		s.buffers = append(s.buffers, nil)
	}
	s.buffers[depth] = appendUnescaped(slices.Grow(s.buffers[depth][:0], len(text)), text)
	return s.buffers[depth]
}

func (s *Search) scan(text, label []byte, depth int) {
	if s.Detectors != 0 && s.Meter.Spend(len(text), priceDetect) {
		s.Detectors.Scan(text, label, func(f detect.Find) bool {
			s.detectors = s.detectors.With(f.Detector)
			return s.add(find{start: f.Start, end: f.End, name: f.Detector.String(), kind: f.Kind})
		})
	}
	if len(s.Patterns) > 0 && s.Meter.Spend(1, len(text)+pricePattern*len(s.Patterns)) {
		s.scanPatterns(string(text), depth)
	}
}

func (s *Search) scanPatterns(text string, depth int) {
	for _, p := range s.Patterns {
		s.machine.Spans(p.Regexp, text, s.Meter, func(start, end int) bool {
			if s.patterns == nil {
				s.patterns = map[*Pattern]bool{}
			}
			s.patterns[p] = true
			return s.add(find{start: start, end: end, name: p.Name, depth: depth})
		})
	}
}

// add reports whether to go on. Until they are joined, a text's finds may be there twice.
func (s *Search) add(f find) bool {
	if s.finds = append(s.finds, f); s.total+len(s.finds)/2 > MaxFinds {
		s.Meter.Exhaust()
	}
	return s.Meter.Spend(1, priceFind)
}
