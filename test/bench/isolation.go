package main

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

// habit is one kind of call that the well-behaved agent makes, one at a time.
type habit struct {
	name string
	target
	exchange
}

// isolation shows how one tenant's agent is served while another tenant does all the
// harm that it can. A call of that agent's that is not answered ends the run.
func (b *bench) isolation(ctx context.Context) error {
	noisy, err := b.startNoisy(ctx)
	if err != nil {
		return err
	}
	habits, err := b.quietHabits(ctx, noisy)
	if err != nil {
		return err
	}
	harms, err := b.harms(ctx, noisy)
	if err != nil {
		return err
	}
	alone, err := keepHabits(ctx, habits, b.duration)
	if err != nil {
		return err
	}
	sizeBefore, length := folderSize(noisy.data), 15*b.duration
	stop := startHarms(ctx, harms)
	beside, err := keepHabits(ctx, habits, length)
	peak := statusMB("/proc/"+strconv.Itoa(noisy.pid), "VmHWM:")
	stop()
	if err != nil {
		return err
	}
	heading("The well-behaved agent", "Calls", "Alone, p99 ms", "Answered", "p50 ms", "p99 ms", "Longest ms")
	for i, h := range habits {
		r := beside[i]
		row(h.name, figure(alone[i].p99/1e3, 1), count(r.calls), figure(r.p50/1e3, 1), figure(r.p99/1e3, 1), figure(r.longest/1e3, 0))
	}
	heading("The other tenant", "It does this", "At once", "What came of it")
	for _, h := range harms {
		row(h.name, count(h.atOnce), h.seen.String())
	}
	fmt.Printf("\nIn %v, serve's memory peaked at %s MB, and its data folder grew by %s MB.\n",
		length, figure(peak, 0), figure(float64(folderSize(noisy.data)-sizeBefore)/1e6, 0))
	return nil
}

func (b *bench) quietHabits(ctx context.Context, noisy *tollgate) ([]habit, error) {
	tenant, err := noisy.admin.CreateTenant(ctx, client.NewTenant{Name: "quiet"})
	if err != nil {
		return nil, err
	}
	quiet, err := setUp(ctx, noisy.admin.URL(), tenant.Token, 0, b.upstreamURL())
	if err != nil {
		return nil, err
	}
	wordy, _, err := quiet.guard(ctx, "wordy", b.upstreamURL()+"?bytes=2000000")
	reconnecting := quiet.target
	reconnecting.header = maps.Clone(quiet.header)
	reconnecting.header.Set("Connection", "close")
	return []habit{
		{"small", quiet.target, usualCall()},
		{"small, each on a new connection", reconnecting, usualCall()},
		{"with 100 KB of arguments", quiet.target, toolCall(`"note":"` + strings.Repeat("x", 100_000) + `"`)},
		{"with a result of 2 MB", wordy, usualCall()},
	}, err
}

// keepHabits makes all kinds of call side by side, with a pause after each call.
func keepHabits(ctx context.Context, habits []habit, length time.Duration) ([]result, error) {
	results := make([]result, len(habits))
	running, ctx := errgroup.WithContext(ctx)
	for i, h := range habits {
		running.Go(func() (err error) {
			if results[i], err = (load{exchange: h.exchange, connections: 1, duration: length, pause: 20 * time.Millisecond}).against(ctx, h.target); err != nil {
				return fmt.Errorf("the well-behaved agent's call (%s): %w", h.name, err)
			}
			return nil
		})
	}
	return results, running.Wait()
}

func folderSize(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // Journal files come and go.
		}
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			size += info.Size()
		}
		return nil
	})
	return size
}

func statusOf(status int, body []byte) string {
	for _, decision := range []string{"deny", "limited"} {
		if status == http.StatusOK && strings.Contains(string(body[:min(len(body), 2000)]), `"decision":"`+decision+`"`) {
			return "refused"
		}
	}
	return strconv.Itoa(status)
}
