package trial

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

// beside returns the file named like path, but with one of these endings in
// place of its own. The first ending is the one that the error suggests.
func beside(path, what string, endings ...string) (string, error) {
	stem := strings.TrimSuffix(strings.TrimSuffix(path, filepath.Ext(path)), ".test")
	var found []string
	for _, ending := range endings {
		if _, err := os.Stat(stem + ending); err == nil {
			found = append(found, stem+ending)
		}
	}
	switch len(found) {
	case 0:
		return "", fmt.Errorf("%s has no %s beside it, such as %s", path, what, stem+endings[0])
	case 1:
		return found[0], nil
	default:
		return "", fmt.Errorf("%s has more than one %s beside it: %s", path, what, strings.Join(found, ", "))
	}
}

// Pair is a policy's file and that of its cases.
type Pair struct{ Policy, Cases string }

// Find takes a policy, a file of cases or a folder, and pairs each NAME.json
// with its NAME.test.yaml. Either may be JSON or YAML.
func Find(path string) ([]Pair, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return findAll(path)
	case isCases(path):
		file, err := beside(path, "policy", ".json", ".jsonc", ".yaml", ".yml")
		return []Pair{{file, path}}, err
	default:
		cases, err := beside(path, "file of cases", ".test.yaml", ".test.yml", ".test.json")
		return []Pair{{path, cases}}, err
	}
}

func isCases(path string) bool {
	ending := filepath.Ext(path)
	return strings.HasSuffix(path, ".test"+ending) && slices.Contains([]string{".yaml", ".yml", ".json"}, ending)
}

func findAll(dir string) ([]Pair, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var all []Pair
	for _, entry := range entries {
		if !entry.IsDir() && isCases(entry.Name()) {
			pairs, err := Find(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, err
			}
			all = append(all, pairs...)
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%s holds no file of cases, such as policy.test.yaml", dir)
	}
	return all, nil
}

// Run reads both files and runs every case.
func (p Pair) Run() ([]Result, error) {
	file, err := source.ReadFile(p.Policy)
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(p.Cases)
	if err != nil {
		return nil, fmt.Errorf("reading the cases: %w", err)
	}
	cases, err := Parse(p.Cases, text)
	if err != nil {
		return nil, err
	}
	results := make([]Result, len(cases))
	for i, c := range cases {
		results[i] = c.Run(file.Policy)
	}
	return results, nil
}
