package stdio

import (
	"strings"
	"sync"
)

const (
	tailBytes = 4 << 10
	// Shorter values, such as "1" or "true", are no secrets, and hiding them
	// would garble the text.
	shortestSecret = 8
)

// tail keeps the end of what a process has said outside the protocol.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// More is kept than is shown, so that a secret at the cut is still whole
	// when it is looked for.
	const keep = 4 * tailBytes
	t.kept = append(t.kept, p[max(0, len(p)-keep):]...)
	t.kept = t.kept[max(0, len(t.kept)-keep):]
	return len(p), nil
}

// text hides the values of env, which servers print when they fail.
func (t *tail) text(env map[string]string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := string(t.kept)
	for name, value := range env {
		if len(value) >= shortestSecret {
			text = strings.ReplaceAll(text, value, "${"+name+"}")
		}
	}
	return strings.ToValidUTF8(strings.TrimSpace(text[max(0, len(text)-tailBytes):]), "")
}
