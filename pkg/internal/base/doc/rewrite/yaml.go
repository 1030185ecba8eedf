package rewrite

import (
	"bytes"
	"errors"

	"go.yaml.in/yaml/v4"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

func rewriteYAML(text []byte, was, now *tree.Node) ([]byte, error) {
	var doc yaml.Node
	if err := yaml.Unmarshal(text, &doc); err != nil {
		return nil, err
	}
	if len(doc.Content) != 1 {
		return nil, errors.New("the file's first YAML document is empty")
	}
	doc.Content[0] = mergeYAML(doc.Content[0], was, now)
	var out bytes.Buffer
	enc := yaml.NewEncoder(&out)
	enc.SetIndent(len(step))
	err := errors.Join(enc.Encode(&doc), enc.Close())
	return out.Bytes(), err
}

func mergeYAML(y *yaml.Node, was, now *tree.Node) *yaml.Node {
	if equal(was, now) {
		return y
	}
	if !alike(was, now) || len(y.Content) != len(was.Items)+2*len(was.Members) {
		fresh := freshYAML(now)
		fresh.HeadComment, fresh.FootComment = y.HeadComment, y.FootComment
		if fresh.Kind == yaml.ScalarNode {
			fresh.LineComment = y.LineComment
		}
		return fresh
	}
	content, old, values := y.Content, children(was), children(now)
	y.Content = nil
	for i, from := range origins(was, now) {
		switch {
		case now.Kind == tree.Object && from < 0:
			y.Content = append(y.Content, stringYAML(now.Members[i].Key), freshYAML(values[i]))
		case now.Kind == tree.Object:
			y.Content = append(y.Content, content[2*from], mergeYAML(content[2*from+1], old[from], values[i]))
		case from < 0:
			y.Content = append(y.Content, freshYAML(values[i]))
		default:
			y.Content = append(y.Content, mergeYAML(content[from], old[from], values[i]))
		}
	}
	return y
}

func stringYAML(s string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s}
}

func freshYAML(n *tree.Node) *yaml.Node {
	y := &yaml.Node{Kind: yaml.SequenceNode}
	switch n.Kind {
	case tree.String:
		return stringYAML(n.Text)
	case tree.Object:
		y.Kind = yaml.MappingNode
		for _, m := range n.Members {
			y.Content = append(y.Content, stringYAML(m.Key), freshYAML(m.Value))
		}
	case tree.Array:
		for _, item := range n.Items {
			y.Content = append(y.Content, freshYAML(item))
		}
	default:
		y.Kind, y.Value = yaml.ScalarNode, string(n.JSON())
	}
	return y
}
