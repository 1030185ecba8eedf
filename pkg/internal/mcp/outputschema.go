package mcp

import (
	"bytes"
	"regexp"
	"slices"
	"sync"
)

// maxSchemaDepth is the nesting below which a schema that is loosened says nothing.
const maxSchemaDepth = 32

// Loosening says how a tool's results may come to differ from its outputSchema. Any string may change.
type Loosening struct {
	// Numbers is set if a number may become a string.
	Numbers bool
	// Changes reports whether a JSON value may change, such as a key or the list of an enum.
	Changes func(value []byte) bool
}

var (
	listedTools  = NewPaths(map[int][]string{1: {"result tools *"}})
	outputSchema = NewPaths(map[int][]string{1: {"outputSchema"}})
	// wholeRef is a reference to a part that loosening neither drops nor moves.
	wholeRef = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^#(/(\$defs|definitions)/[^/]+)?$`) })
)

// LoosenOutputSchemas returns the response to a request for tools with the outputSchema of each widened
// as far as of says for it, since clients refuse a result that does not fit. Any other message stays as it is.
func (r *Reply) LoosenOutputSchemas(request *Message, of func(tool string) (Loosening, bool)) ([]byte, error) {
	if r.Kind != Response || !request.IsRequest() || request.Method != "tools/list" {
		return r.Data, nil
	}
	return listedTools.Rewrite(r.Data, func(_ int, tool []byte) []byte {
		loosened, _ := outputSchema.Rewrite(tool, func(_ int, schema []byte) (wider []byte) { // On failure it stays as it is.
			if l, changes := of(Text(Lookup(tool, "name"))); changes && isObject(schema) {
				_ = scan(schema, lenient, func(s *scanner) (err error) { // The list has been read.
					wider, err = l.schema(s, 0)
					return err
				})
			}
			return wider
		})
		return loosened
	})
}

// schema consumes a schema, or a list of them. It keeps only the keywords that it knows to hold still,
// and none that negates, so whatever fitted before fits afterwards.
func (l Loosening) schema(s *scanner, depth int) (wider []byte, err error) {
	switch kind := s.peek(); {
	case kind == '[' && depth <= maxSchemaDepth:
		wider = []byte("[")
		err = s.sequence(']', func() error {
			item, err := l.schema(s, depth+1)
			wider = appendItem(wider, item)
			return err
		})
		return append(wider, ']'), err
	case kind != '{':
		return s.value()
	case depth > maxSchemaDepth:
		return []byte("{}"), s.skip()
	}
	o := looseObject{Loosening: l, depth: depth + 1, members: []byte("{")}
	err = s.object(func(key []byte) error { return o.keyword(s, string(key)) })
	if !o.rekeyed {
		o.add("additionalProperties", o.others)
	}
	return append(o.members, '}'), err
}

// looseObject is a schema that is being loosened.
type looseObject struct {
	Loosening
	depth   int
	members []byte
	// others is the value of additionalProperties. It is dropped if rekeyed says that it would come to
	// hold for more members.
	others            []byte
	rekeyed, hasAnyOf bool
}

func (o *looseObject) add(key string, value []byte) {
	if value != nil {
		o.members = append(appendItem(o.members, append(Quote(key), ':')), value...)
	}
}

func (o *looseObject) keyword(s *scanner, key string) (err error) {
	var value []byte
	switch key {
	case "properties", "$defs", "definitions":
		value, err = o.named(s)
	case "items", "prefixItems", "allOf":
		value, err = o.schema(s, o.depth)
	case "anyOf", "oneOf":
		if value, err = o.schema(s, o.depth); o.hasAnyOf {
			value = nil
		}
		key, o.hasAnyOf = "anyOf", true
	case "additionalProperties":
		o.others, err = o.schema(s, o.depth)
	default:
		if value, err = s.value(); err == nil {
			value, o.rekeyed = o.plain(key, value), o.rekeyed || key == "patternProperties"
		}
	}
	o.add(key, value)
	return err
}

// named consumes an object of schemas.
func (o *looseObject) named(s *scanner) ([]byte, error) {
	if s.peek() != '{' {
		return nil, s.skip()
	}
	all := looseObject{members: []byte("{")}
	err := s.object(func(name []byte) error {
		schema, err := o.schema(s, o.depth)
		all.add(string(name), schema)
		o.rekeyed = o.rekeyed || o.Changes(Quote(string(name)))
		return err
	})
	return append(all.members, '}'), err
}

// plain returns what is kept of a keyword that holds no schema, or nil.
func (o *looseObject) plain(key string, value []byte) []byte {
	var keep bool
	switch key {
	case "type":
		return o.types(value)
	case "required", "enum", "const":
		keep = !o.Changes(value)
	case "$ref":
		keep = wholeRef().MatchString(textOf(value))
	default:
		keep = slices.Contains([]string{
			"$schema", "$id", "nullable", "title", "description", "default", "examples", "deprecated", "readOnly", "minItems", "maxItems",
			"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
		}, key)
	}
	if keep {
		return value
	}
	return nil
}

func (o *looseObject) types(value []byte) []byte {
	has := func(name string) bool { return bytes.Contains(value, Quote(name)) }
	if !o.Numbers || has("string") || !has("number") && !has("integer") {
		return value
	}
	return slices.Concat([]byte("["), bytes.Trim(value, "[]"), []byte(`,"string"]`))
}
