package mcp

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestRedact(t *testing.T) {
	secrets := []string{"k/12345", `q"uo\te`, "message"}
	for in, want := range map[string]string{
		`{"id":"k/12345","error":{"code":1, "message":"bad k\/1234\u0035!","data":{"k/12345":["k/12345",1.0,"\u00e9"]}}}`: `{"id":"k/12345","error":{"code":1, "message":"bad [redacted]!","data":{"[redacted]":["[redacted]",1.0,"\u00e9"]}}}`,

		`{"method":"notifications/message","params":{"data":"k/12345"}}`: `{"method":"notifications/message","params":{"data":"[redacted]"}}`,
		`{"id":1,"result":{"k/12345":true}}`:                             `{"id":1,"result":{"[redacted]":true}}`,
		`{"id":1,"result":["k\/12345"]}`:                                 `{"id":1,"result":["[redacted]"]}`,
		`{"id":1,"result":"\u006b/12345"}`:                               `{"id":1,"result":"[redacted]"}`,
		`{"id":1,"result":"q\"uo\\te"}`:                                  `{"id":1,"result":"[redacted]"}`,
		`{ "id":1, "result":"k/1234\n\u0035 \ud83d" }`:                   `{ "id":1, "result":"k/1234\n\u0035 \ud83d" }`,
	} {
		if got, err := Redact([]byte(in), secrets); string(got) != want {
			t.Errorf("%s\n got %s, %v\nwant %s", in, got, err, want)
		}
	}
	if got, err := Redact([]byte(`{"id":1,"result":"k/12345`), secrets); err == nil {
		t.Errorf("what cannot be read came back as %s", got)
	}
}

func TestRedactBoundsItsWork(t *testing.T) {
	largest := []byte(`{"id":1,"result":"` + strings.Repeat(" ", MaxReplyBytes-20) + `"}`)
	secrets := slices.Repeat([]string{"k/12345"}, 65)
	if got, err := Redact(largest, secrets[:64]); err != nil || len(got) != MaxReplyBytes {
		t.Errorf("with 64 secrets: %d bytes, %v", len(got), err)
	}
	if got, err := Redact(largest, secrets); got != nil || !errors.Is(err, ErrTooMuchToSearch) {
		t.Errorf("with 65 secrets: %d bytes, %v", len(got), err)
	}
}

// FuzzRedact checks that no spelling of a secret in a result survives.
func FuzzRedact(f *testing.F) {
	f.Add(`"k\/1234\u0035"`, "k/12345")
	f.Add(`"a","x\ny-123"`, "x\ny-123")
	f.Fuzz(func(t *testing.T, value, secret string) {
		const replacement = "[redacted]"
		var before, after struct{ Result []string }
		message := []byte(`{"id":1,"result":[` + value + `]}`)
		// The replacement itself could spell the rest of a secret that shares its ends.
		if json.Unmarshal(message, &before) != nil || len(secret) < 6 || strings.ContainsAny(secret, "[]\uFFFD") || !utf8.ValidString(secret) || strings.Contains(replacement, secret) {
			return
		}
		clean, err := Redact(message, []string{secret})
		if err != nil || json.Unmarshal(clean, &after) != nil || len(after.Result) != len(before.Result) {
			t.Fatalf("%s became %s, %v", message, clean, err)
		}
		for _, text := range after.Result {
			if strings.Contains(text, secret) {
				t.Fatalf("%s became %s", message, clean)
			}
		}
	})
}
