package scan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/jsonc"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/textfile"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/risk"
)

// eventStream matches an answer that was saved as it came, by curl for example.
var eventStream = regexp.MustCompile(`^\s*(event|data|id):`)

var errOnePage = errors.New("this is one page of a longer tool list")

// Read returns the tools in a file: an array of tools, a tools/list result, or
// the whole response that holds one, as JSON or as an event stream. It accepts the
// encodings of a textfile.Document, comments and trailing commas.
func Read(file io.Reader) ([]risk.Tool, error) {
	data, err := readText(file)
	if err != nil {
		return nil, err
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

// readText passes over damaged characters, as the scan of a live server does.
func readText(file io.Reader) ([]byte, error) {
	limit := textfile.MaxEncoded(MaxBytes)
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if err != nil {
		return nil, fmt.Errorf("reading the tool list: %w", err)
	}
	// Without its UTF-8 mark, a list that is Windows-1252 behind one is still read.
	text, err := textfile.Decode(bytes.TrimPrefix(data, []byte("\uFEFF")), textfile.Document)
	switch {
	case len(data) > limit || len(text) > MaxBytes:
		return nil, problem.Invalid.Errorf("the tool list is larger than %d MiB, which is the limit", MaxBytes>>20)
	case errors.Is(err, textfile.ErrBinary):
		return nil, problem.Invalid.Errorf("not a tool list: %v", err)
	}
	return bytes.ToValidUTF8(text, []byte("\uFFFD")), nil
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
		if err := client.Decode(data, &members); err != nil {
			return nil, err
		}
		if members["error"].Kind() == '{' {
			return nil, fmt.Errorf("it holds an error: %s", members["error"])
		}
		var cursor string
		if client.Decode(members["nextCursor"], &cursor) == nil && cursor != "" {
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
	err = client.Decode(data, &definitions)
	return definitions, err
}

func asJSON(data []byte) ([]byte, error) {
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		return nil, errors.New("it is empty")
	case eventStream.Match(data):
		response, err := client.NewStream(bytes.NewReader(data), nil).Await(nil)
		if errors.Is(err, io.EOF) {
			err = errStreamEnded
		}
		return response, err
	case jsontext.Value(data).IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)):
		return data, nil
	}
	standard, err := jsonc.Standardize(data)
	if err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	return standard, nil
}
