package control_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

func TestOnlyTheStoresOwnFailuresAreBlamedOnIt(t *testing.T) {
	t.Parallel()
	f := admintest.New(t, nil)
	for want, cause := range map[string]error{
		"could not use its store": admintest.Err(f.Store.Docs.Get(t.Context(), store.Key{})),
		"ran out of time":         context.DeadlineExceeded,
		"was cancelled":           context.Canceled,
		"an internal error":       errors.New("the root secret cannot be read"),
	} {
		told := f.Control.Explain(t.Context(), "test", fmt.Errorf("working: %w", cause)).Message
		if !strings.Contains(told, want) || strings.Contains(told, "store") != strings.Contains(want, "store") {
			t.Errorf("%v is told as %q, want %q", cause, told, want)
		}
	}
}
