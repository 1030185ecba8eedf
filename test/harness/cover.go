package harness

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tollgate-mcp/tollgate/test/internal/child"
	"github.com/tollgate-mcp/tollgate/test/stack"
)

// coverDir is where the binaries write their coverage. Unless `make cover` has
// set it, it is empty and they measure none.
func coverDir() string { return os.Getenv("TOLLGATE_TEST_COVER") }

// coverFlags are the build flags that go with coverDir.
func coverFlags() []string { return strings.Fields(os.Getenv("TOLLGATE_TEST_COVER_FLAGS")) }

// saveCoverage has a process that is about to be killed write its coverage and
// exit, by testdata/exit_on_alarm.go. It gives up on one that does not.
func saveCoverage(process *os.Process, exited func() bool) {
	if coverDir() == "" || process.Signal(syscall.SIGALRM) != nil {
		return
	}
	for deadline := time.Now().Add(10 * time.Second); !exited() && time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		child.Thaw(process)
	}
}

func saveStackCoverage(hosted *stack.Stack) {
	if coverDir() == "" {
		return
	}
	hosted.Settle()
	for _, instance := range hosted.Instances() {
		if process, err := os.FindProcess(instance.PID()); err == nil {
			saveCoverage(process, func() bool { return !slices.Contains(hosted.Instances(), instance) })
		}
	}
}
