package replay

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"time"
)

// Encode returns the run in a form that the next request can go on from.
func (r *Run) Encode() ([]byte, error) {
	var b bytes.Buffer
	if err := gob.NewEncoder(&b).Encode(r); err != nil {
		return nil, fmt.Errorf("encoding a replay: %w", err)
	}
	return b.Bytes(), nil
}

// Decode reads what Encode wrote. The caller must have authenticated it.
func Decode(encoded []byte) (*Run, error) {
	r := New(time.Time{}, time.Time{})
	if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(r); err != nil {
		return nil, fmt.Errorf("decoding a replay: %w", err)
	}
	return r, nil
}
