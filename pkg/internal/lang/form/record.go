package form

import (
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// Record returns the paths whose values the policy keeps, as one field holds them.
func (f *Form) Record() string {
	var paths []string
	for _, p := range f.doc.Record {
		paths = append(paths, p.Text)
	}
	return pathList(paths)
}

// pathList puts quotes round a path that has a comma.
func pathList(paths []string) string {
	for i, path := range paths {
		if strings.Contains(path, ",") {
			paths[i] = quote(path)
		}
	}
	return strings.Join(paths, ", ")
}

// Read returns the arguments that the policy's rules read, as that field takes them.
func (f *Form) Read() string { return pathList(f.doc.ArgumentsRead()) }

// Records reports whether the policy keeps just what was typed into that field.
func (f *Form) Records(typed string) bool {
	return pathList(recordedPaths(typed)) == f.Record()
}

// SetRecord returns the policy with other values kept. "args" stands for all.
func (f *Form) SetRecord(typed string) (*Form, error) {
	return f.change(func(root *tree.Node) { setItems(root, "record", textItems(recordedPaths(typed))) })
}

func recordedPaths(typed string) []string {
	paths := splitList(typed, "[", "]")
	for i, path := range paths {
		if paths[i] = (Operator{operand: textValue}).scalar(path).Text; !strings.EqualFold(paths[i], "args") {
			paths[i] = pathOf(paths[i])
		}
	}
	return paths
}
