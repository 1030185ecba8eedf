package console

import (
	"io/fs"
	"net/http"
	"path"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
)

// joined returns the files of assets that match a pattern, in the order of their names.
func joined(pattern string) []byte {
	var all []byte
	names, _ := fs.Glob(files, "assets/"+pattern) // The pattern is valid, and embedded files can be read.
	for _, name := range names {
		content, _ := files.ReadFile(name)
		all = append(all, content...)
	}
	return all
}

func assetVersion() string { return secret.Hash(string(joined("*")))[:12] }

// Asset is the address of a file that serveAsset has.
func (req *request) Asset(name string) string { return "assets/" + name + "?v=" + req.version() }

// serveAsset gives all styles as one file, and all scripts as one module.
func serveAsset(w http.ResponseWriter, r *http.Request) {
	// The system's table of types cannot be trusted with scripts.
	name := r.PathValue("name")
	kind, known := map[string]string{"console.css": "text/css", "console.js": "text/javascript", "mark.svg": "image/svg+xml"}[name]
	if !known {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", kind+"; charset=utf-8")
	w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	w.Write(joined("*" + path.Ext(name)))
}
