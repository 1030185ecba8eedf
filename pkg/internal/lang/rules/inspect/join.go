package inspect

import (
	"bytes"
	"cmp"
	"sort"
)

// joinAlike makes one find of those that overlap and have one name, as when a text and its
// unescaped form both have it.
func (s *Search) joinAlike(text []byte) {
	sortFinds(s.finds, func(a, b *find) int { return cmp.Or(cmp.Compare(a.name, b.name), a.start-b.start, a.end-b.end) })
	joined, inEscape := s.finds[:1], escapeTest(text)
	for _, f := range s.finds[1:] {
		last := &joined[len(joined)-1]
		if f.name != last.name || f.start >= last.end {
			joined = append(joined, f)
			continue
		}
		*last = joinedFind(text, *last, f, inEscape)
	}
	sortFinds(joined, func(a, b *find) int { return cmp.Or(a.start-b.start, b.end-a.end, cmp.Compare(a.name, b.name)) })
	s.finds = joined
}

// sortFinds spares the gateway function one more copy of the generic sort, which takes 15 KB.
func sortFinds(finds []find, compare func(a, b *find) int) {
	sort.Slice(finds, func(i, j int) bool { return compare(&finds[i], &finds[j]) < 0 })
}

// joinedFind covers two finds, of which the second starts no earlier, but for what only the reading
// of an escape as plain text has added.
func joinedFind(text []byte, first, second find, inEscape func(at int) bool) find {
	shallow, deep := first, second
	if shallow.depth > deep.depth {
		shallow, deep = deep, shallow
	}
	joined := find{first.start, max(first.end, second.end), first.name, first.kind, deep.depth}
	// In "\nann@example.com", the n is the escape's and not the address's.
	if inEscape(first.start) && first.depth <= second.depth {
		joined.start = second.start
	}
	// In "pin=1\nuser=2", a pattern that ends with its line is meant to end at the escape too.
	if shallow.depth < deep.depth && deep.end < shallow.end && inEscape(deep.end+1) && bytes.IndexByte(text[deep.end:shallow.end], '\n') < 0 {
		joined.end = deep.end
	}
	return joined
}
