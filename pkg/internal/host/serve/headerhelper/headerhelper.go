// Package headerhelper runs the shell command that prints a server's headers, such as
// a short-lived token. It runs when a request first needs them, when they have grown
// old, and when the server has rejected them. Its time, its output and how often it
// runs are bounded. What it prints is never stored, logged or quoted in an error.
package headerhelper

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/time/rate"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/mask"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/textfile"
	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/host/serve/mcpjson"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/stdio"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

const (
	// timeLimit is what Claude Code allows.
	timeLimit = 10 * time.Second
	maxOutput = 64 << 10
	maxAge    = 5 * time.Minute
	// An agent's calls cannot make a helper run more often than this.
	runsAtOnce  = 5
	runInterval = 2 * time.Second
)

// Helper keeps the latest headers of one command. It is safe for concurrent use.
type Helper struct {
	output  func(context.Context) ([]byte, error)
	log     *slog.Logger
	runs    *rate.Limiter
	open    context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	latest   *deployment.Headers
	staleAt  time.Time
	failure  error
	finished chan struct{} // It is nil unless the command is running.
}

// New returns the helper of an entry, and runs nothing yet. It must be closed.
func New(entry mcpjson.Server, log *slog.Logger) *Helper {
	command := shellCommand(entry)
	return newHelper(func(ctx context.Context) ([]byte, error) { return command.Output(ctx, maxOutput) }, log)
}

func newHelper(output func(context.Context) ([]byte, error), log *slog.Logger) *Helper {
	h := &Helper{output: output, log: log, runs: rate.NewLimiter(rate.Every(runInterval), runsAtOnce)}
	h.open, h.stop = context.WithCancel(context.Background())
	return h
}

// shellCommand passes on the whole environment but for Tollgate's own settings, since
// a helper's work is to find a credential there.
func shellCommand(entry mcpjson.Server) stdio.Command {
	env := map[string]string{}
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); name != "" && !strings.HasPrefix(strings.ToUpper(name), "TOLLGATE_") {
			env[name] = value
		}
	}
	maps.Copy(env, entry.Env)
	if runtime.GOOS == "windows" {
		// As an argument, the line would be quoted in a way that cmd does not read.
		env["HEADERS_HELPER"] = entry.HeadersHelper
		return stdio.Command{Program: "cmd", Args: []string{"/d", "/c", "%HEADERS_HELPER%"}, Env: env, Dir: entry.Dir}
	}
	return stdio.Command{Program: "/bin/sh", Args: []string{"-c", entry.HeadersHelper}, Env: env, Dir: entry.Dir}
}

// Headers returns the latest headers, and waits for new ones if those are stale.
// Callers share one run, which goes on if they give up.
func (h *Helper) Headers(ctx context.Context) (*deployment.Headers, error) {
	if finished := h.renewIfStale(); finished != nil {
		select {
		case <-finished:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.latest, h.failure
}

// Reject makes these headers stale, unless newer ones have replaced them.
func (h *Helper) Reject(rejected *deployment.Headers) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.latest == rejected {
		h.staleAt = time.Time{}
	}
}

func (h *Helper) renewIfStale() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.open.Err() != nil:
		h.failure = errors.New("it has just been replaced")
	// The wall clock goes on while a laptop sleeps, as a token's age does.
	case h.finished == nil && !time.Now().Round(0).Before(h.staleAt) && h.runs.Allow():
		h.finished = make(chan struct{})
		h.running.Go(h.renew)
	}
	return h.finished
}

func (h *Helper) renew() {
	header, err := h.run()
	if err != nil && h.open.Err() == nil {
		h.log.Error("the headersHelper gave no headers; run it in a shell to see what it prints", "error", err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.failure = err; err == nil {
		h.latest, h.staleAt = withSecrets(header, h.latest), time.Now().Add(maxAge)
	}
	close(h.finished)
	h.finished = nil
}

func (h *Helper) run() (http.Header, error) {
	ctx, cancel := context.WithTimeoutCause(h.open, timeLimit, fmt.Errorf("it did not end within %s", timeLimit))
	defer cancel()
	printed, err := h.output(ctx)
	if err != nil {
		return nil, err
	}
	var fields map[string]string
	text, err := textfile.Decode(printed, textfile.Exact)
	if err != nil || json.Unmarshal(text, &fields) != nil || fields == nil {
		return nil, errors.New(`it must print only a JSON object of strings, such as {"Authorization": "Bearer …"}`)
	}
	maps.DeleteFunc(fields, func(name, _ string) bool { return mcpjson.IsGatewaysHeader(name) })
	if fields, err = account.WithHeaders(nil, fields); err != nil {
		return nil, err
	}
	header := http.Header{}
	for name, value := range fields {
		header.Set(name, value)
	}
	return header, nil
}

// withSecrets also hides the headers before these, which may still be valid, and which
// a session may remember.
func withSecrets(header http.Header, before *deployment.Headers) *deployment.Headers {
	secrets := mask.InAddress(&url.URL{}, header)
	if before != nil {
		secrets = secrets.With(mask.InAddress(&url.URL{}, before.Header))
	}
	return &deployment.Headers{Header: header, Secrets: secrets}
}

// Close ends a run that is under way.
func (h *Helper) Close() {
	h.mu.Lock()
	h.stop()
	h.mu.Unlock()
	h.running.Wait()
}
