package mcp

import (
	"bytes"
	"strings"
)

// Redact returns a JSON-RPC message with each of the secrets replaced in its
// strings and keys, however they are escaped. The id and the protocol's own outer
// keys are left alone. Longer secrets must come first.
func Redact(message []byte, secrets []string) []byte {
	if len(secrets) == 0 {
		return message
	}
	var clean []byte // message[:done], redacted
	done := 0
	err := scan(message, lenient, func(s *scanner) error {
		visit := func(token []byte) {
			if text, found := redacted(unquote(token), secrets); found {
				clean, done = appendQuoted(append(clean, message[done:s.offset()-len(token)]...), text), s.offset()
			}
		}
		return s.object(func(key []byte) error {
			switch {
			case string(key) == "id":
				return s.skip()
			case s.peek() == '{':
				return s.object(func([]byte) error { return eachString(s, visit) })
			}
			return eachString(s, visit)
		})
	})
	switch {
	case err != nil:
		return ErrorMessage(nil, CodeUpstream, "The server's error could not be read.", Details{})
	case clean == nil:
		return message
	}
	return append(clean, message[done:]...)
}

// eachString consumes a value, calling visit just after each string in it.
func eachString(s *scanner, visit func(token []byte)) error {
	for depth := s.dec.StackDepth(); ; {
		if s.peek() == '"' {
			token, err := s.value()
			if err != nil {
				return err
			}
			visit(token)
		} else if _, err := s.dec.ReadToken(); err != nil {
			return err
		}
		if s.dec.StackDepth() == depth {
			return nil
		}
	}
}

func redacted(text []byte, secrets []string) (string, bool) {
	for i, secret := range secrets {
		if bytes.Contains(text, []byte(secret)) {
			clean := string(text)
			for _, secret := range secrets[i:] {
				clean = strings.ReplaceAll(clean, secret, "[redacted]")
			}
			return clean, true
		}
	}
	return "", false
}
