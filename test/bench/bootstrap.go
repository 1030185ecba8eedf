package main

import (
	"context"
	"crypto/rand"
	"os"

	"github.com/tollgate-mcp/tollgate/test/stack"
)

// starter is a gateway function on the local stack.
type starter struct {
	name, pkg string
	stack     *stack.Stack
	gateway   *tollgate
	megabytes float64
	// The times are in milliseconds.
	cold, warm []float64
}

// bootstrap measures the gateway function's size for arm64 and, on this machine,
// the time from a request that finds no instance to its relayed answer.
func (b *bench) bootstrap(ctx context.Context) error {
	const startsPerRepeat = 10
	admin, err := b.build(ctx, "functions/admin", false)
	if err != nil {
		return err
	}
	starters := []*starter{{name: "no SDK", pkg: "test/bench/nosdk"}, {name: "Tollgate", pkg: "functions/gateway"}}
	for _, s := range starters {
		if err := b.deploy(ctx, s, admin); err != nil {
			return err
		}
		defer s.stack.Close()
		if s.gateway, err = setUp(ctx, s.stack.URL, s.stack.Token, 0, b.upstreamURL()); err != nil {
			return err
		}
		s.gateway.name = s.name
	}
	for range b.repeats * startsPerRepeat {
		for _, s := range starters {
			if err := s.start(ctx); err != nil {
				return err
			}
		}
	}
	heading("The gateway function, over "+count(b.repeats*startsPerRepeat)+" starts", "Bootstrap", "MB on arm64", "Start to first answer, ms", "× no SDK", "Next answer, ms")
	for _, s := range starters {
		row(s.name, figure(s.megabytes, 2), figure(median(s.cold), 1), figure(median(s.cold)/median(starters[0].cold), 1), figure(median(s.warm), 1))
	}
	return starters[1].gateway.check(ctx, 2*len(starters[1].cold))
}

func (b *bench) deploy(ctx context.Context, s *starter, admin string) error {
	shipped, err := b.build(ctx, s.pkg, true, "GOOS=linux", "GOARCH=arm64")
	if err != nil {
		return err
	}
	info, err := os.Stat(shipped)
	if err != nil {
		return err
	}
	s.megabytes = float64(info.Size()) / 1e6
	native, err := b.build(ctx, s.pkg, true)
	if err != nil {
		return err
	}
	s.stack, err = stack.Start(ctx, stack.Config{
		Template: "template.yaml", Token: rand.Text(),
		Bootstrap: func(function string) string {
			return map[string]string{stack.Gateway: native, stack.Admin: admin}[function]
		},
		Env: map[string]string{"TOLLGATE_EGRESS_ALLOW": "127.0.0.0/8", "BENCH_UPSTREAM": b.upstreamURL()},
	})
	return err
}

func (s *starter) start(ctx context.Context) error {
	s.stack.Kill(stack.Gateway)
	for _, times := range []*[]float64{&s.cold, &s.warm} {
		r, err := load{exchange: usualCall(), connections: 1, calls: 1}.against(ctx, s.gateway.target)
		if err != nil {
			return err
		}
		*times = append(*times, r.p50/1000)
		s.stack.Settle()
	}
	return nil
}
