package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

// commandRuns is how often a command is run at each size.
const commandRuns = 3

// cpuRows writes the CPU seconds of one job at sizes that grow tenfold.
func cpuRows(name string, sizes []int, seconds []float64) {
	before := math.NaN()
	for i, size := range sizes {
		row(name, count(size), figure(seconds[i]*1e6, 0), figure(seconds[i]/before, 1), "–")
		before = seconds[i]
	}
}

// measureCommand interleaves the sizes, and writes the median of what once returns.
func measureCommand(ctx context.Context, name string, sizes []int, once func(context.Context, int) (float64, error)) error {
	runs := make([][]float64, len(sizes))
	for range commandRuns {
		for i, size := range sizes {
			seconds, err := once(ctx, size)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			runs[i] = append(runs[i], seconds)
		}
	}
	seconds := make([]float64, len(sizes))
	for i := range sizes {
		seconds[i] = median(runs[i])
	}
	cpuRows(name, sizes, seconds)
	return nil
}

// runOn runs a command on a file with this content, and returns its CPU seconds.
func (b *bench) runOn(ctx context.Context, content string, env []string, args ...string) (float64, error) {
	dir, err := os.MkdirTemp(b.dir, "command")
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "input.json"), []byte(content), 0o600)
	}
	if err != nil {
		return 0, err
	}
	cmd := exec.CommandContext(ctx, b.cli, append(args, "input.json")...)
	cmd.Dir, cmd.Env = dir, append([]string{"HOME=" + b.dir, "SystemRoot=" + os.Getenv("SystemRoot")}, env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%w\n%.1000s", err, out)
	}
	return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), nil
}

// numbered writes n members of a JSON object, by a format that takes their number.
func numbered(n int, format string) string {
	members := make([]string, n)
	for i := range members {
		members[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(members, ",")
}

// applyUnderCap fills a plan's cap of grants, and returns the CPU of the command and of serve.
func (b *bench) applyUnderCap(ctx context.Context, grants int) (float64, error) {
	defer b.stopAfter(len(b.processes))
	g, err := b.startServe(ctx)
	if err != nil {
		return 0, err
	}
	if _, err := g.admin.SetPlan(ctx, "capped", client.PlanChange{MaxGrants: new(grants + 1)}); err != nil {
		return 0, err
	}
	if _, err := g.admin.SetTenantPlan(ctx, "default", "capped"); err != nil {
		return 0, err
	}
	file := fmt.Sprintf(`{"version":1,"servers":{"applied":{"url":%q,"policies":{"main":%s},"grants":{%s}}}}`,
		b.upstreamURL(), policy, numbered(grants, `"agent-%d":{"policy":"main"}`))
	before := exactCPU(g.pid)
	own, err := b.runOn(ctx, file, []string{"TOLLGATE_URL=" + g.admin.URL(), "TOLLGATE_TOKEN=" + g.token}, "apply", "--keys-out", "keys.jsonl")
	if err != nil {
		return 0, err
	}
	seconds := own + exactCPU(g.pid) - before
	_, err = g.admin.CreateGrant(ctx, client.NewGrant{Server: "applied", Label: "one-more"})
	if err == nil || !strings.Contains(err.Error(), "plan allows") {
		return 0, fmt.Errorf("the cap did not refuse one grant more: %v", err) //nolint:errorlint // It may be nil.
	}
	return seconds, nil
}

func (b *bench) checkPatterns(ctx context.Context, patterns int) (float64, error) {
	text := `{"version":"1","default":"deny","tools":{` + numbered(patterns, `"t%d_*":{"action":"allow","rate_limit":"5/minute"}`) + `}}`
	return b.runOn(ctx, text, nil, "policy", "check")
}

// exactCPU returns the CPU seconds of a process's living threads, which the scheduler
// counts more finely than usageOf can. It is NaN where /proc does not tell.
func exactCPU(pid int) (seconds float64) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid)) // The pattern is valid.
	if len(threads) == 0 {
		return math.NaN()
	}
	for _, thread := range threads {
		seconds += number(read(thread)) / 1e9
	}
	return seconds
}
