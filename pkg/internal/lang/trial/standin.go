package trial

import (
	"regexp"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect/madeup"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// standIns puts a made-up value in the place of each {{secret}}, {{card}} or other detector's
// name, so that a file of cases need hold nothing that a secret scanner would flag.
type standIns struct{ placeholder *regexp.Regexp }

func newStandIns() standIns { return standIns{regexp.MustCompile(`\{\{ *\w+ *\}\}`)} }

// fill changes every text and key under n. Braces around any other word stay.
func (s standIns) fill(n *tree.Node) {
	if n == nil {
		return
	}
	if n.Kind == tree.String {
		n.Text = s.filled(n.Text)
	}
	for _, item := range n.Items {
		s.fill(item)
	}
	for i, m := range n.Members {
		n.Members[i].Key = s.filled(m.Key)
		s.fill(m.Value)
	}
}

func (s standIns) filled(text string) string {
	return s.placeholder.ReplaceAllStringFunc(text, func(placeholder string) string {
		if d, known := detect.Named(tree.Keyword(strings.Trim(placeholder, "{}"))); known {
			return madeup.Value(d)
		}
		return placeholder
	})
}

// asWritten returns a text with its placeholders back, so that the output is as clean as the file.
func asWritten(text string) string {
	for _, name := range detect.Names() {
		d, _ := detect.Named(name)
		text = strings.ReplaceAll(text, madeup.Value(d), "{{"+name+"}}")
	}
	return text
}

func quoteAsWritten(text string) string { return tree.Quote(asWritten(text)) }
