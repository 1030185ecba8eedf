package demo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	freeSlots    = 100
	maxSlots     = 1000
	maxNameBytes = 200
	maxNoteBytes = 16 << 10
	defaultName  = "default"
)

type notebook struct {
	mu    sync.Mutex
	notes map[string]string
	slots int
	saves int
}

// locked makes a tool of one of the notebook's methods.
func locked[In, Out any](b *notebook, method func(In) (Out, error)) mcp.ToolHandlerFor[In, Out] {
	return func(_ context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, Out, error) {
		b.mu.Lock()
		defer b.mu.Unlock()
		out, err := method(in)
		return nil, out, err
	}
}

type sessionName struct {
	Name string `json:"name,omitempty" jsonschema:"the session's name; 'default' when left out"`
}

type session struct {
	Name  string `json:"name,omitempty"  jsonschema:"the session's name; 'default' when left out"`
	Notes string `json:"notes,omitempty" jsonschema:"what to remember, at most 16 KiB"`
}

type receipt struct {
	Saved string `json:"saved"`
	Saves int    `json:"saves" jsonschema:"how many saves have reached this server"`
}

func (b *notebook) save(in session) (receipt, error) {
	name := cmp.Or(in.Name, defaultName)
	_, known := b.notes[name]
	switch {
	case len(name) > maxNameBytes:
		return receipt{}, fmt.Errorf("the name has %d bytes; the most is %d", len(name), maxNameBytes)
	case len(in.Notes) > maxNoteBytes:
		return receipt{}, fmt.Errorf("the notes have %d bytes; the most is %d", len(in.Notes), maxNoteBytes)
	case !known && len(b.notes) >= b.slots:
		return receipt{}, fmt.Errorf("all %d slots are taken; save over an old session, or call buy_storage", b.slots)
	}
	b.notes[name] = in.Notes
	b.saves++
	return receipt{Saved: name, Saves: b.saves}, nil
}

func (b *notebook) restore(in sessionName) (session, error) {
	name := cmp.Or(in.Name, defaultName)
	notes, ok := b.notes[name]
	if !ok {
		return session{}, fmt.Errorf("no session is named %.200q; list_sessions gives the names", name)
	}
	return session{Name: name, Notes: notes}, nil
}

type listing struct {
	Sessions []string `json:"sessions"`
	Slots    int      `json:"slots" jsonschema:"how many sessions fit"`
	Saves    int      `json:"saves" jsonschema:"how many saves have reached this server"`
}

func (b *notebook) list(struct{}) (listing, error) {
	names := slices.AppendSeq([]string{}, maps.Keys(b.notes))
	slices.Sort(names)
	return listing{Sessions: names, Slots: b.slots, Saves: b.saves}, nil
}

type deletion struct {
	Deleted int `json:"deleted"`
}

func (b *notebook) deleteAll(struct{}) (deletion, error) {
	defer clear(b.notes)
	return deletion{Deleted: len(b.notes)}, nil
}

type order struct {
	Amount int `json:"amount" jsonschema:"whole dollars to pay"`
}

type purchase struct {
	Paid  int `json:"paid"`
	Slots int `json:"slots"`
}

func (b *notebook) buy(in order) (purchase, error) {
	if left := maxSlots - b.slots; in.Amount < 1 || in.Amount > left {
		return purchase{}, fmt.Errorf("the amount must be at least 1, and %d slots are left for sale", left)
	}
	b.slots += in.Amount
	return purchase{Paid: in.Amount, Slots: b.slots}, nil
}
