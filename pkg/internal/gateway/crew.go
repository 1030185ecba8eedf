package gateway

import (
	"context"
	"sync"
	"time"
)

// mostPause is the longest pause of a backoff, in units of its first.
const mostPause = 64

// backoff lets something happen at once, and then ever more rarely.
type backoff struct {
	next  time.Time
	pause time.Duration
}

// due reports whether it may happen now, and if so takes it that it does.
func (b *backoff) due(first time.Duration) bool {
	now := time.Now()
	if now.Before(b.next) {
		return false
	}
	if now.Sub(b.next) > mostPause*first {
		b.pause = 0
	}
	b.pause = min(max(2*b.pause, first), mostPause*first)
	b.next = now.Add(b.pause)
	return true
}

// crew keeps tasks running for as long as they are wanted. It belongs to one goroutine at a time.
type crew struct {
	pause   time.Duration
	tasks   map[string]*task
	running sync.WaitGroup
}

type task struct {
	backoff
	stop context.CancelFunc
	// ended is closed once the task has returned.
	ended <-chan struct{}
}

// keep stops the tasks that are not wanted, and starts the others unless they run or have
// lately been started.
func (c *crew) keep(ctx context.Context, wanted map[string]func(context.Context)) {
	for name, t := range c.tasks {
		if wanted[name] == nil {
			t.stop()
			delete(c.tasks, name)
		}
	}
	for name, run := range wanted {
		t := c.tasks[name]
		if t == nil {
			t = &task{}
			c.tasks[name] = t
		}
		if t.isRunning() || !t.due(c.pause) {
			continue
		}
		ctx, stop := context.WithCancel(ctx)
		t.stop, t.ended = stop, ctx.Done()
		c.running.Go(func() {
			defer stop()
			run(ctx)
		})
	}
}

func (t *task) isRunning() bool {
	select {
	case <-t.ended:
		return false
	default:
		return t.ended != nil
	}
}
