package console

import (
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"strings"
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

func (c *console) draw(name string, data any) (template.HTML, error) {
	var text strings.Builder
	if err := c.templates().ExecuteTemplate(&text, name, data); err != nil {
		return "", fmt.Errorf("drawing a page: %w", err)
	}
	return template.HTML(text.String()), nil //nolint:gosec // A template has just escaped it.
}

// show draws a template within the layout.
func show[T any](req *request, name, title string, data T) error {
	page := view[T]{request: req, Title: title, D: data}
	content, err := req.draw(name, page)
	if err != nil {
		return err
	}
	page.Content = content
	whole, err := req.draw("layout", page)
	if err != nil {
		return err
	}
	req.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if req.Problem != nil {
		req.w.WriteHeader(int(req.Problem.Kind))
	}
	req.w.Write([]byte(whole))
	return nil
}

// fail shows a page that holds only the problem.
func (req *request) fail(err error) {
	req.Problem = req.explain(err)
	if err := show(req, "failure", http.StatusText(int(req.Problem.Kind)), int(req.Problem.Kind)); err != nil {
		http.Error(req.w, req.explain(err).Message, http.StatusInternalServerError)
	}
}
