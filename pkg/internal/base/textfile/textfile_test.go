package textfile

import (
	"errors"
	"testing"
)

func TestDecode(t *testing.T) {
	for _, c := range []struct {
		name, data, text string
		exact, document  error
	}{
		{name: "empty"},
		{name: "UTF-8", data: "aé\r\n", text: "aé\r\n"},
		{name: "UTF-8 with a mark", data: "\uFEFFaé", text: "aé"},
		{name: "a U+FFFD that was written", data: "a\uFFFD", text: "a\uFFFD"},
		{name: "UTF-16, little end first", data: "\xff\xfea\x00\xe9\x00", text: "aé"},
		{name: "UTF-16, big end first", data: "\xfe\xff\x00a\xd8\x3d\xde\x00", text: "a😀"},
		{name: "unmarked, little end first", data: "a\x00\xe9\x00", text: "aé", exact: ErrBinary},
		{name: "unmarked, big end first", data: "\x00a\x00\xe9", text: "aé", exact: ErrBinary},
		{name: "Windows-1252", data: "a\xe9\x80", text: "aé€", exact: ErrDamaged},
		{name: "a byte that Windows-1252 lacks", data: "a\x81", exact: ErrDamaged, document: ErrDamaged},
		{name: "two encodings", data: "é\xe9", exact: ErrDamaged, document: ErrDamaged},
		{name: "a mark that lies", data: "\uFEFFa\xe9", exact: ErrDamaged, document: ErrDamaged},
		{name: "half a surrogate pair", data: "\xff\xfe\x3d\xd8a\x00", exact: ErrDamaged, document: ErrDamaged},
		{name: "UTF-16 cut short", data: "\xff\xfea\x00b", exact: ErrDamaged, document: ErrDamaged},
		{name: "unmarked and cut short", data: "a\x00b", exact: ErrBinary, document: ErrDamaged},
		{name: "UTF-32", data: "\xff\xfe\x00\x00a\x00\x00\x00", exact: ErrBinary, document: ErrBinary},
		{name: "an archive", data: "PK\x03\x04\x14\x00", exact: ErrBinary, document: ErrBinary},
	} {
		for kind, want := range map[Kind]error{Exact: c.exact, Document: c.document} {
			if text, err := Decode([]byte(c.data), kind); !errors.Is(err, want) || err == nil && string(text) != c.text {
				t.Errorf("%s, as kind %d: got %q, %v; want %q, %v", c.name, kind, text, err, c.text, want)
			}
		}
	}
}

func TestOnlyADocumentLosesStrayMarks(t *testing.T) {
	for kind, want := range map[Kind]string{Exact: "\uFEFFa\x1a", Document: "a"} {
		if text, err := Decode([]byte("\uFEFF\uFEFFa\x1a"), kind); err != nil || string(text) != want {
			t.Errorf("kind %d: got %q, %v; want %q", kind, text, err, want)
		}
	}
}

func TestBytesThatAreNotUTF8ComeBackAsTheyWere(t *testing.T) {
	if text, _ := Decode([]byte("key\xe9"), Exact); string(text) != "key\xe9" {
		t.Errorf("got %q", text)
	}
}
