package risk

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Schemas may refer to themselves, so the walk is bounded in depth and size.
const (
	maxSchemaDepth = 2
	maxProperties  = 200
	maxVariants    = 64
)

// property is one argument of a tool, at any depth.
type property struct {
	name, description string
	// path is how a policy refers to it, with [*] for an array's elements.
	path         string
	depth        int
	kind, format string
	choices      []string
}

type schemaReader struct{ root object }

// variants returns a schema with the alternatives and definition that it names.
func (r schemaReader) variants(schema object) []object {
	all := append([]object{schema}, schema.children("oneOf", "anyOf", "allOf")...)
	all = all[:min(len(all), maxVariants)]
	for i, variant := range all {
		if steps := strings.Split(variant.text("$ref"), "/"); len(steps) == 3 && steps[0] == "#" {
			all[i] = r.root.child(steps[1]).child(steps[2])
		}
	}
	return all
}

func (r schemaReader) properties(schema object, parent string, depth int) []property {
	byName := map[string][]object{}
	for _, variant := range r.variants(schema) {
		members := variant.child("properties")
		for name := range members {
			byName[name] = append(byName[name], members.child(name))
		}
	}
	var found []property
	names := slices.Sorted(maps.Keys(byName))
	for _, name := range names[:min(len(names), maxProperties)] {
		p := property{name: name, path: parent + pathStep(name), depth: depth}
		var inner object
		for _, schema := range byName[name] {
			inner = r.describe(&p, schema)
		}
		found = append(found, p)
		if depth < maxSchemaDepth && len(found) < maxProperties {
			found = append(found, r.properties(inner, p.path, depth+1)...)
		}
	}
	return found
}

// describe adds what a schema says to p, and returns the schema of p's value
// or, for an array, of its elements.
func (r schemaReader) describe(p *property, schema object) object {
	p.description += schema.text("description")
	if items := schema.child("items"); items != nil {
		p.path, schema = strings.TrimSuffix(p.path, "[*]")+"[*]", items
	}
	for _, variant := range r.variants(schema) {
		if kind := variant.text("type"); p.kind == "" && kind != "null" {
			p.kind, p.format = kind, variant.text("format")
		}
		values, _ := member[[]jsontext.Value](variant, "enum")
		for _, raw := range append(values, variant["const"]) {
			var choice string
			if json.Unmarshal(raw, &choice) == nil && choice != "" {
				p.choices = append(p.choices, choice)
			}
		}
	}
	return schema
}

func pathStep(name string) string {
	if name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == "" {
		return "." + name
	}
	quoted, _ := jsontext.AppendQuote(nil, name) // A name that was parsed is valid UTF-8.
	return "[" + string(quoted) + "]"
}
