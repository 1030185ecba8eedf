package once_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/once"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

type fixture struct {
	*admintest.Fixture
	receipts once.Receipts
	form     once.Form
	runs     atomic.Int32
}

func newFixture(t *testing.T) *fixture {
	f := admintest.New(t, nil)
	return &fixture{Fixture: f, receipts: once.Receipts{Docs: f.Store.Docs, Now: f.Now}, form: once.Form{Content: secret.NewToken(), Session: secret.NewToken()}}
}

func (f *fixture) send(ctx context.Context, failure error) (answer string, repeated bool, err error) {
	text, repeated, err := f.receipts.Do(ctx, f.form, func() ([]byte, error) {
		f.runs.Add(1)
		return []byte("the new key"), failure
	})
	return string(text), repeated, err
}

func TestFormsSentAtOnceRunOnceAndAllGetTheAnswer(t *testing.T) {
	f := newFixture(t)
	var group sync.WaitGroup
	var repeats atomic.Int32
	for range 8 {
		group.Go(func() {
			answer, repeated, err := f.send(t.Context(), nil)
			if answer != "the new key" || err != nil {
				t.Errorf("got %q, %v", answer, err)
			}
			if repeated {
				repeats.Add(1)
			}
		})
	}
	group.Wait()
	admintest.Equal(t, "runs and repeats", []int32{f.runs.Load(), repeats.Load()}, []int32{1, 7})
}

func TestOnlyTheSameBrowserReadsAnAnswerAndNotForLong(t *testing.T) {
	f := newFixture(t)
	_, _, err := f.send(t.Context(), nil)
	admintest.OK(t, err)
	receipts := store.Listing{Partition: store.System, Prefix: "form/", Limit: 10}
	stored := admintest.Must(f.Store.Docs.List(t.Context(), receipts))(t)
	if len(stored) != 1 || strings.Contains(stored[0].Key.Sort+string(stored[0].Body), f.form.Content) || strings.Contains(string(stored[0].Body), "new key") {
		t.Errorf("the store has %+v", stored)
	}
	f.form.Session = secret.NewToken()
	_, _, err = f.send(t.Context(), nil)
	admintest.Refused(t, err, problem.Conflict, "sent before")
	admintest.Equal(t, "runs", f.runs.Load(), 1)
	f.Advance(once.Memory)
	admintest.Equal(t, "receipts", len(admintest.Must(f.Store.Docs.List(t.Context(), receipts))(t)), 0)
}

func TestOnlyAFormThatChangedNothingRunsAgain(t *testing.T) {
	f := newFixture(t)
	for _, failure := range []error{problem.Invalid.Errorf("a mistake"), errors.New("no reply from the store")} {
		if _, _, err := f.send(t.Context(), failure); !errors.Is(err, failure) {
			t.Fatalf("got %v, want %v", err, failure)
		}
	}
	_, _, err := f.send(t.Context(), nil)
	admintest.Refused(t, err, problem.Conflict, "may have taken effect")
	admintest.Equal(t, "runs", f.runs.Load(), 2)
}

func TestAFormWhoseFirstRequestNeverEndsIsNotRunAgain(t *testing.T) {
	f := newFixture(t)
	_, _, err := f.receipts.Do(t.Context(), f.form, func() ([]byte, error) {
		f.Advance(once.Memory / 2)
		_, _, err := f.send(t.Context(), nil)
		return nil, err
	})
	admintest.Refused(t, err, problem.Conflict, "may have taken effect")
	admintest.Equal(t, "runs", f.runs.Load(), 0)
}
