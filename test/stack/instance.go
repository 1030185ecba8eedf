package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/tollgate-mcp/tollgate/test/internal/child"
	"github.com/tollgate-mcp/tollgate/test/stack/cfn"
)

// initTimeout is longer than Lambda's 10 s, because tests share a busy machine.
const initTimeout = time.Minute

// Instance is one process of a function. It serves one invocation at a time and
// is frozen between them.
type Instance struct {
	// Function is Gateway, Admin or Worker.
	Function string
	// Number counts the function's instances from 1, in the order of starting.
	Number int

	spec    cfn.Function
	process *os.Process
	// waiting receives when the runtime asks for an event, and work answers it.
	waiting chan struct{}
	work    chan *invocation
	exited  chan struct{}
	warm    bool
	current atomic.Pointer[invocation]
}

func (p *pool) start(number int) (*Instance, error) {
	i := &Instance{
		Function: p.function.Name(), Number: number, spec: p.function,
		waiting: make(chan struct{}), work: make(chan *invocation, 1), exited: make(chan struct{}),
	}
	runtime, address, err := serveLoopback("127.0.0.1:0", i.runtimeAPI())
	if err != nil {
		return nil, err
	}
	cmd := child.Command(context.Background(), p.config.Bootstrap(i.Function))
	cmd.Stdout, cmd.Stderr = p.log, p.log
	cmd.Env = append(p.environ(i), "AWS_LAMBDA_RUNTIME_API="+address)
	if err := p.aws.admit(i, cmd); err != nil {
		return nil, errors.Join(err, runtime.Close())
	}
	go func() {
		_ = cmd.Wait() // An invocation that this cuts short reports it.
		_ = runtime.Close()
		close(i.exited)
	}()
	return i, nil
}

func (p *pool) environ(i *Instance) []string {
	env := []string{"AWS_ACCESS_KEY_ID=" + i.accessKey()}
	for name, value := range p.env {
		env = append(env, name+"="+value)
	}
	if p.config.InstanceEnv != nil {
		env = append(env, p.config.InstanceEnv(i.Function, i.Number)...)
	}
	return env
}

// Environ returns the environment in which another runtime can run a function
// against this stack's stores, under the function's role.
func (s *Stack) Environ(function string) []string {
	p := s.pools[function]
	outsider := &Instance{Function: function, spec: p.function}
	s.aws.mu.Lock()
	defer s.aws.mu.Unlock()
	s.aws.callers[outsider.accessKey()] = outsider
	return p.environ(outsider)
}

// accessKey tells the stand-in for AWS which instance is calling.
func (i *Instance) accessKey() string { return fmt.Sprintf("%s-%d", i.Function, i.Number) }

// Kill ends the process as kill -9 does, and waits until it has gone.
func (i *Instance) Kill() {
	_ = i.process.Kill() // It fails only if the process has ended.
	<-i.exited
}

// PID returns the id of the process.
func (i *Instance) PID() int { return i.process.Pid }

func (i *Instance) ended() bool {
	select {
	case <-i.exited:
		return true
	default:
		return false
	}
}

// run returns when the runtime has asked for its next event, or has ended.
func (i *Instance) run(in *invocation) {
	i.current.Store(in)
	if !i.warm {
		if err := i.await(initTimeout); err != nil {
			in.end(fmt.Errorf("while starting: %w", err))
			return
		}
		i.warm = true
	}
	timeout := time.Duration(i.spec.Seconds) * time.Second
	in.deadline = time.Now().Add(timeout)
	child.Thaw(i.process)
	i.work <- in
	if err := i.await(timeout); err != nil {
		in.end(err)
		return
	}
	child.Freeze(i.process)
	in.end(errors.New("the runtime did not answer"))
}

func (i *Instance) await(timeout time.Duration) error {
	select {
	case <-i.waiting:
		return nil
	case <-i.exited:
		return errors.New("the runtime exited")
	case <-time.After(timeout):
		i.Kill()
		return fmt.Errorf("the task timed out after %v", timeout)
	}
}

func (i *Instance) settle() {
	if in := i.current.Load(); in != nil && in.answered.Load() {
		<-in.done
	}
}
