package source

import (
	"path"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

const maxIncludes = 32

// fold puts each file that root includes in the place of its path. chain holds
// the files that led here, root's own last.
func (p *parser) fold(root *tree.Node, chain []string) {
	list := root.Get("include")
	if list == nil {
		return
	}
	if list.Kind == tree.String {
		list.Kind, list.Items = tree.Array, []*tree.Node{list.New(tree.String, list.Text)}
	}
	var folded []*tree.Node
	for _, item := range list.Items {
		if item.Kind == tree.String {
			item = p.include(item, chain)
		}
		if item != nil {
			folded = append(folded, item)
		}
	}
	list.Items = folded
}

// include returns nil after a mistake, and for a file that is already included.
func (p *parser) include(item *tree.Node, chain []string) *tree.Node {
	name := path.Clean(strings.ReplaceAll(strings.TrimSpace(item.Text), `\`, "/"))
	if !path.IsAbs(name) && !strings.Contains(name, ":/") {
		name = path.Join(path.Dir(chain[len(chain)-1]), name)
	}
	_, seen := p.file.Includes[name]
	switch {
	case slices.Contains(chain, name):
		p.Errorf(item.Pos, "%s includes itself", tree.Quote(name))
	case seen:
	case len(name) > maxName:
		p.Errorf(item.Pos, "the path of an included file has at most %d bytes", maxName)
	case len(p.file.Includes) == maxIncludes:
		p.Errorf(item.Pos, "a policy includes at most %d files", maxIncludes)
	case p.opts.Include == nil:
		p.Errorf(item.Pos, "the included file %s was not given; push the policy from a file, with tollgate policy push", tree.Quote(name))
	default:
		return p.readIncluded(item.Pos, name, chain)
	}
	return nil
}

func (p *parser) readIncluded(at tree.Pos, name string, chain []string) *tree.Node {
	data, err := p.opts.Include(name)
	if err != nil {
		p.Errorf(at, "cannot include %s: %v", tree.Quote(name), err)
		return nil
	}
	root, text := p.document(name, data, true)
	if p.file.Includes == nil {
		p.file.Includes = map[string][]byte{}
	}
	p.file.Includes[name] = text
	if root == nil {
		return nil
	}
	p.fold(root, append(slices.Clip(chain), name))
	if root.Get("name") == nil {
		root.Add("name", at.New(tree.String, name))
	}
	return root
}
