package stdio

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

// child is a running command, as the operating system sees it.
type child struct {
	stdin  io.WriteCloser
	stdout *os.File
	stderr tail
	family *family
	// exited is closed when the command's own process has ended, and status says how.
	exited chan struct{}
	status string
}

func startChild(c Command, grace time.Duration) (*child, error) {
	path, err := c.find()
	if err != nil {
		return nil, err
	}
	// Wait would close a StdoutPipe, and lose a last answer that is still in it.
	stdout, childEnd, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("making a pipe: %w", err)
	}
	defer func() { _ = childEnd.Close() }()
	ch := &child{stdout: stdout, exited: make(chan struct{})}
	cmd := exec.Command(path, c.Args...) //nolint:gosec,noctx // The operator names the command, and end stops it.
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = c.Dir, c.environment(), childEnd, &ch.stderr, grace
	if ch.stdin, err = cmd.StdinPipe(); err == nil {
		ch.family, err = startFamily(cmd)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting %s: %w", c.Program, err), stdout.Close())
	}
	go func() {
		_ = cmd.Wait()
		ch.status = cmd.ProcessState.String()
		close(ch.exited)
	}()
	return ch, nil
}

// end stops the command by the protocol's steps: a closed input, a request to
// terminate, and force. It then kills whatever the command has left behind.
func (c *child) end(grace time.Duration) {
	// On Windows, closing waits for a write that the process may never read.
	go func() { _ = c.stdin.Close() }()
	if !closedWithin(c.exited, grace) {
		c.family.terminate()
		closedWithin(c.exited, grace)
	}
	c.family.kill()
	<-c.exited
	c.family.release()
}

func closedWithin(ch <-chan struct{}, d time.Duration) bool {
	select {
	case <-ch:
		return true
	case <-time.After(d):
		return false
	}
}
