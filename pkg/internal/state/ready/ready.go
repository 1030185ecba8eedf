// Package ready says whether calls can be admitted, by doing what admitting one
// does: it reads the root secret and a document, stores a record and charges a
// counter. They belong to no tenant, so no log or bill has them.
//
// Anyone may ask. One probe runs at a time, its verdict is kept for a while, and
// a cause is one of a few fixed sentences.
package ready

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// Path is where a Probe is served.
const Path = "/readyz"

const (
	keptFor  = 2 * time.Second
	patience = 3 * time.Second
	// nobody stands where a tenant's id would, and is too short to be one.
	nobody = "readyz"
	// recordLife is how long the store keeps what a probe wrote.
	recordLife = time.Minute
	// A record on a disk is larger than a block, so it cannot fit in the rest of one.
	recordBytes, recordBytesOnDisk = 500, 8 << 10
)

// The causes.
const (
	diskFull     = "the disk is full"
	noSecret     = "the root secret cannot be read"
	noReading    = "the store cannot be read"
	noWriting    = "the store refuses writes"
	noAnswerSoon = "the store or the root secret does not answer in time"
)

// Options are the parts that admitting a call uses.
type Options struct {
	Store store.Backend
	Ring  *secret.Ring
	// Now is the store's clock.
	Now func() time.Time
	Log *slog.Logger
	// Disk is nil if the store has none of its own.
	Disk *Disk
}

// Probe answers GET /readyz.
type Probe struct {
	opts Options
	ids  audit.IDs

	mu     sync.Mutex
	latest *trial
}

// trial is one run of the probe. Its fields are set before done is closed.
type trial struct {
	done  chan struct{}
	cause string
	ended time.Time
}

// New returns a Probe that has tried nothing yet.
func New(opts Options) *Probe { return &Probe{opts: opts, ids: audit.NewIDs()} }

func (p *Probe) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "This route answers GET only.", http.StatusMethodNotAllowed)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	answer := client.Readiness{Status: "ok", Cause: p.cause(r.Context())}
	if answer.Cause != "" {
		answer.Status = "unavailable"
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_ = json.MarshalWrite(w, answer) // The client has gone.
}

// cause returns why calls cannot be admitted, or "".
func (p *Probe) cause(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if p.opts.Disk.wasFull() {
		return diskFull
	}
	t := p.current(ctx)
	select {
	case <-t.done:
		return t.cause
	case <-ctx.Done():
		return noAnswerSoon
	}
}

// current returns the trial that is running or has just ended, or else a new one.
func (p *Probe) current(ctx context.Context) *trial {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := ""
	if p.latest != nil {
		select {
		case <-p.latest.done:
		default:
			return p.latest
		}
		if time.Since(p.latest.ended) < keptFor {
			return p.latest
		}
		before = p.latest.cause
	}
	p.latest = &trial{done: make(chan struct{})}
	go p.run(context.WithoutCancel(ctx), p.latest, before) // Others wait for it too.
	return p.latest
}

func (p *Probe) run(ctx context.Context, t *trial, before string) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cause, err := p.try(ctx)
	switch {
	case err != nil && ctx.Err() != nil:
		cause = noAnswerSoon
	case err != nil && p.opts.Disk.isFull(err):
		cause = diskFull
	}
	if err != nil && cause != before {
		p.opts.Log.ErrorContext(ctx, "not ready: "+cause, "error", err)
	}
	t.cause, t.ended = cause, time.Now()
	close(t.done)
}

func (p *Probe) try(ctx context.Context) (cause string, err error) {
	if _, err := p.opts.Ring.Current(ctx); err != nil {
		return noSecret, err
	}
	if _, err := p.opts.Store.Docs.Get(ctx, store.Key{Partition: store.Config(nobody), Sort: nobody}); err != nil {
		return noReading, err
	}
	if err := p.admit(ctx); err != nil {
		return noWriting, err
	}
	return "", nil
}

func (p *Probe) admit(ctx context.Context) error {
	now, size := p.opts.Now(), recordBytes
	if p.opts.Disk != nil {
		size = recordBytesOnDisk
	}
	body := []byte(`{"probe":"` + strings.Repeat(".", size) + `"}`)
	record := store.Record{Tenant: nobody, ID: p.ids.New(now), Body: body, Expires: now.Add(recordLife)}
	charge := store.Charge{Counter: store.Counter{Tenant: nobody, Name: nobody}, Amount: 1, Max: 1e15, Expires: record.Expires}
	admission, err := p.opts.Store.Calls.Admit(ctx, record, []store.Charge{charge})
	if err == nil && !admission.Admitted {
		return errors.New("the probe's counter has no room")
	}
	return err
}
