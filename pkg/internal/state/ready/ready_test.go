package ready

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/metrics"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

var (
	errNoRoom = errors.New("no space left in /private/folder")
	errOther  = errors.New("arn:private is not allowed")
)

// parts is a store and a vault that fail as they are told.
type parts struct {
	secret.Vault
	root                       []byte
	loadErr, readErr, writeErr error
	stuck                      chan struct{}
	records                    []store.Record
}

func (p *parts) Load(context.Context) ([]byte, error) { return p.root, p.loadErr }

type docs struct {
	store.Docs
	*parts
}

func (d docs) Get(context.Context, ...store.Key) ([]store.Doc, error) { return nil, d.readErr }

type calls struct {
	store.Calls
	*parts
}

func (c calls) Admit(_ context.Context, record store.Record, _ []store.Charge) (store.Admission, error) {
	c.records = append(c.records, record)
	if c.stuck != nil {
		<-c.stuck
	}
	return store.Admission{Admitted: c.writeErr == nil}, c.writeErr
}

func (p *parts) probe() *Probe {
	p.root = secret.NewRoot()
	disk := &Disk{Sink: metrics.Discard{}, IsFull: func(err error) bool { return errors.Is(err, errNoRoom) }}
	backend := metrics.ReportFailures(store.Backend{Docs: docs{parts: p}, Calls: calls{parts: p}}, disk)
	return New(Options{Store: backend, Ring: secret.NewRing(p, time.Now), Now: time.Now, Log: slog.New(slog.DiscardHandler), Disk: disk})
}

func expect(t *testing.T, p *Probe, cause string) {
	t.Helper()
	status, body := http.StatusOK, `{"status":"ok"}`
	if cause != "" {
		status, body = http.StatusServiceUnavailable, `{"status":"unavailable","cause":"`+cause+`"}`
	}
	w := httptest.NewRecorder()
	p.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, Path, nil))
	if w.Code != status || strings.TrimSpace(w.Body.String()) != body {
		t.Errorf("got %d %s, want %d %s", w.Code, w.Body, status, body)
	}
}

func TestEachFaultHasItsCauseUntilItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := new(parts)
		probe := p.probe()
		for _, c := range []struct {
			where *error
			err   error
			cause string
		}{{&p.loadErr, errOther, noSecret}, {&p.readErr, errOther, noReading}, {&p.writeErr, errOther, noWriting}, {&p.writeErr, errNoRoom, diskFull}} {
			expect(t, probe, "")
			*c.where = c.err
			time.Sleep(keptFor)
			expect(t, probe, c.cause)
			*c.where = nil
			time.Sleep(fullFor)
		}
		expect(t, probe, "")
	})
}

func TestACallThatFindsTheDiskFullOutweighsTheProbe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := new(parts)
		probe := p.probe()
		expect(t, probe, "")
		p.writeErr = errNoRoom
		_, _ = probe.opts.Store.Calls.Admit(t.Context(), store.Record{}, nil)
		p.writeErr = nil
		expect(t, probe, diskFull)
		time.Sleep(fullFor)
		expect(t, probe, "")
	})
}

func TestAskingOftenCostsNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := new(parts)
		probe := p.probe()
		for range 1000 {
			expect(t, probe, "")
			time.Sleep(10 * time.Millisecond)
		}
		if len(p.records) != 5 || p.records[0].Tenant != nobody || time.Until(p.records[4].Expires) > recordLife || p.records[4].Expires.IsZero() {
			t.Errorf("in ten seconds it wrote %d records", len(p.records))
		}
	})
}

func TestAStoreThatHangsGetsOneProbe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &parts{stuck: make(chan struct{})}
		probe := p.probe()
		for range 3 {
			var askers sync.WaitGroup
			for range 20 {
				askers.Go(func() { expect(t, probe, noAnswerSoon) })
			}
			askers.Wait()
		}
		close(p.stuck)
		expect(t, probe, "")
		if len(p.records) != 1 {
			t.Errorf("%d probes ran", len(p.records))
		}
	})
}
