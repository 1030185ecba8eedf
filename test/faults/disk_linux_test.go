package faults

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

// limitFiles keeps serve's files from growing past a size. That needs no
// privileges, and fails a write part way as a full disk does, though with EFBIG
// in place of ENOSPC.
func (tr *trial) limitFiles(size uint64) {
	tr.t.Helper()
	var limit unix.Rlimit
	pid := tr.Process().PID()
	if err := unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &limit); err != nil {
		tr.t.Fatal(err)
	}
	limit.Cur = min(size, limit.Max)
	if err := unix.Prlimit(pid, unix.RLIMIT_FSIZE, &limit, nil); err != nil {
		tr.t.Fatal(err)
	}
}

func (tr *trial) logSize() uint64 {
	tr.t.Helper()
	info, err := os.Stat(filepath.Join(tr.Data, "tollgate.db-wal"))
	if err != nil {
		tr.t.Fatal(err)
	}
	return uint64(info.Size())
}

func TestServeOnAFillingDisk(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, harness.Serve(t))
	// A small limit tears the journal of calls, and a large one the database's log.
	tr.run(func(round int) {
		if round%2 == 0 {
			tr.limitFiles(1<<10 + tr.random.Uint64N(4<<10))
		} else {
			tr.limitFiles(tr.logSize() + tr.random.Uint64N(50<<10))
		}
	})
	if !strings.Contains(tr.Log(), "file too large") {
		t.Error("no write failed")
	}

	tr.quietMinute()
	tr.limitFiles(0)
	c := tr.add("note", tr.agents[0], 0, answers).send()
	if c.reply.Status != http.StatusServiceUnavailable || slices.Contains(tr.bank.arrivals(), c.tool) {
		t.Errorf("on a full disk a call got %v", c.reply)
	}
	if result := tr.Run("grant", "revoke", tr.agents[0].ID); result.Code != 1 {
		t.Errorf("on a full disk a revocation gave %+v", result)
	}
	// Serve must recover without a restart, and the failed revocation must not hold.
	tr.limitFiles(unix.RLIM_INFINITY)
	tr.check()
}
