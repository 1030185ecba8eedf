//go:build verify

package compat_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/test/tools"
)

// publicPackages maps the name of each public package's snapshot to its folder.
func publicPackages(t *testing.T, checkout string) map[string]string {
	t.Helper()
	packages := map[string]string{}
	listed := output(t, checkout, exec.Command("go", "list", "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, "./pkg/..."))
	for _, path := range splitLines(listed) {
		if _, name, _ := strings.Cut(path, "/pkg/"); !strings.Contains("/"+name+"/", "/internal/") {
			packages[strings.ReplaceAll(name, "/", ".")+".export"] = "./pkg/" + name
		}
	}
	return packages
}

// writeGoNames fills dir with apidiff's export data of the public packages.
func writeGoNames(t *testing.T, checkout, dir string) {
	t.Helper()
	must(t, os.RemoveAll(dir))
	must(t, os.MkdirAll(dir, 0o755))
	for name, pkg := range publicPackages(t, checkout) {
		cmd := tools.Command(t, "apidiff", "-w", filepath.Join(dir, name), pkg)
		cmd.Env = append(cmd.Env, "GOFLAGS=-trimpath")
		output(t, checkout, cmd)
	}
}

func goNameBreaks(t *testing.T, released, checkout string) []string {
	t.Helper()
	snapshots, err := os.ReadDir(released)
	if err != nil || len(snapshots) == 0 {
		t.Fatalf("there are no snapshots in %s: %v", released, err)
	}
	packages := publicPackages(t, checkout)
	var breaks []string
	for _, file := range snapshots {
		pkg, kept := packages[file.Name()]
		if !kept {
			breaks = append(breaks, "the package of "+file.Name()+" is gone")
			continue
		}
		changes := output(t, checkout, tools.Command(t, "apidiff", "-incompatible", filepath.Join(released, file.Name()), pkg))
		for _, change := range splitLines(changes) {
			breaks = append(breaks, pkg+" "+change)
		}
	}
	return breaks
}

func TestExportedGoNamesAreKept(t *testing.T) {
	t.Parallel()
	must(t, tools.DependOnSources(tools.Root(t)))
	report(t, "code that uses the released packages would not build", goNameBreaks(t, snapshot(t, "go", writeGoNames), tools.Root(t)))
}

func TestTheGoNameCheckFindsBreaks(t *testing.T) {
	t.Parallel()
	const source = "package p\n\ntype T struct{ A int }\n\nfunc F(int) {}\n"
	module := func(t *testing.T, files map[string]string) string {
		checkout := t.TempDir()
		writeFile(t, filepath.Join(checkout, "go.mod"), "module example.com/m\n\ngo 1.26\n")
		for folder, text := range files {
			writeFile(t, filepath.Join(checkout, "pkg", folder, "p.go"), text)
		}
		return checkout
	}
	released := t.TempDir()
	writeGoNames(t, module(t, map[string]string{"a/p": source, "internal/p": source}), released)
	for _, test := range []struct{ folder, old, new, want string }{
		{"a/p", "A int }", "A, B int }\n\nfunc G() {}", ""},
		{"a/p", "func F", "func G", "./pkg/a/p - F: removed"},
		{"a/p", "F(int)", "F(string)", "./pkg/a/p - F: changed from func(int) to func(string)"},
		{"a/p", "A int", "a int", "./pkg/a/p - T.A: removed"},
		{"b/p", "", "", "the package of a.p.export is gone"},
	} {
		current := module(t, map[string]string{test.folder: replaced(t, source, test.old, test.new)})
		wantBreaks(t, goNameBreaks(t, released, current), splitLines(test.want))
	}
}
