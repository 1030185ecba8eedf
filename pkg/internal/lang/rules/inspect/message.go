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

// Size returns the bytes of the message's result, error or params, or 0 for the list that was asked for.
func (m Message) Size() (size int, err error) {
	isList := false
	err = eachMember(m.Data, func(key, value []byte) error {
		inner, _ := m.shape().member(key)
		if !inner.is(id) {
			size += len(value)
		}
		if !m.ForList || value[0] != '{' {
			return nil
		}
		return eachMember(value, func(key, _ []byte) error {
			entries, _ := inner.member(key)
			isList = isList || entries.is(listed)
			return nil
		})
	})
	if isList {
		return 0, err
	}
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

// Redact returns the message with all finds redacted, which is m.Data itself if there are none, and
// their counts by name.
func (s *Search) Redact(m Message) (data []byte, found map[string]int, err error) {
	r, whole := redaction{Search: s}, s.List
	defer func() { s.List = whole }()
	w := walker{Search: s, data: m.Data, visit: func(t token, label []byte, of *shape) {
		s.List = of.sought(whole)
		text, finds := s.inToken(t, label)
		if len(finds) == 0 {
			return
		}
		if found == nil {
			found = map[string]int{}
		}
		for _, f := range finds {
			found[f.name]++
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
