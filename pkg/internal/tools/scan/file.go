package scan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/risk"
)

// eventStream matches an answer that was saved as it came, by curl for example.
var eventStream = regexp.MustCompile(`^\s*(event|data|id):`)

var errOnePage = errors.New("this is one page of a longer tool list")

// Read returns the tools in a file: an array of tools, a tools/list result, or
// the whole response that holds one, as JSON or as an event stream. It accepts
// UTF-16, Windows-1252, comments and trailing commas.
func Read(file io.Reader) ([]risk.Tool, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading the tool list: %w", err)
	}
	if len(data) > MaxBytes {
		return nil, problem.Invalid.Errorf("the tool list is larger than %d MiB, which is the limit", MaxBytes>>20)
	}
	definitions, err := definitionsIn(data)
	if errors.Is(err, errOnePage) {
		return nil, problem.Invalid.Errorf(`%v; scan the server itself, or remove "nextCursor" to rate this page alone`, err)
	}
	if err != nil {
		return nil, problem.Invalid.Errorf("not a tool list: %s", risk.Printable(err.Error(), maxQuote))
	}
	return parseTools(problem.Invalid, definitions)
}

func definitionsIn(data []byte) ([]jsontext.Value, error) {
	data, err := asJSON(data)
	if err != nil {
		return nil, err
	}
	for _, key := range []string{"result", "tools"} {
		var members map[string]jsontext.Value
		if jsontext.Value(data).Kind() != '{' {
			break
		}
		if err := decode(data, &members); err != nil {
			return nil, err
		}
		if members["error"].Kind() == '{' {
			return nil, fmt.Errorf("it holds an error: %s", members["error"])
		}
		var cursor string
		if decode(members["nextCursor"], &cursor) == nil && cursor != "" {
			return nil, errOnePage
		}
		if inner, ok := members[key]; ok {
			data = inner
		}
	}
	if jsontext.Value(data).Kind() != '[' {
		return nil, errors.New(`it needs an array of tools, or an object with one under "tools"`)
	}
	var definitions []jsontext.Value
	err = decode(data, &definitions)
	return definitions, err
}

func asJSON(data []byte) ([]byte, error) {
	var err error
	if !utf8.Valid(data) {
		if data, err = charmap.Windows1252.NewDecoder().Bytes(data); err != nil {
			return nil, err
		}
	}
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		return nil, errors.New("it is empty")
	case eventStream.Match(data):
		return responseEvent(bytes.NewReader(data), nil)
	case jsontext.Value(data).IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)):
		return data, nil
	case bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > maxLenientValues:
		return nil, errors.New("it is not JSON")
	}
	if data, err = hujson.Standardize(append(data, '\n')); err != nil {
		return nil, fmt.Errorf("it is not JSON: %s", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	return data, nil
}

// maxLenientValues bounds the stack of the lenient parser, which recurses.
const maxLenientValues = 100_000
