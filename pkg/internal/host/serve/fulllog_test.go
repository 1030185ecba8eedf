package serve

import (
	"fmt"
	"io"
	"log/slog"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/policystore"
)

func TestFullDiskIsLoggedOnceAMinute(t *testing.T) {
	var text strings.Builder
	handler, start := newFullLog(slog.NewTextHandler(&text, nil)), time.Now()
	for second := range 61 {
		for message, cause := range map[string]error{"full": syscall.ENOSPC, "other": io.EOF} {
			line := slog.NewRecord(start.Add(time.Duration(second)*time.Second), slog.LevelError, message, 0)
			line.Add("error", fmt.Errorf("admitting a call: %w", cause))
			if err := handler.WithAttrs(nil).Handle(t.Context(), line); err != nil {
				t.Fatal(err)
			}
		}
	}
	for part, want := range map[string]int{"msg=full": 2, "repeats=59": 1, "msg=other": 61} {
		if got := strings.Count(text.String(), part); got != want {
			t.Errorf("%d lines hold %s, want %d", got, part, want)
		}
	}
}

func TestEachDamagedPolicyIsLoggedOnceAMinute(t *testing.T) {
	var text strings.Builder
	handler, start := newFullLog(slog.NewTextHandler(&text, nil)), time.Now()
	for second := range 61 {
		for _, blob := range []string{"one", "two"} {
			line := slog.NewRecord(start.Add(time.Duration(second)*time.Second), slog.LevelError, "reading the policy", 0)
			line.Add("error", fmt.Errorf("%w (blob %s)", policystore.ErrDamaged, blob))
			if err := handler.Handle(t.Context(), line); err != nil {
				t.Fatal(err)
			}
		}
	}
	for part, want := range map[string]int{"blob one": 2, "blob two": 2, "repeats=59": 2, "disk": 0} {
		if got := strings.Count(text.String(), part); got != want {
			t.Errorf("%d lines hold %s, want %d", got, part, want)
		}
	}
}
