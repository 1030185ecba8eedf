// Package tools finds the checkout, and the pinned programs and npm packages
// that `make tools` installs for tests with the build tag verify. A tool that is
// missing fails the test: a check that skipped itself would prove nothing.
package tools

import (
	"cmp"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tollgate-mcp/tollgate/test/internal/child"
)

// Root returns the top folder of the checkout that the test runs in.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			t.Fatal("the test does not run inside a checkout")
		}
		dir = filepath.Dir(dir)
	}
}

// DependOnSources lists the product's folders under root. That is how `go test`
// learns that a cached result depends on code which the test builds but does not
// import.
func DependOnSources(root string) error {
	for _, dir := range []string{"functions", "infra", "pkg", "policies"} {
		if err := filepath.WalkDir(filepath.Join(root, dir), func(string, fs.DirEntry, error) error { return nil }); err != nil {
			return err
		}
	}
	for _, file := range []string{"go.mod", "Makefile", "template.yaml"} {
		if _, err := os.Stat(filepath.Join(root, file)); err != nil {
			return err
		}
	}
	return nil
}

// Dir returns the folder that tools are installed in: TOLLGATE_TOOLS, or .tools
// in the checkout. A script that runs there can import the npm packages.
func Dir(t testing.TB) string {
	t.Helper()
	return cmp.Or(os.Getenv("TOLLGATE_TOOLS"), filepath.Join(Root(t), ".tools"))
}

// Program returns the path of a program that install.sh names, or of a command
// of a package that package.json names. The latter needs Path in its environment.
func Program(t testing.TB, name string) string {
	t.Helper()
	return first(t, name, filepath.Join(Dir(t), "bin", name), filepath.Join(Dir(t), "node_modules", ".bin", name))
}

// Package returns the folder of an npm package that package.json names.
func Package(t testing.TB, name string) string {
	t.Helper()
	return first(t, name, filepath.Join(Dir(t), "node_modules", name))
}

// Path returns the environment entry "PATH=…" under which the pinned Node is found.
func Path(t testing.TB) string {
	t.Helper()
	return "PATH=" + filepath.Join(Dir(t), "bin") + string(os.PathListSeparator) + os.Getenv("PATH")
}

// Command prepares to run a Program. The process is killed when the test ends.
func Command(t testing.TB, name string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := child.Command(t.Context(), Program(t, name), args...)
	cmd.Env = append(os.Environ(), Path(t))
	return cmd
}

// Script prepares to run an ES module that may import the npm packages.
func Script(t testing.TB, file string, args ...string) *exec.Cmd {
	t.Helper()
	source, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	// Node resolves imports from the script's own folder.
	dir := t.TempDir()
	script := filepath.Join(dir, "script.mjs")
	if err := os.Symlink(Package(t, "."), filepath.Join(dir, "node_modules")); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(script, source, 0o600); err != nil {
		t.Fatal(err)
	}
	return Command(t, "node", append([]string{script}, args...)...)
}

// Chromium returns the path of a browser: CHROMIUM, or one that is installed.
func Chromium(t testing.TB) string {
	t.Helper()
	for _, name := range []string{
		os.Getenv("CHROMIUM"), "chromium", "chromium-browser", "google-chrome",
		"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
	} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("no browser was found: install Chromium, or set CHROMIUM to its path")
	return ""
}

func first(t testing.TB, name string, paths ...string) string {
	t.Helper()
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	t.Fatalf("%s is not installed in %s: run `make tools`", name, Dir(t))
	return ""
}
