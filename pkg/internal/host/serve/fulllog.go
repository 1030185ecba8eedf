package serve

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/policystore"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/sqlite"
)

// fullLog lets each message about a full disk or a damaged policy through once a minute,
// with the number of those that it held back. Otherwise every refused call would log
// it, perhaps to that same disk.
type fullLog struct {
	slog.Handler
	seen *repeats
}

type repeats struct {
	mu sync.Mutex
	// of is keyed by a line's message, which is one of the program's own few, and the damaged policy if any.
	of map[string]repeat
}

type repeat struct {
	logged time.Time
	held   int
}

func newFullLog(next slog.Handler) slog.Handler {
	return fullLog{next, &repeats{of: map[string]repeat{}}}
}

func (h fullLog) Handle(ctx context.Context, line slog.Record) error {
	cause := lastingCause(line)
	if cause == nil {
		return h.Handler.Handle(ctx, line)
	}
	key, line := line.Message, line.Clone()
	if sqlite.IsFull(cause) {
		line.AddAttrs(slog.String("cause", "the data folder's disk is full or cannot be written"))
	} else {
		key += cause.Error()
	}
	held, due := h.seen.note(key, line.Time)
	if !due {
		return nil
	}
	line.AddAttrs(slog.Int("repeats", held))
	return h.Handler.Handle(ctx, line)
}

// lastingCause returns the line's error, if every call will meet that until someone acts.
func lastingCause(line slog.Record) (cause error) {
	line.Attrs(func(a slog.Attr) bool {
		if a.Value.Kind() != slog.KindAny {
			return true
		}
		if err, _ := a.Value.Any().(error); sqlite.IsFull(err) || errors.Is(err, policystore.ErrDamaged) {
			cause = err
		}
		return cause == nil
	})
	return cause
}

func (r *repeats) note(message string, now time.Time) (held int, due bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := r.of[message]
	if now.Sub(last.logged) < time.Minute {
		r.of[message] = repeat{last.logged, last.held + 1}
		return 0, false
	}
	r.of[message] = repeat{logged: now}
	return last.held, true
}

func (h fullLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	return fullLog{h.Handler.WithAttrs(attrs), h.seen}
}

func (h fullLog) WithGroup(name string) slog.Handler {
	return fullLog{h.Handler.WithGroup(name), h.seen}
}
