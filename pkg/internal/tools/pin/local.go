package pin

import (
	"slices"
	"sync"
)

// localHolds is what one instance has seen to differ from one pin, whether or
// not the store has it yet. A hold lasts as long as its pin, so it is never stale.
type localHolds struct {
	mu    sync.Mutex
	tools []Tool
}

func named(name string) func(Tool) bool { return func(t Tool) bool { return t.Name == name } }

func (l *localHolds) note(t Tool) {
	if len(t.Definition) > maxSightingSize {
		t.Definition = nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.ContainsFunc(l.tools, named(t.Name)) {
		l.tools = append(l.tools, t)
	}
}

// stored frees the definitions of these tools. Their names stay, for a request
// that read the store a moment earlier.
func (l *localHolds) stored(tools []Tool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, t := range l.tools {
		if slices.ContainsFunc(tools, named(t.Name)) {
			l.tools[i].Definition = nil
		}
	}
}

func (l *localHolds) recall() []Tool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.tools)
}
