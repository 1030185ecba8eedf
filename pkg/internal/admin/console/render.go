package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
)

//go:embed pages assets
var files embed.FS

func parseTemplates() *template.Template {
	return template.Must(template.New("").Funcs(functions()).ParseFS(files, "pages/*.html"))
}

// view is what a page's template gets. D is the page's own data.
type view[T any] struct {
	*request
	Title   string
	D       T
	Content template.HTML
}

// show draws a template within the layout.
func show[T any](req *request, name, title string, data T) error {
	var content, whole bytes.Buffer
	page := view[T]{request: req, Title: title, D: data}
	if err := req.templates().ExecuteTemplate(&content, name, page); err != nil {
		return fmt.Errorf("drawing a page: %w", err)
	}
	page.Content = template.HTML(content.String()) //nolint:gosec // A template has just escaped it.
	if err := req.templates().ExecuteTemplate(&whole, "layout", page); err != nil {
		return fmt.Errorf("drawing a page: %w", err)
	}
	req.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if req.Problem != nil {
		req.w.WriteHeader(int(req.Problem.Kind))
	}
	req.w.Write(whole.Bytes())
	return nil
}

// fail shows a page that holds only the problem.
func (req *request) fail(err error) {
	req.Problem = req.explain(err)
	if err := show(req, "failure", http.StatusText(int(req.Problem.Kind)), int(req.Problem.Kind)); err != nil {
		http.Error(req.w, req.explain(err).Message, http.StatusInternalServerError)
	}
}

// Asset is the address of a file in assets.
func (req *request) Asset(name string) string { return "assets/" + name + "?v=" + req.version() }

func assetVersion() string {
	sum := sha256.New()
	names, _ := fs.Glob(files, "assets/*") // The pattern is valid, and embedded files can be read.
	for _, name := range names {
		content, _ := files.ReadFile(name)
		sum.Write(content)
	}
	return hex.EncodeToString(sum.Sum(nil)[:6])
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	// The system's table of types cannot be trusted with scripts.
	kinds := map[string]string{".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
	name := r.PathValue("name")
	content, err := files.ReadFile("assets/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", kinds[path.Ext(name)]+"; charset=utf-8")
	w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	w.Write(content)
}
