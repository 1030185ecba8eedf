package stdio

import (
	"context"
	"fmt"
	"io"
	"time"
)

// Output runs a command that prints something and ends, and returns at most limit
// bytes of that. The command has no input, and nothing that it started outlives it.
// No error quotes what it printed.
func (c Command) Output(ctx context.Context, limit int) ([]byte, error) {
	ch, err := startChild(c, 100*time.Millisecond)
	if err != nil {
		return nil, err
	}
	defer ch.stdout.Close()
	_ = ch.stdin.Close() // It may have ended already.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	printed := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(io.LimitReader(ch.stdout, int64(limit)+1)) // It fails only once Output has returned.
		if len(text) > limit {
			cancel(fmt.Errorf("it printed more than %d bytes", limit))
			return
		}
		printed <- text
	}()
	select {
	case <-ch.exited:
	case <-ctx.Done():
	}
	ch.end(0)
	if ctx.Err() == nil && ch.status != "exit status 0" {
		return nil, fmt.Errorf("it ended with %s", ch.status)
	}
	select {
	case text := <-printed:
		return text, context.Cause(ctx)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
