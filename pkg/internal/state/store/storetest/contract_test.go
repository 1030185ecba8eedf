package storetest_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/awsenv"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest/hosted"
)

// subject is an empty backend with a clock that the test moves.
type subject struct {
	store.Backend
	seconds, millis atomic.Int64
	exactNumbers    bool
}

func (s *subject) now() time.Time { return time.Unix(s.seconds.Load(), s.millis.Load()*1e6).UTC() }

// onEach runs one clause of the contract on every backend.
func onEach(t *testing.T, clause func(*testing.T, *subject)) {
	t.Parallel()
	start := time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
	t.Run("local", func(t *testing.T) {
		s := &subject{exactNumbers: true}
		s.seconds.Store(start)
		s.Backend = storetest.Local(t, s.now)
		clause(t, s)
	})
	t.Run("hosted", func(t *testing.T) {
		env := hosted.NewEnv(t)
		s := &subject{exactNumbers: env.ExactNumbers()}
		s.seconds.Store(start)
		var err error
		s.Backend, err = awsenv.Backend(env.Get, s.now)
		ok(t, err)
		clause(t, s)
	})
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
