//go:build verify

package faults

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestMarksHoldOnServeUnderKillsAndAFullDisk(t *testing.T) {
	t.Parallel()
	p := newPlay(t, harness.Serve(t))
	disk := trial{Deployment: p.Deployment, t: t}
	p.failStore = func(down bool) {
		if down {
			disk.limitFiles(0)
		} else {
			disk.limitFiles(unix.RLIM_INFINITY)
		}
	}
	p.run(true, func(int) {})
	if !strings.Contains(p.Log(), "changing marks") {
		t.Error("the write of no mark failed")
	}
}
