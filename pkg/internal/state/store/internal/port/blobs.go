package port

import (
	"bytes"
	"crypto/sha256"
	"io"
)

// Holds reports whether stored, which it closes, has the bytes of content. It
// leaves content at its start. What cannot be read to its end holds nothing.
func Holds(stored io.ReadCloser, content io.ReadSeeker) (bool, error) {
	defer stored.Close()
	have, want := sha256.New(), sha256.New()
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return false, err
	}
	size, err := io.Copy(want, content)
	if err != nil {
		return false, err
	}
	_, unreadable := io.Copy(have, io.LimitReader(stored, size+1))
	_, err = content.Seek(0, io.SeekStart)
	return unreadable == nil && bytes.Equal(have.Sum(nil), want.Sum(nil)), err
}
