package detect_test

import (
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
)

var corpus = flag.String("corpus", "", "a list of folders, like PATH, whose finds TestStudy prints and which BenchmarkCorpus scans")

// eachText passes on every file of the corpus that has no NUL.
func eachText(tb testing.TB, use func(path string, text []byte)) {
	tb.Helper()
	if *corpus == "" {
		tb.Skip("name some folders with -corpus")
	}
	for _, folder := range filepath.SplitList(*corpus) {
		err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			text, err := os.ReadFile(path)
			if err == nil && !bytes.Contains(text, []byte{0}) {
				use(path, text)
			}
			return err
		})
		if err != nil {
			tb.Fatal(err)
		}
	}
}

// TestStudy prints each find with what is around it, for someone to judge.
func TestStudy(t *testing.T) {
	const around, shown = 50, 100
	size := 0
	eachText(t, func(path string, text []byte) {
		size += len(text)
		detect.All.Scan(text, nil, func(f detect.Find) bool {
			before, after := text[max(0, f.Start-around):f.Start], text[f.End:min(len(text), f.End+around)]
			fmt.Printf("%s\t%s\t%s\t%q\t%q\t%q\n", f.Detector, f.Kind, path, before, text[f.Start:min(f.End, f.Start+shown)], after)
			return true
		})
	})
	fmt.Printf("scanned %.1f MB\n", float64(size)/1e6)
}

func BenchmarkCorpus(b *testing.B) {
	var texts [][]byte
	size := 0
	eachText(b, func(_ string, text []byte) { texts, size = append(texts, text), size+len(text) })
	b.SetBytes(int64(size))
	for b.Loop() {
		for _, text := range texts {
			detect.All.Scan(text, nil, goOn)
		}
	}
}
