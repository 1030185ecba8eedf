package files_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/files"
)

func TestFolderIsPrivateAndLeftClean(t *testing.T) {
	root := filepath.Join(t.TempDir(), "blobs [1]")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(os.Mkdir(root, 0o700))
	must(os.WriteFile(filepath.Join(root, ".part-123"), []byte("interrupted"), 0o600))
	dir, err := files.Open(root)
	must(err)
	must(dir.Put(t.Context(), "t/a/b", strings.NewReader("x")))
	must(filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err == nil && runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
	must(dir.Delete(t.Context(), "t/a/b"))
	if left, err := os.ReadDir(root); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
}
