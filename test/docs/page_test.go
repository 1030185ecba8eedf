package docs_test

import (
	"fmt"
	"io/fs"
	"path"
	"strings"
	"testing"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// page is what the checks need of one Markdown file.
type page struct {
	// links holds the destinations of links and images.
	links   []string
	anchors map[string]bool
	// policies holds the code blocks marked like "yaml policy".
	policies [][]byte
}

// readPages returns README.md and the pages under docs, by their paths.
func readPages(t *testing.T, checkout fs.FS) map[string]page {
	t.Helper()
	pages := map[string]page{}
	for _, top := range []string{"README.md", "docs"} {
		err := fs.WalkDir(checkout, top, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || path.Ext(name) != ".md" {
				return err
			}
			source, err := fs.ReadFile(checkout, name)
			pages[name] = parsePage(source)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return pages
}

func parsePage(source []byte) page {
	p := page{anchors: map[string]bool{}}
	document := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader(source))
	walk(document, func(node ast.Node) {
		switch node := node.(type) {
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			p.addAnchor(plainText(node, source))
		case *ast.FencedCodeBlock:
			if node.Info != nil && strings.HasSuffix(string(node.Info.Value(source)), " policy") {
				p.policies = append(p.policies, node.Lines().Value(source))
			}
		}
	})
	return p
}

// addAnchor names a heading as GitHub does, which goldmark's own ids do not:
// they lose underscores and letters outside ASCII.
func (p page) addAnchor(heading string) {
	slug := strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-', r == '_', unicode.IsLetter(r), unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
	anchor := slug
	for repeat := 1; p.anchors[anchor]; repeat++ {
		anchor = fmt.Sprintf("%s-%d", slug, repeat)
	}
	p.anchors[anchor] = true
}

func plainText(parent ast.Node, source []byte) string {
	var plain strings.Builder
	walk(parent, func(node ast.Node) {
		if words, ok := node.(*ast.Text); ok {
			plain.Write(words.Value(source))
		}
	})
	return plain.String()
}

func walk(node ast.Node, visit func(ast.Node)) {
	visit(node)
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		walk(child, visit)
	}
}
