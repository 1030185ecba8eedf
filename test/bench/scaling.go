package main

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

// series is one job at sizes that grow tenfold.
type series struct {
	name  string
	steps []step
}

type step struct {
	size int
	target
	exchange
}

// scaling shows how the CPU spent on a job grows with the job's size.
func (b *bench) scaling(ctx context.Context) error {
	heading("Ten times the size", "Job", "Size", "CPU µs", "× the size before", "p50 µs")
	for _, prepare := range []func(context.Context) ([]series, error){b.bySize, b.byTools, b.byGrants, b.byRecords} {
		all, err := prepare(ctx)
		if err != nil {
			return err
		}
		for _, s := range all {
			if err := b.measure(ctx, s); err != nil {
				return err
			}
		}
		b.stopAfter(1)
	}
	return b.idleMinute(ctx, func() error {
		if err := measureCommand(ctx, "`apply` under a grant cap, by grants", []int{100, 1000}, b.applyUnderCap); err != nil {
			return err
		}
		return measureCommand(ctx, "`policy check`, by patterns with `rate_limit`", []int{1000, 10_000}, b.checkPatterns)
	})
}

// measure interleaves the sizes, and drops a first round that warms up.
func (b *bench) measure(ctx context.Context, s series) error {
	results := make([][]result, len(s.steps))
	for range 1 + b.repeats {
		for i, step := range s.steps {
			r, err := load{exchange: step.exchange, connections: 1, duration: b.duration / 2}.against(ctx, step.target)
			if err != nil {
				return err
			}
			results[i] = append(results[i], r)
		}
	}
	before := math.NaN()
	for i, step := range s.steps {
		m := medians(results[i][1:])
		row(s.name, count(step.size), figure(m.cpu, 0), figure(m.cpu/before, 1), figure(m.p50, 0))
		before = m.cpu
	}
	return nil
}

func (b *bench) bySize(ctx context.Context) ([]series, error) {
	g, err := b.startServe(ctx)
	if err != nil {
		return nil, err
	}
	text, values := series{name: "a call, by bytes in one text"}, series{name: "a call, by bytes in small objects"}
	for _, size := range []int{40_000, 400_000, 4_000_000} {
		const item = `{"id":1234,"ok":true},`
		text.steps = append(text.steps, step{size, g.target, toolCall(`"note":"` + strings.Repeat("x", size) + `"`)})
		values.steps = append(values.steps, step{size, g.target, toolCall(`"items":[` + strings.Repeat(item, size/len(item)) + `0]`)})
	}
	return []series{text, values}, nil
}

func (b *bench) byTools(ctx context.Context) ([]series, error) {
	g, err := b.startServe(ctx)
	if err != nil {
		return nil, err
	}
	lists := series{name: "a filtered list, by tools"}
	for _, tools := range []int{100, 1000, 10_000} {
		t, _, err := g.guard(ctx, fmt.Sprint("tools-", tools), fmt.Sprint(b.upstreamURL(), "?tools=", tools))
		if err != nil {
			return nil, err
		}
		lists.steps = append(lists.steps, step{tools, t, exchange{`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, fmt.Sprintf(`"get_%d"`, tools-2)}})
	}
	return []series{lists}, nil
}

func (b *bench) byGrants(ctx context.Context) ([]series, error) {
	calls, pages := series{name: "a call, by grants"}, series{name: "a page of 100 grants, by grants"}
	for _, grants := range []int{100, 1000, 10_000} {
		g, err := b.startServe(ctx)
		for i := 1; i < grants && err == nil; i++ {
			_, err = g.admin.CreateGrant(ctx, client.NewGrant{Server: "bench", Label: fmt.Sprint("agent-", i), Policy: "main"})
		}
		if err != nil {
			return nil, err
		}
		calls.steps = append(calls.steps, step{grants, g.target, usualCall()})
		pages.steps = append(pages.steps, step{grants, g.route("/v1/grants?limit=100"), exchange{want: `"label"`}})
	}
	return []series{calls, pages}, nil
}

// byRecords leaves the cost of a call to soak, since calls add records.
func (b *bench) byRecords(ctx context.Context) ([]series, error) {
	pages := series{name: "a page of 100 records, by records"}
	for _, records := range []int{2000, 20_000, 200_000} {
		g, err := b.startServe(ctx)
		if err == nil {
			_, err = load{exchange: usualCall(), connections: 32, calls: records}.against(ctx, g.target)
		}
		if err != nil {
			return nil, err
		}
		pages.steps = append(pages.steps, step{records, g.route("/v1/records?limit=100"), exchange{want: `"outcome"`}})
	}
	return []series{pages}, nil
}
