package stack

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/tollgate-mcp/tollgate/test/stack/cfn"
)

// maxInstances bounds each function's processes. Further requests queue.
const maxInstances = 64

// pool is one function's instances.
type pool struct {
	function cfn.Function
	env      map[string]string
	config   Config
	aws      *awsProxy
	log      io.Writer
	slots    chan struct{}

	mu      sync.Mutex
	all     []*Instance
	idle    []*Instance
	started int
	closed  bool
}

func newPool(f cfn.Function, env map[string]string, config Config, aws *awsProxy, log io.Writer) *pool {
	maps.Copy(env, map[string]string{
		"AWS_REGION":                      cfn.Region,
		"AWS_DEFAULT_REGION":              cfn.Region,
		"AWS_SECRET_ACCESS_KEY":           "dummy",
		"AWS_SESSION_TOKEN":               "dummy",
		"AWS_EC2_METADATA_DISABLED":       "true",
		"AWS_LAMBDA_FUNCTION_NAME":        f.ID,
		"AWS_LAMBDA_FUNCTION_VERSION":     "$LATEST",
		"AWS_LAMBDA_FUNCTION_MEMORY_SIZE": strconv.Itoa(f.Memory),
		"TZ":                              ":UTC",
	})
	slots := make(chan struct{}, min(cmp.Or(f.Concurrency, maxInstances), maxInstances))
	return &pool{function: f, env: env, config: config, aws: aws, log: log, slots: slots}
}

// invoke returns the reply as the function writes it, until ctx ends. Neither
// that nor closing the reply reaches the function, which runs on as on AWS.
func (p *pool) invoke(ctx context.Context, event []byte) (io.ReadCloser, error) {
	select {
	case p.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	instance, err := p.take()
	if err != nil {
		<-p.slots
		return nil, err
	}
	reply, invocation := newInvocation(event)
	stop := context.AfterFunc(ctx, func() { invocation.reply.CloseWithError(context.Cause(ctx)) })
	go func() {
		defer stop()
		instance.run(invocation)
		p.mu.Lock()
		p.idle = append(p.idle, instance)
		p.mu.Unlock()
		<-p.slots
		close(invocation.done)
	}()
	return reply, nil
}

// take prefers the instance that was used last, as Lambda does.
func (p *pool) take() (*Instance, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errors.New("the stack has been closed")
	}
	p.idle = slices.DeleteFunc(p.idle, (*Instance).ended)
	if last := len(p.idle) - 1; last >= 0 {
		instance := p.idle[last]
		p.idle = p.idle[:last]
		return instance, nil
	}
	p.started++
	instance, err := p.start(p.started)
	if err != nil {
		return nil, err
	}
	p.all = append(p.all, instance)
	return instance, nil
}

func (p *pool) instances() []*Instance {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.all = slices.DeleteFunc(p.all, (*Instance).ended)
	return slices.Clone(p.all)
}

func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	for _, instance := range p.instances() {
		instance.Kill()
	}
}
