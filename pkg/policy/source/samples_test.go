package source_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

// The samples are other people's published policies, so they are kept outside the repository.
func TestPublishedPolicies(t *testing.T) {
	dir := filepath.Join("..", "..", "..", "..", "shared", "samples", "policies")
	index, err := os.ReadFile(filepath.Join(dir, "INDEX.tsv"))
	if err != nil {
		t.Skip("no samples beside the checkout")
	}
	for _, row := range strings.Split(strings.TrimSpace(string(index)), "\n")[1:] {
		fields := strings.Split(row, "\t")
		t.Run(fields[0], func(t *testing.T) {
			file, err := source.ReadFile(filepath.Join(dir, fields[0]))
			got := "loads"
			if _, refused := errors.AsType[source.Diagnostics](err); refused {
				got = "refused"
				if strings.Contains(err.Error(), "this is a fragment") {
					got = "refused: fragment"
				}
			} else if err != nil {
				t.Fatal(err)
			}
			if got != fields[1] {
				t.Fatalf("got %s, want %s: %v", got, fields[1], err)
			}
			if file != nil {
				assertCanonical(t, file)
			}
		})
	}
}

func assertCanonical(t *testing.T, file *source.File) {
	t.Helper()
	again, err := source.Parse(file.JSON, source.Options{})
	if err != nil {
		t.Fatalf("the canonical JSON does not load: %v\n%s", err, file.JSON)
	}
	if !bytes.Equal(again.JSON, file.JSON) {
		t.Fatalf("the canonical JSON changes when it is read again:\n%s\n%s", file.JSON, again.JSON)
	}
}
