package harness

import (
	"context"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience bounds every wait. It is long because it only ever ends a failing test.
const patience = 2 * time.Minute

// Eventually waits until done returns true.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; !done(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

// Buffer collects output that is read while it is being written.
type Buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// Process is a command that runs beside the test.
type Process struct {
	// Output holds its standard output and error together.
	Output *Buffer

	t       testing.TB
	process *os.Process
	exited  chan struct{}
	code    int
}

// Start starts a command that keeps running, such as `demo` or `logs --follow`.
// It is killed when the test ends.
func (c CLI) Start(args ...string) *Process {
	c.t.Helper()
	return c.start(io.Discard, args)
}

func (c CLI) start(log io.Writer, args []string) *Process {
	c.t.Helper()
	p := &Process{Output: &Buffer{}, t: c.t, exited: make(chan struct{})}
	cmd := c.Command(context.Background(), args...)
	cmd.Stdout = io.MultiWriter(p.Output, log)
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		c.t.Fatal(err)
	}
	p.process = cmd.Process
	go func() {
		_ = cmd.Wait() // The exit status says all that a test needs.
		p.code = cmd.ProcessState.ExitCode()
		close(p.exited)
	}()
	c.t.Cleanup(p.Kill)
	return p
}

// PID returns the id of the process.
func (p *Process) PID() int { return p.process.Pid }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Await waits until the process has printed text, and returns all its output.
func (p *Process) Await(text string) string {
	p.t.Helper()
	Eventually(p.t, "the output "+text, func() bool { return p.Exited() || strings.Contains(p.Output.String(), text) })
	if !strings.Contains(p.Output.String(), text) {
		p.t.Fatalf("tollgate exited without printing %q:\n%s", text, p.Output)
	}
	return p.Output.String()
}

// Signal sends the process a signal.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	if err := p.process.Signal(signal); err != nil {
		p.t.Fatal(err)
	}
}

// Wait waits for the process to end and returns its exit status, which is -1
// after a signal that it did not handle.
func (p *Process) Wait() int {
	p.t.Helper()
	Eventually(p.t, "tollgate to exit", p.Exited)
	return p.code
}

// Kill ends the process as kill -9 does, and waits until it has gone.
func (p *Process) Kill() {
	saveCoverage(p.process, p.Exited)
	_ = p.process.Kill() // It fails only if the process has ended.
	<-p.exited
}
