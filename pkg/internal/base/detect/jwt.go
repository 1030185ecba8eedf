package detect

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
)

// jwt reads the JSON Web Token at i: three parts if it is signed, and five if it is encrypted.
func (s *scan) jwt(i int) {
	const shortestHeader = len(`{"alg":"none"}`) * 4 / 3
	if i < s.jwtFrom || !s.startsToken(i) {
		return
	}
	s.jwtFrom = s.run(i, s.url, unbounded)
	header := s.text[i:s.jwtFrom]
	if len(header) < shortestHeader {
		return
	}
	payloadEnd, ok := s.jwtPart(s.skipPadding(s.jwtFrom))
	if !ok {
		return
	}
	end, ok := s.jwtPart(payloadEnd)
	if !ok {
		return
	}
	valid, encrypted := readJWTHeader(header)
	if !valid {
		return
	}
	if encrypted {
		end, _ = s.jwtPart(end)
		end, _ = s.jwtPart(end)
	}
	s.report(Secret, "JSON Web Token", i, end)
}

// jwtPart returns the end of a dot at i and the part after it, which may be empty.
func (s *scan) jwtPart(i int) (end int, ok bool) {
	if s.at(i) != '.' {
		return i, false
	}
	return s.skipPadding(s.run(i+1, s.url, unbounded)), true
}

// skipPadding returns the end of base64's padding at i, if there is any.
func (s *scan) skipPadding(i int) int {
	for end := i + 2; i < end && s.at(i) == '='; {
		i++
	}
	return i
}

// readJWTHeader reports whether encoded is a JSON object that names an algorithm, and whether it names a cipher.
func readJWTHeader(encoded []byte) (valid, encrypted bool) {
	var room [192]byte
	header, err := base64.RawURLEncoding.AppendDecode(room[:0], encoded)
	if err != nil || !hasKey(header, `"alg"`) || !bytes.HasSuffix(bytes.TrimSpace(header), []byte("}")) {
		return false, false
	}
	// The copy keeps room off the heap.
	return json.Valid(bytes.Clone(header)), hasKey(header, `"enc"`)
}

func hasKey(object []byte, quoted string) bool {
	for {
		_, after, found := bytes.Cut(object, []byte(quoted))
		if object = bytes.TrimSpace(after); !found || len(object) > 0 && object[0] == ':' {
			return found
		}
	}
}
