package compat_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/test/tools"
)

// samplesFolder holds what each release stored, which TestStoredDataOpensWhole
// opens. That test proves nothing once a sample has been edited to suit it.
const samplesFolder = "test/e2e/operating/testdata"

// describeSamples gives the hash of each file, and each sample's number of files.
func describeSamples(t *testing.T, checkout string) []string {
	t.Helper()
	dir := filepath.Join(checkout, samplesFolder)
	var facts []string
	counts := map[string]int{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if sample, _, inSample := strings.Cut(path, "/"); err == nil && inSample && !entry.IsDir() {
			facts = append(facts, fmt.Sprintf("%s %x", path, sha256.Sum256([]byte(readFile(t, dir, path)))))
			counts[sample]++
		}
		return err
	}))
	for sample, count := range counts {
		facts = append(facts, fmt.Sprintf("%s has %d files", sample, count))
	}
	return facts
}

func TestStoredSamplesAreUnedited(t *testing.T) {
	t.Parallel()
	released := snapshotLines(t, "stored-samples.txt", describeSamples)
	report(t, "a released sample in "+samplesFolder+" was edited; restore it, for these do not hold", missing(released, describeSamples(t, tools.Root(t))))
}

func TestTheSampleCheckFindsEdits(t *testing.T) {
	t.Parallel()
	describe := func(t *testing.T, files map[string]string) []string {
		checkout := t.TempDir()
		for name, content := range files {
			writeFile(t, filepath.Join(checkout, samplesFolder, name), content)
		}
		return describeSamples(t, checkout)
	}
	released := describe(t, map[string]string{"format-1/a": "1", "format-1/data/b": "2"})
	b, count := fmt.Sprintf("format-1/data/b %x", sha256.Sum256([]byte("2"))), "format-1 has 2 files"
	for name, test := range map[string]struct {
		files map[string]string
		want  []string
	}{
		"a further sample": {map[string]string{"format-1/a": "1", "format-1/data/b": "2", "format-2/a": "3"}, nil},
		"an edited file":   {map[string]string{"format-1/a": "1", "format-1/data/b": "2\n"}, []string{b}},
		"a deleted file":   {map[string]string{"format-1/a": "1"}, []string{b, count}},
		"a further file":   {map[string]string{"format-1/a": "1", "format-1/data/b": "2", "format-1/data/c": ""}, []string{count}},
	} {
		t.Run(name, func(t *testing.T) { wantBreaks(t, missing(released, describe(t, test.files)), test.want) })
	}
}
