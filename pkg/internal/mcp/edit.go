package mcp

import (
	"errors"
	"strconv"
)

// MaxListTTL, in milliseconds, bounds how long a client shows a list that an
// edited policy has changed.
const MaxListTTL = 60_000

// ErrBadList reports a list that cannot be filtered.
var ErrBadList = errors.New("a list in the result cannot be read")

// Filter reports whether an entry of a list is shown. name is a tool's or prompt's
// name, a resource's URI or a template's URI template. definition is the whole
// entry as the upstream wrote it, valid during the call only.
type Filter func(kind TargetKind, name string, definition []byte) bool

// FilterLists returns the response to request with every list in it filtered, and
// all else byte for byte. It goes by the result's shape: an upstream that confuses
// two ids may answer any request with a list. Any other message stays as it is.
func (r *Reply) FilterLists(request *Message, filter Filter) ([]byte, error) {
	if r.Kind != Response || r.Failed {
		return r.Data, nil
	}
	asked := request.IsList()
	if asked && !isObject(r.at(r.result)) {
		return nil, ErrBadList
	}
	var patches []patch
	for _, m := range r.members {
		kind, key := listOf(m.name)
		list := r.at(m.span)
		if kind == "" || !asked && list[0] != '[' {
			continue
		}
		kept, err := filterList(list, kind, key, filter)
		if err != nil {
			return nil, err
		}
		patches = append(patches, patch{m.span, kept})
	}
	if len(patches) == 0 {
		return r.Data, nil
	}
	return patched(r.Data, append(patches, r.privateCaching(request.Modern)...)), nil
}

// listOf returns what a member of a result lists, and the key that names an entry.
func listOf(member string) (TargetKind, string) {
	switch member {
	case "tools":
		return Tool, "name"
	case "prompts":
		return Prompt, "name"
	case "resources":
		return Resource, "uri"
	case "resourceTemplates":
		return ResourceTemplate, "uriTemplate"
	}
	return "", ""
}

func filterList(list []byte, kind TargetKind, key string, filter Filter) ([]byte, error) {
	if isAbsent(list) {
		return []byte("[]"), nil // Go servers write null for an empty list
	}
	if list[0] != '[' {
		return nil, ErrBadList
	}
	kept, dropped := append(make([]byte, 0, len(list)), '['), false
	err := scan(list, lenient, func(s *scanner) error {
		return s.sequence(']', func() error {
			start := s.next()
			name, err := entryName(s, key)
			if err != nil {
				return err
			}
			if entry := s.since(start); filter(kind, name, entry) {
				kept = appendItem(kept, entry)
			} else {
				dropped = true
			}
			return nil
		})
	})
	switch {
	case err != nil:
		return nil, ErrBadList
	case !dropped:
		return list, nil
	}
	return append(kept, ']'), nil
}

// entryName consumes an entry, which must be an object with exactly one name.
func entryName(s *scanner, key string) (string, error) {
	if s.peek() != '{' {
		return "", ErrBadList
	}
	var name []byte
	err := s.object(func(k []byte) (err error) {
		switch {
		case resembles(k, key) == "":
			return s.skip()
		case string(k) != key || name != nil:
			return ErrBadList
		}
		name, err = s.value()
		return err
	})
	if err != nil || !isString(name) {
		return "", ErrBadList
	}
	return textOf(name), nil
}

// appendItem adds to an array or object that is still open.
func appendItem(open, item []byte) []byte {
	if len(open) > 1 {
		open = append(open, ',')
	}
	return append(open, item...)
}

// privateCaching keeps one agent's view of a list out of shared caches. A legacy
// result that says nothing of caching gains nothing.
func (r *Reply) privateCaching(modern bool) []patch {
	var patches []patch
	scoped, cacheable := false, modern
	for _, m := range r.members {
		switch m.name {
		case "cacheScope":
			scoped, patches = true, append(patches, patch{m.span, []byte(`"private"`)})
		case "ttlMs":
			cacheable = true
			ttl, err := strconv.ParseFloat(string(r.at(m.span)), 64)
			if !isAbsent(r.at(m.span)) && (err != nil || ttl > MaxListTTL) {
				patches = append(patches, patch{m.span, []byte(strconv.Itoa(MaxListTTL))})
			}
		}
	}
	if cacheable && !scoped {
		last := r.result.end - 1
		patches = append(patches, patch{span{last, last}, []byte(`,"cacheScope":"private"`)})
	}
	return patches
}
