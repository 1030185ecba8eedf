package mcp

import (
	"bytes"
	"errors"
	"strings"
	"unicode"
)

// ErrTooMuchToSearch is why [Redact] would not search a message.
var ErrTooMuchToSearch = errors.New("the message is too large to search for so many secrets")

// maxSearch bounds the bytes of a message times the secrets to look for. It allows
// 64 of them in a message of the largest size.
const maxSearch = 64 * MaxReplyBytes

// Redact returns a JSON-RPC message with each of the secrets replaced in its
// strings and keys, however they are escaped. The id, the method and the protocol's
// own outer keys are left alone. Longer secrets must come first. It fails with
// [ErrTooMuchToSearch] for a large message and very many secrets.
func Redact(message []byte, secrets []string) ([]byte, error) {
	if len(secrets) > maxSearch/max(len(message), 1) {
		return nil, ErrTooMuchToSearch
	}
	if !mayHold(message, secrets) {
		return message, nil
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
			case string(key) == "id", string(key) == "method":
				return s.skip()
			case s.peek() == '{':
				return eachMember(s, visit)
			}
			return eachString(s, visit)
		})
	})
	switch {
	case err != nil:
		return nil, ErrNotMessage
	case clean == nil:
		return message, nil
	}
	return append(clean, message[done:]...), nil
}

// mayHold spares most messages a second scan. Only \u and \/ can spell a character
// that needs no escape.
func mayHold(message []byte, secrets []string) bool {
	if len(secrets) == 0 {
		return false
	}
	escapes := bytes.IndexByte(message, '\\') >= 0
	for _, secret := range secrets {
		if bytes.Contains(message, []byte(secret)) || escapes && strings.ContainsFunc(secret, needsEscape) {
			return true
		}
	}
	return escapes && (bytes.Contains(message, []byte(`\u`)) || bytes.Contains(message, []byte(`\/`)))
}

func needsEscape(r rune) bool { return r < ' ' || r == '"' || r == '\\' }

// eachMember is eachString for a result, an error or params, whose keys are the
// protocol's if they are made of letters.
func eachMember(s *scanner, visit func(token []byte)) error {
	return s.sequence('}', func() error {
		key, err := s.value()
		if err != nil {
			return err
		}
		if bytes.ContainsFunc(unquote(key), func(r rune) bool { return !unicode.IsLetter(r) }) {
			visit(key)
		}
		return eachString(s, visit)
	})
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
	if len(text) < len(secrets[len(secrets)-1]) {
		return "", false
	}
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
