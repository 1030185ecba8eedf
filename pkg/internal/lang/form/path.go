package form

import (
	"regexp"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

var (
	// wholePath matches a path that has its start. A bare args, or args[0], is an argument of that name.
	wholePath = regexp.MustCompile(`^(?i:args)(\.|\[")`)
	// notAnArgument matches what reads like a fact that the gateway knows. It is never taken for
	// an argument, which the agent could fill in as it likes.
	notAnArgument = regexp.MustCompile(`^(?i:caller|grant|time|result)\.`)
	// wholeInPer matches the further paths that per takes as they are.
	wholeInPer = regexp.MustCompile(`^(?i:args$|result($|\[))`)
)

// pathOf gives an argument's name its "args.".
func pathOf(argument string) string {
	switch {
	case wholePath.MatchString(argument), notAnArgument.MatchString(argument):
		return argument
	case strings.HasPrefix(argument, "["):
		return "args" + argument
	}
	return "args." + argument
}

// argumentOf leaves out a path's "args.", unless what follows would be read as another.
func argumentOf(path string) string {
	if short := strings.TrimPrefix(strings.TrimPrefix(path, "args"), "."); pathOf(short) == path {
		return short
	}
	return path
}

// readPer returns an object's per as one field holds it.
func readPer(n *tree.Node) string {
	paths := texts(n.Get("per"))
	for i, path := range paths {
		if strings.Contains(path, ",") || !fitsFields(path) {
			paths[i] = quote(path)
		}
	}
	return strings.Join(paths, ", ")
}

func writePer(n *tree.Node, was, now string) {
	if now == was {
		return
	}
	paths := splitList(now, "[", "]")
	for i, path := range paths {
		if paths[i] = (Operator{operand: textValue}).scalar(path).Text; !wholeInPer.MatchString(paths[i]) {
			paths[i] = pathOf(paths[i])
		}
	}
	if len(paths) == 0 {
		n.Remove("per")
	}
	setItems(n, "per", textItems(paths))
}
