// Package layout holds the tree of pkg/internal, and which part may import which.
package layout

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/tollgate-mcp/tollgate/pkg/"

// levels has every group of pkg/internal. A new capability joins one of them.
var levels = map[string]int{
	"cli":     7,
	"host":    6,
	"admin":   5,
	"gateway": 4, "jobs": 4,
	"approval": 3, "notify": 3, "replay": 3, "learn": 3, "deployment": 3, "billing": 3, "upstream": 3, "tools": 3,
	"mcp": 2, "state": 2, "lang": 2,
	"base": 1,
}

// graph has the imports of each package under pkg, tests apart. An internal
// package goes by its path under pkg/internal, and a public one by "pkg/…".
type graph map[string][]string

func shortName(underPkg string) string {
	if name, internal := strings.CutPrefix(underPkg, "internal/"); internal {
		return name
	}
	return "pkg/" + underPkg
}

func read(t *testing.T) graph {
	t.Helper()
	g, pkg := graph{}, os.DirFS("../../pkg")
	err := fs.WalkDir(pkg, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") || strings.Contains(name, "/testdata/") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../../pkg/"+name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		from := shortName(path.Dir(name))
		imports := g[from]
		for _, spec := range file.Imports {
			if to, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ours && !slices.Contains(imports, shortName(to)) {
				imports = append(imports, shortName(to))
			}
		}
		g[from] = imports
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func under(name string, trees ...string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool { return name == tree || strings.HasPrefix(name, tree+"/") })
}

func group(name string) string {
	first, _, _ := strings.Cut(name, "/")
	return first
}

// forbidden names the rule that an import breaks, or returns "".
func forbidden(from, to string) string {
	backends := []string{"state/store/sqlite", "state/store/files", "state/store/dynamo", "state/store/s3", "state/awsenv"}
	fromLevel, toLevel := levels[group(from)], levels[group(to)]
	switch {
	case fromLevel > 0 && (toLevel > fromLevel || under(to, "pkg/handlers", "pkg/cmd")):
		return "no import goes up a level"
	case fromLevel == 1 && toLevel == 0:
		return "base imports only base"
	case fromLevel == 2 && toLevel == 2 && group(from) != group(to):
		return "the groups of level 2 do not import each other"
	case under(to, backends...) && !under(from, "host", "state/awsenv", "state/store/storetest"):
		return "only wiring imports a backend"
	case under(from, "pkg/policy") && !under(to, "pkg/policy", "lang/rules", "base"):
		return "the policy package imports only the rules and base"
	case from == "pkg/client":
		return "the API's client stands alone"
	case under(from, "cli") && under(to, "admin/control"):
		return "the CLI reaches the use cases through the API"
	case from == "admin/control" && under(to, "admin/signin", "billing/stripe"):
		return "the use cases know neither sign-in nor Stripe"
	}
	return ""
}

func (g graph) reach(from string, seen map[string]bool) {
	for _, to := range g[from] {
		if !seen[to] {
			seen[to] = true
			g.reach(to, seen)
		}
	}
}

func (g graph) faults() []string {
	var faults []string
	for from, imports := range g {
		if group(from) != "pkg" && levels[group(from)] == 0 {
			faults = append(faults, from+" is in no group")
		}
		for _, to := range imports {
			if rule := forbidden(from, to); rule != "" {
				faults = append(faults, fmt.Sprintf("%s imports %s, but %s", from, to, rule))
			}
		}
	}
	reached := map[string]bool{}
	g.reach("gateway", reached)
	for name := range reached {
		if under(name, "admin", "billing", "tools/scan", "tools/risk") {
			faults = append(faults, "the gateway reaches "+name)
		}
	}
	slices.Sort(faults)
	return faults
}

func TestTheTreeKeepsItsRules(t *testing.T) {
	g := read(t)
	for _, fault := range g.faults() {
		t.Error(fault)
	}
	for name := range levels {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(g)), func(p string) bool { return group(p) == name }) {
			t.Errorf("the group %s has no package", name)
		}
	}
}

func TestEachRuleCanFail(t *testing.T) {
	tree := read(t)
	for _, c := range []struct{ from, to, want string }{
		{"gadgets", "base/plain", "gadgets is in no group"},
		{"billing", "jobs", "goes up a level"},
		{"notify", "pkg/handlers/worker", "goes up a level"},
		{"base/money", "pkg/client", "base imports only base"},
		{"mcp/relay", "state/audit", "level 2"},
		{"admin/control", "state/store/sqlite", "only wiring"},
		{"pkg/policy", "lang/form", "only the rules and base"},
		{"pkg/client", "base/plain", "stands alone"},
		{"cli/apply", "admin/control", "through the API"},
		{"admin/control", "billing/stripe", "nor Stripe"},
		{"notify", "billing", "the gateway reaches billing"},
		{"tools/pin", "tools/risk", "the gateway reaches tools/risk"},
	} {
		g := maps.Clone(tree)
		g[c.from] = append(slices.Clone(g[c.from]), c.to)
		if got := strings.Join(g.faults(), "\n"); !strings.Contains(got, c.want) {
			t.Errorf("with %s importing %s, got %q; want %q", c.from, c.to, got, c.want)
		}
	}
}
