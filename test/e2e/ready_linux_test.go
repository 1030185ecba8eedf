package e2e_test

import (
	"net/http"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

// A limit on the size of files fails writes as a full disk does.
func TestAFullDiskIsNotReady(t *testing.T) {
	t.Parallel()
	d := harness.Serve(t)
	agent := d.Guard("notes", harness.NewUpstream(t, "save").URL, `{"version":"1","default":"allow","record":["args"]}`)
	limitFiles := func(size uint64) {
		t.Helper()
		if err := unix.Prlimit(d.Process().PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil); err != nil {
			t.Fatal(err)
		}
	}
	limitFiles(0)
	awaitReadiness(t, d, http.StatusServiceUnavailable, "the disk is full")
	limitFiles(unix.RLIM_INFINITY)
	awaitReadiness(t, d, http.StatusOK, `"ok"`)

	limitFiles(32 << 10) // The probe's record fits, and a call's values do not.
	refused := agent.Call("save", `{"text":"`+strings.Repeat("x", 60_000)+`"}`)
	if status, _, text := browse(t, d.URL+"/readyz"); refused.Status != http.StatusServiceUnavailable || status != refused.Status {
		t.Errorf("a call got %v, and /readyz says %d %s", refused, status, text)
	}
	limitFiles(unix.RLIM_INFINITY)
}
