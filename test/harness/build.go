package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"github.com/tollgate-mcp/tollgate/test/tools"
)

const (
	raceReport = "WARNING: DATA RACE"
	// By default a process with the race detector sleeps for a second as it exits.
	raceOptions = "atexit_sleep_ms=0"
)

// builds holds a func() error for each package pattern, so that one test process
// builds each once.
var builds sync.Map

// Binary returns the path of the CLI, built with the test clock.
func Binary(t testing.TB) string {
	t.Helper()
	return Build(t, "./pkg/cmd/tollgate")
}

// Build compiles a main package, named from the top of the checkout, and returns
// the path of its binary.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	return executable(build(t, pkg), filepath.Base(pkg))
}

func bootstraps(t testing.TB) func(function string) string {
	t.Helper()
	dir := build(t, "./functions/...")
	return func(function string) string { return executable(dir, function) }
}

func templatePath(t testing.TB) string { return filepath.Join(tools.Root(t), "template.yaml") }

func executable(dir, name string) string {
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return filepath.Join(dir, name)
}

// build returns a folder that stays from run to run, so that the go command does
// not link an unchanged binary again.
func build(t testing.TB, pattern string) string {
	t.Helper()
	root := tools.Root(t)
	dir := filepath.Join(root, "bin", "test", "race="+strconv.FormatBool(raceDetector))
	if coverDir() != "" {
		dir += ",cover"
	}
	once, _ := builds.LoadOrStore(pattern, sync.OnceValue(func() error { return compile(root, dir, pattern) }))
	if err := once.(func() error)(); err != nil {
		t.Fatal(err)
	}
	return dir
}

func compile(root, dir, pattern string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	// The tests of several packages may be building at once.
	lock := flock.New(filepath.Join(dir, ".lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	args := []string{"build", "-tags=testclock", "-race=" + strconv.FormatBool(raceDetector), "-ldflags=-s -w", "-o", dir + string(filepath.Separator)}
	cmd := exec.Command("go", slices.Concat(args, coverFlags(), []string{pattern})...)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", pattern, err, out)
	}
	return tools.DependOnSources(root)
}
