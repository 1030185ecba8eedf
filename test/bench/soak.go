package main

import "context"

// soak shows whether memory, or the cost of a call, grows with the calls that
// one process has served and the records that it has stored.
func (b *bench) soak(ctx context.Context) error {
	const stages = 10
	g, err := b.startServe(ctx)
	if err != nil {
		return err
	}
	heading("One process at 32 connections", "After calls", "Calls a second", "CPU µs a call", "Memory MB", "Peak MB")
	calls := 0
	for range stages {
		r, err := load{exchange: usualCall(), connections: 32, calls: b.calls / stages}.against(ctx, g.target)
		if err != nil {
			return err
		}
		calls += r.calls
		row(count(calls), figure(r.rate, 0), figure(r.cpu, 0), figure(r.memoryMB, 1), figure(r.peakMB, 1))
	}
	return g.check(ctx, calls)
}
