package pin

import (
	"slices"
	"sync"
)

// memory is what one instance has seen to differ from one pin, whether or not
// the store has it yet. A hold lasts as long as its pin, so it is never stale.
type memory struct {
	mu    sync.Mutex
	tools []Tool
}

func named(name string) func(Tool) bool { return func(t Tool) bool { return t.Name == name } }

func (m *memory) note(t Tool) {
	if len(t.Definition) > maxKept {
		t.Definition = nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.ContainsFunc(m.tools, named(t.Name)) {
		m.tools = append(m.tools, t)
	}
}

// stored frees the definitions of these tools. Their names stay, for a request
// that read the store a moment earlier.
func (m *memory) stored(tools []Tool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, t := range m.tools {
		if slices.ContainsFunc(tools, named(t.Name)) {
			m.tools[i].Definition = nil
		}
	}
}

func (m *memory) recall() []Tool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.tools)
}
