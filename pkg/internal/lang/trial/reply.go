package trial

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

// Reply is a server's whole JSON-RPC response.
type Reply []byte

func replyWith(result []byte) Reply {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"result":%s}`, result)
}

func textResult(text string) []byte {
	return fmt.Appendf(nil, `{"content":[{"type":"text","text":%s}]}`, tree.AppendString(nil, text))
}

// lenient leaves it to the policy's rules to refuse a reply.
func lenient() json.Options {
	return json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// compact takes valid JSON, and keeps its escapes.
func compact(text jsontext.Value) []byte {
	_ = text.Compact()
	return text
}

// itemsOf returns none for what is not a list.
func itemsOf(list []byte) (items []jsontext.Value) {
	if json.Unmarshal(list, &items, lenient()) != nil {
		return nil
	}
	return items
}

// members is an object whose values keep their bytes. It is empty for anything else.
type members map[string]jsontext.Value

func membersOf(object []byte) (m members) {
	if json.Unmarshal(object, &m, lenient()) != nil {
		return nil
	}
	return m
}

// Body returns the result or, if there is none, the error.
func (r Reply) Body() (body []byte, isResult bool) {
	m := membersOf(r)
	if result, has := m["result"]; has {
		return result, true
	}
	return m["error"], false
}

// texts returns the body's strings, keys and numbers, as a client would read them.
func (r Reply) texts() (texts []string) {
	body, _ := r.Body()
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), lenient())
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return texts
		}
		if kind := token.Kind(); kind == '"' || kind == '0' {
			texts = append(texts, token.String())
		}
	}
}

// Text is the body for a person to read: the text of each text block, and the rest as JSON.
func (r Reply) Text() string {
	body, isResult := r.Body()
	m := membersOf(body)
	if !isResult || len(m) == 0 {
		return plain.Indent(body)
	}
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if key != "content" && key != "contents" || m[key].Kind() != '[' {
			parts = append(parts, plain.Line(key)+": "+plain.Indent(m[key]))
			continue
		}
		for _, block := range itemsOf(m[key]) {
			parts = append(parts, blockText(block))
		}
	}
	return strings.Join(parts, "\n")
}

// blockText gives only the start of an image or other block with no text.
func blockText(block jsontext.Value) string {
	const longest = 200
	m := membersOf(block)
	if embedded := membersOf(m["resource"]); embedded != nil {
		m = embedded
	}
	if m["text"].Kind() != '"' {
		return plain.Cut(string(block), longest)
	}
	text, _ := jsontext.AppendUnquote(nil, m["text"]) // What is not UTF-8 is replaced.
	return strings.TrimSuffix(plain.UnixLines(string(text)), "\n")
}

// outcome is empty unless the reply says that it is no success. Like the gateway, it
// takes any isError but false and null for a failure.
func (r Reply) outcome() string {
	body, isResult := r.Body()
	m := membersOf(body)
	if string(m["resultType"]) == strconv.Quote(inputRequired) {
		return inputRequired
	}
	for key, value := range m {
		if strings.EqualFold(key, "isError") && value.Kind() != 'f' && value.Kind() != 'n' {
			return failed
		}
	}
	if !isResult {
		return failed
	}
	return ""
}
