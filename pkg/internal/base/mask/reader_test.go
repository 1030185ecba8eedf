package mask

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestReaderFindsSecretsAcrossReads(t *testing.T) {
	stream := io.NopCloser(iotest.OneByteReader(strings.NewReader("a sw0rdfish\nsw0rd and open-sesame")))
	err := iotest.TestReader(NewReader(stream, []string{"sw0rdfish", "open-sesame"}), []byte("a [redacted]\nsw0rd and [redacted]"))
	if err != nil {
		t.Error(err)
	}
}

func TestReaderDoesNotHoldBackALine(t *testing.T) {
	stream := io.MultiReader(strings.NewReader("data: 1\n\nsw0"), iotest.ErrReader(io.ErrNoProgress))
	got := make([]byte, 64)
	n, err := NewReader(io.NopCloser(stream), []string{"sw0rdfish"}).Read(got)
	if err != nil || string(got[:n]) != "data: 1\n\n" {
		t.Errorf("got %q, %v", got[:n], err)
	}
}
