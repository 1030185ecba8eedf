package mask

import (
	"io"
	"strings"
)

// reader holds back the end of what it has read for as long as that may be the start
// of a secret.
type reader struct {
	io.ReadCloser
	secrets     Secrets
	ready, held string
	err         error
}

// NewReader returns a stream without these texts, which hold no line break. It never
// holds back a finished line.
func NewReader(stream io.ReadCloser, texts []string) io.ReadCloser {
	if len(texts) == 0 {
		return stream
	}
	return &reader{ReadCloser: stream, secrets: Secrets{InErrors: LongestFirst(texts)}}
}

func (r *reader) Read(p []byte) (int, error) {
	for r.ready == "" && r.err == nil && len(p) > 0 {
		var n int
		n, r.err = r.ReadCloser.Read(p)
		text := r.secrets.Scrub(r.held + string(p[:n]))
		end := len(text)
		if r.err == nil {
			end = max(strings.LastIndexAny(text, "\r\n")+1, len(text)-len(r.secrets.InErrors[0])+1)
		}
		r.ready, r.held = text[:end], text[end:]
	}
	if r.ready == "" {
		return 0, r.err
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}
