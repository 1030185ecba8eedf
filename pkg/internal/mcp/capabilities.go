package mcp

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
// Legacy clients keep listChanged and subscribe: they do not listen, and the
// notifications can still come inside a call's stream.
func trimCapabilities(capabilities []byte, noListening bool) []byte {
	capabilities = without(capabilities, "tasks", "list")
	if noListening {
		for _, feature := range []string{"tools", "prompts", "resources"} {
			capabilities = without(capabilities, feature, "listChanged")
		}
		capabilities = without(capabilities, "resources", "subscribe")
	}
	return capabilities
}

// without returns a scanned JSON value less the member at path, or the very same
// bytes if it has none.
func without(value []byte, path ...string) []byte {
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
				trimmed := without(old, path[1:]...)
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
