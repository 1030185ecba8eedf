package mcp

import (
	"bytes"
	"slices"
)

// TrimCapabilities returns the response to a handshake without what the gateway
// does not offer, and any other message as it is. subscriptions keeps the
// capabilities that invite subscriptions/listen.
func (r *Reply) TrimCapabilities(request *Message, subscriptions bool) []byte {
	var patches []patch
	for _, m := range r.members {
		if m.name == "capabilities" && (request.Method == MethodInitialize || request.Method == MethodDiscover) {
			patches = append(patches, patch{m.span, trimCapabilities(r.at(m.span), request.Method == MethodDiscover && !subscriptions)})
		}
	}
	return patched(r.Data, patches)
}

// trimCapabilities removes what would invite a request that the gateway refuses.
// Legacy clients keep listChanged and subscribe: even without a standalone stream,
// the notifications can come inside a call's.
func trimCapabilities(capabilities []byte, noListening bool) []byte {
	capabilities = Without(capabilities, "tasks", "list")
	if noListening {
		for _, feature := range Features() {
			capabilities = Without(capabilities, string(feature), "listChanged")
		}
		capabilities = Without(capabilities, "resources", "subscribe")
	}
	return capabilities
}

// InvitesQuestions reports whether the client of the initialize m lets the server make
// requests of it.
func (m *Message) InvitesQuestions() bool {
	params, _ := find(m.Body, "params")
	capabilities, _ := find(params, "capabilities")
	return slices.ContainsFunc([]string{"elicitation", "roots", "sampling"}, func(name string) bool {
		offer, _ := find(capabilities, name)
		return !isAbsent(offer)
	})
}

// find returns a member of a scanned JSON value and where it starts, or nil.
func find(value []byte, name string) (found []byte, start int) {
	if !isObject(bytes.TrimSpace(value)) {
		return nil, 0
	}
	_ = scan(value, lenient, func(s *scanner) error { // It has been scanned before.
		return s.object(func(key []byte) error {
			inner, err := s.value()
			if string(key) == name {
				found, start = inner, s.offset()-len(inner)
			}
			return err
		})
	})
	return found, start
}

// isTrue reports whether a scanned JSON value has true at path.
func isTrue(value []byte, path ...string) bool { return string(Lookup(value, path...)) == "true" }

// Without returns a valid JSON value less the member at path, or the very same
// bytes if it has none.
func Without(value []byte, path ...string) []byte {
	if !isObject(value) {
		return value
	}
	kept, changed := []byte("{"), false
	err := scan(value, lenient, func(s *scanner) error {
		return s.sequence('}', func() error {
			start := s.next()
			key, err := s.value()
			if err != nil {
				return err
			}
			old, err := s.value()
			member := s.since(start)
			switch {
			case string(unquote(key)) != path[0]:
				kept = appendItem(kept, member)
			case len(path) == 1:
				changed = true
			default:
				trimmed := Without(old, path[1:]...)
				changed = changed || len(trimmed) != len(old)
				kept = append(appendItem(kept, member[:len(member)-len(old)]), trimmed...)
			}
			return err
		})
	})
	if err != nil || !changed {
		return value
	}
	return append(kept, '}')
}
