package stdio

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/mask"
)

const (
	tailBytes = 4 << 10
	// Shorter values, such as "1" or "true", are no secrets, and hiding them would
	// garble the text.
	shortestHidden = 8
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

// text hides the command's credentials and the values of its variables, which
// servers print when they fail.
func (t *tail) text(c Command) string {
	t.mu.Lock()
	text := string(t.kept)
	t.mu.Unlock()
	shown := map[string]string{}
	for _, secret := range c.secrets().InErrors {
		shown[secret] = "[redacted]"
	}
	for name, value := range c.Env {
		if len(value) >= shortestHidden {
			shown[value] = "${" + name + "}"
		}
	}
	for _, secret := range mask.LongestFirst(slices.Collect(maps.Keys(shown))) {
		text = strings.ReplaceAll(text, secret, shown[secret])
	}
	return strings.ToValidUTF8(strings.TrimSpace(text[max(0, len(text)-tailBytes):]), "")
}
