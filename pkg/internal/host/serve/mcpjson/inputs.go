package mcpjson

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// Input is a value that VS Code asks for, where a file has ${input:ID}.
type Input struct {
	ID, Description string
	// Hidden is set for a password, and for an input that the file does not describe.
	Hidden bool
	// Default stands in for a missing or empty answer.
	Default string
	// Options are the answers that the file offers.
	Options []string
}

var (
	wordBreak     = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	notInVariable = regexp.MustCompile(`[^\pL\pN]+`)
)

// systemVariables are set on every machine, and not with an input in mind. Nor are
// Tollgate's own, such as the operator's token.
const systemVariables = "DISPLAY HOME HOST HOSTNAME LANG LANGUAGE MAIL NAME OS PATH PROMPT PWD SHELL TEMP TERM TMP USER USERNAME"

// Variable names the variable that answers for an input: API_KEY for api-key or apiKey.
func (in Input) Variable() string {
	name := strings.ToUpper(notInVariable.ReplaceAllString(wordBreak.ReplaceAllString(in.ID, "${1}_$2"), "_"))
	if slices.Contains(strings.Fields(systemVariables), name) || strings.HasPrefix(name, "TOLLGATE_") {
		return "INPUT_" + name
	}
	return name
}

// declareInputs finds no mistakes: an input that it cannot read is one that is not described.
func (o *origin) declareInputs(list *tree.Node) {
	o.inputs = map[string]Input{}
	for _, item := range list.Items {
		in := Input{
			ID: textOf(item.Get("id")), Description: textOf(item.Get("description")), Default: textOf(item.Get("default")),
			Hidden: keyword(textOf(item.Get("password"))) == "true",
		}
		if options := item.Get("options"); options != nil {
			for _, option := range options.Items {
				in.Options = append(in.Options, cmp.Or(option.Text, textOf(option.Get("value"))))
			}
		}
		o.inputs[in.ID] = in
	}
}

func textOf(n *tree.Node) string {
	if n == nil {
		return ""
	}
	return n.Text
}

// sharesVariable finds another input, which may be another server's secret, with the same variable.
func (o *origin) sharesVariable(in Input) (id string, shared bool) {
	for _, id := range slices.Sorted(maps.Keys(o.inputs)) {
		if id != in.ID && o.inputs[id].Variable() == in.Variable() {
			return id, true
		}
	}
	return "", false
}

func (r *reader) input(at tree.Pos, id string) string {
	in, described := r.inputs[id]
	if !described {
		in = Input{ID: id, Hidden: true}
	}
	if value := r.own.fromFile[in.Variable()]; value != "" {
		return value
	}
	value, ok := r.LookupEnv(in.Variable())
	if other, shared := r.sharesVariable(in); ok && shared {
		r.notes.Errorf(at, "the inputs %q and %q would both be read from the variable %s; rename one", id, other, in.Variable())
	}
	if !ok && r.Ask != nil {
		value, ok = r.Ask(in)
	}
	if value == "" && in.Default != "" {
		// A default may hold variables. It is read without the inputs, so that it cannot lead back here.
		outer := &reader{origin: &origin{Sources: Sources{LookupEnv: r.LookupEnv, ReadFile: r.ReadFile}, path: r.path}, client: r.client}
		value = outer.expand(at, in.Default)
		r.notes.Errors = append(r.notes.Errors, outer.notes.Errors...)
	} else if !ok {
		r.notes.Errorf(at, "${input:%s} has no value; set the variable %s, or start serve at a terminal to be asked for it", id, in.Variable())
	}
	return value
}
