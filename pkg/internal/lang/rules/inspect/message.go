package inspect

// Message is a JSON-RPC message of a server's.
type Message struct {
	Data []byte
	// ForList is set in the answer to a request for a list, whose entries are then passed over.
	ForList bool
}

func (m Message) shape() *shape {
	message, list := shapes()
	if m.ForList {
		return list
	}
	return message
}

// Size returns the bytes of the message's result, error or params, without the entries of a list.
func (m Message) Size() (size int, err error) {
	err = eachMember(m.Data, func(key, value []byte) error {
		inner, _ := m.shape().member(key)
		if !inner.is(id) {
			size += len(value)
		}
		if !m.ForList || value[0] != '{' {
			return nil
		}
		return eachMember(value, func(key, value []byte) error {
			if entries, _ := inner.member(key); entries.is(listed) && value[0] == '[' {
				size -= len(value)
			}
			return nil
		})
	})
	return size, err
}

func eachMember(object []byte, visit func(key, value []byte) error) error {
	w := walker{data: object}
	reset(&w.decoder, object)
	if w.decoder.PeekKind() != '{' {
		return ErrNotJSON
	}
	err := w.sequence('}', func() error {
		key, err := w.token()
		if err != nil {
			return err
		}
		value, err := w.token()
		if err != nil {
			return err
		}
		return visit(key.text(), value.raw)
	})
	if err != nil {
		return ErrNotJSON
	}
	return nil
}

// Redact returns the message with all finds redacted, which is m.Data itself if there are none.
func (s *Search) Redact(m Message) (data []byte, found Found, err error) {
	r, patterns := redaction{Search: s}, s.Patterns
	w := walker{Search: s, data: m.Data, visit: func(t token, label []byte, of *shape) {
		if of.is(word) {
			s.Patterns = nil
		}
		text, finds := s.inToken(t, label)
		if s.Patterns = patterns; len(finds) == 0 {
			return
		}
		for _, f := range finds {
			found = found.Add(f.name, 1)
		}
		r.add(t, text, covered(finds))
	}}
	if err := w.walk(m.shape(), nil); err != nil || s.Meter.Stopped() {
		return nil, found, err
	}
	if len(r.edits) == 0 {
		return m.Data, found, nil
	}
	return edited(m.Data, r.edits), found, nil
}
